package controlextension

import (
	"context"
	"os"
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
	"github.com/tarnhq/tarn/internal/monitor/dashboard"
)

type controlExtension struct {
	config *Config
	logger *zap.Logger

	backend.Control
	stop       context.CancelFunc
	running    sync.WaitGroup
	watchFiles func()
}

var (
	_ extensioncapabilities.Dependent       = (*controlExtension)(nil)
	_ extensioncapabilities.PipelineWatcher = (*controlExtension)(nil)
	_ extensionauth.Server                  = (*controlExtension)(nil)
)

func (e *controlExtension) Dependencies() []component.ID { return []component.ID{e.config.Lake} }

func (e *controlExtension) Start(ctx context.Context, host component.Host) error {
	found, err := backend.Find(host, e.config.Lake)
	if err != nil {
		return err
	}
	if e.Store, err = store.OpenEither(ctx, string(e.config.Database), found.Lake.Directory().Control()); err != nil {
		return err
	}
	background, stop := context.WithCancel(context.Background())
	e.stop, e.SSO = stop, e.config.provider()
	e.Accounts, err = accounts.New(ctx, e.Store, accounts.Options{
		LoginLifetime: time.Duration(e.config.LoginLifetime), TrustScopeOrgID: e.config.TrustScopeOrgID,
		OtherTenants: func(ctx context.Context) ([]string, error) {
			names, err := found.Lake.TenantNames(ctx)
			return append(names, e.SSO.Tenants()...), err
		},
	})
	if err != nil {
		return err
	}
	e.Documents = documents.NewStore(e.Store, e.Accounts.Tenants).WithFiles(e.config.Files)
	if e.Dashboards, err = documents.Register(e.Documents, dashboard.Kind()); err != nil {
		return err
	}
	e.watchFiles = func() { e.Documents.WatchFiles(background, e.logger) }
	// A full disk must not prevent the start that can clean it.
	if err := os.WriteFile(found.Lake.Directory().OperatorKey(), []byte(e.Accounts.OperatorKey()), 0o600); err != nil {
		e.logger.Warn("Commands in the data directory will need TARN_TOKEN.", zap.Error(err))
	}
	e.running.Go(func() { e.Accounts.Run(background, e.logger) })
	return found.Control.Fill(&e.Control)
}

// Ready comes after every extension has started, and so has registered its kinds of document.
func (e *controlExtension) Ready() error {
	e.running.Go(e.watchFiles)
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
	return e.Store.Close()
}

// Authenticate admits the sender of telemetry, and notes its tenant.
func (e *controlExtension) Authenticate(ctx context.Context, headers map[string][]string) (context.Context, error) {
	if e.Accounts == nil {
		return ctx, errs.Unauthenticated.Errorf("the control extension has not started")
	}
	sender, err := e.Accounts.Sender(header(headers, "Authorization"), header(headers, "X-Scope-Orgid"))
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
