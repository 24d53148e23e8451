package controlextension

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensionauth"
	"go.opentelemetry.io/collector/extension/extensioncapabilities"
	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/backend"
	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/accounts"
	"github.com/tarnhq/tarn/internal/control/documents"
	"github.com/tarnhq/tarn/internal/control/store"
	"github.com/tarnhq/tarn/internal/ingest/tenancy"
	"github.com/tarnhq/tarn/internal/monitor/dashboard"
	"github.com/tarnhq/tarn/internal/storage/blob"
)

// controlExtension needs no lock. The Collector starts and stops it from one goroutine, and receivers
// call Authenticate only in between, when nothing here changes.
type controlExtension struct {
	config *Config
	logger *zap.Logger

	parts backend.Control
	// background is the context of the goroutines in running. Shutdown ends it with stop, which is nil while nothing is open.
	background context.Context
	stop       context.CancelFunc
	running    sync.WaitGroup
}

var (
	_ extensioncapabilities.Dependent             = (*controlExtension)(nil)
	_ extensioncapabilities.PipelineWatcher       = (*controlExtension)(nil)
	_ extensioncapabilities.ConfigSnapshotWatcher = (*controlExtension)(nil)
	_ extensionauth.Server                        = (*controlExtension)(nil)
)

func (e *controlExtension) Dependencies() []component.ID { return []component.ID{e.config.Lake} }

func (e *controlExtension) Start(ctx context.Context, host component.Host) error {
	found, err := backend.Find(host, e.config.Lake)
	if err != nil {
		return err
	}
	directory := found.Lake.Directory()
	e.parts.Store, err = store.OpenEither(ctx, string(e.config.Database), directory.Control())
	if err != nil {
		return err
	}
	e.background, e.stop = context.WithCancel(context.Background())
	keys := documents.KeySource{Setting: string(e.config.SecretKey), Directory: filepath.Dir(directory.Control())}
	bucket, isRemote := found.Lake.Store().(*blob.S3)
	if isRemote && found.Lake.IsShared() {
		keys.Bucket = bucket
	}
	if err := e.assemble(ctx, keys, found.Lake.TenantNames); err != nil {
		return err
	}
	// This comes before the key is written, so that a second control extension does not replace that of the first.
	if err := found.Control.Fill(&e.parts); err != nil {
		return err
	}
	// A full disk must not prevent the start that can clean it.
	if err := os.WriteFile(directory.OperatorKey(), []byte(e.parts.Accounts.OperatorKey()), 0o600); err != nil {
		e.logger.Warn("Commands in the data directory will need TARN_TOKEN.", zap.Error(err))
	}
	e.running.Go(func() { e.parts.Accounts.Run(e.background, e.logger) })
	return nil
}

// assemble makes the parts that keep their state in the store.
func (e *controlExtension) assemble(ctx context.Context, keys documents.KeySource, tenantsInLake func(context.Context) ([]string, error)) (err error) {
	parts := &e.parts
	parts.SSO = e.config.provider()
	parts.Accounts, err = accounts.New(ctx, parts.Store, accounts.Options{
		LoginLifetime:   time.Duration(e.config.LoginLifetime),
		TrustScopeOrgID: e.config.TrustScopeOrgID,
		OtherTenants: func(ctx context.Context) ([]string, error) {
			names, err := tenantsInLake(ctx)
			return append(names, parts.SSO.Tenants()...), err
		},
	})
	if err != nil {
		return err
	}
	parts.Documents = documents.NewStore(parts.Store, parts.Accounts.Tenants).WithFiles(e.config.Files)
	e.prepareSecrets(ctx, keys)
	parts.Dashboards, err = documents.Register(parts.Documents, dashboard.Kind())
	return err
}

// NotifyConfigSnapshot comes before any receiver starts, and its error stops the start.
func (e *controlExtension) NotifyConfigSnapshot(_ context.Context, snapshot extensioncapabilities.ConfigSnapshot) error {
	if err := tenancy.Check(snapshot.Effective()); err != nil {
		return err
	}
	mixing, err := tenancy.FindMixing(snapshot.Effective())
	for _, m := range mixing {
		e.logger.Warn("This pipeline may forget who sent its data, so one tenant gets what the tokens of every tenant send. "+
			"If there are several, take out batch, tail_sampling or whatever else puts data aside.",
			zap.Stringer("pipeline", m.Pipeline), zap.Stringer("exporter", m.Exporter), zap.String("tenant", m.Tenant))
	}
	return err
}

// Ready comes after every extension has started, and so has registered its kinds of document.
func (e *controlExtension) Ready() error {
	e.running.Go(func() { e.parts.Documents.WatchFiles(e.background, e.logger) })
	return nil
}

func (e *controlExtension) NotReady() error { return nil }

func (e *controlExtension) Shutdown(context.Context) error {
	if e.stop == nil {
		return nil
	}
	e.stop()
	e.stop = nil
	e.running.Wait()
	return e.parts.Store.Close()
}

// Authenticate admits the sender of telemetry, and notes its tenant.
func (e *controlExtension) Authenticate(ctx context.Context, headers map[string][]string) (context.Context, error) {
	if e.parts.Accounts == nil {
		return ctx, errs.Unauthenticated.Errorf("the control extension has not started")
	}
	sender, err := e.parts.Accounts.Sender(header(headers, "Authorization"), header(headers, "X-Scope-Orgid"))
	if err != nil {
		return ctx, err
	}
	return access.With(ctx, sender), nil
}

// header takes a name as HTTP spells it, and tries gRPC's spelling too.
func header(headers map[string][]string, name string) string {
	if values := headers[name]; len(values) > 0 {
		return strings.Join(values, ",")
	}
	return strings.Join(headers[strings.ToLower(name)], ",")
}
