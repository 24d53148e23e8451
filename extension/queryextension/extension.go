package queryextension

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/collector/extension/extensioncapabilities"
	"go.uber.org/zap"

	"github.com/tarnhq/tarn/extension/queryextension/ui"
	"github.com/tarnhq/tarn/internal/ai/provider"
	"github.com/tarnhq/tarn/internal/api/httpapi"
	"github.com/tarnhq/tarn/internal/backend"
	"github.com/tarnhq/tarn/internal/control/accounts"
)

// shutdownGrace is how long running queries may go on when Tarn stops or reloads.
const shutdownGrace = 2 * time.Second

// queryExtension is started and stopped from one goroutine. Requests read only pipelinesReady.
type queryExtension struct {
	config   *Config
	settings extension.Settings

	pipelinesReady atomic.Bool
	server         *http.Server
	cancelRequests context.CancelFunc
	stopped        chan struct{}
}

var (
	_ extensioncapabilities.Dependent       = (*queryExtension)(nil)
	_ extensioncapabilities.PipelineWatcher = (*queryExtension)(nil)
)

func (e *queryExtension) Dependencies() []component.ID {
	needed := []component.ID{e.config.Lake}
	if e.config.Login {
		needed = append(needed, e.config.Control)
	}
	if e.config.isGuarded() {
		needed = append(needed, e.config.Server.Auth.Get().Config.AuthenticatorID)
	}
	return needed
}

func (e *queryExtension) Ready() error {
	e.pipelinesReady.Store(true)
	return nil
}

func (e *queryExtension) NotReady() error {
	e.pipelinesReady.Store(false)
	return nil
}

func (e *queryExtension) Start(ctx context.Context, host component.Host) error {
	found, err := backend.Find(host, e.config.Lake)
	if err != nil {
		return err
	}
	site := e.config.site()
	found.Publish(site)
	handler := httpapi.New(httpapi.Options{
		Parts:          apiParts(found),
		Logger:         e.settings.Logger,
		Version:        e.settings.BuildInfo.Version,
		PipelinesReady: func() bool { return e.pipelinesReady.Load() && found.Tasks.IsReady() },
		Timeout:        e.config.Timeout,
		MaxRows:        e.config.MaxRows,
		SiteURL:        site.URL,
		Login:          site.Login,
		Guarded:        e.config.isGuarded(),
		AllowedHosts:   e.config.AllowedHosts,
		Pages:          ui.Handler(),
		Assistant:      e.config.Assistant.build(),
	})
	server, err := e.config.Server.ToServer(ctx, host.GetExtensions(), e.settings.TelemetrySettings, dropStalledReaders(handler, e.config.Timeout))
	if err != nil {
		return err
	}
	listener, err := e.config.Server.ToListener(ctx)
	if err != nil {
		return fmt.Errorf("%w; stop what listens there, or set TARN_HTTP to another address", err)
	}
	requests, cancel := context.WithCancel(context.Background())
	server.BaseContext = func(net.Listener) context.Context { return requests }
	e.server = server
	e.cancelRequests = cancel
	e.stopped = make(chan struct{})
	go func() {
		err := server.Serve(listener)
		close(e.stopped) // first, because a fatal report blocks during shutdown
		if !errors.Is(err, http.ErrServerClosed) {
			componentstatus.ReportStatus(host, componentstatus.NewFatalErrorEvent(err))
		}
	}()
	e.settings.Logger.Info("Serving queries.", zap.Stringer("endpoint", listener.Addr()), zap.String("ui", site.URL))
	if !site.Login {
		return nil
	}
	control, err := found.Control.Get()
	if err != nil {
		return err
	}
	return e.offerSetup(ctx, control.Accounts, site.URL)
}

// offerSetup puts the secret after #, which a browser sends to no server or proxy.
func (e *queryExtension) offerSetup(ctx context.Context, users *accounts.Service, siteURL string) error {
	secret, err := users.OfferSetup(ctx)
	if secret != "" && err == nil {
		e.settings.Logger.Warn("There is no administrator yet. This link creates one, once: " + siteURL + "/setup#" + secret)
	}
	return err
}

func (e *queryExtension) Shutdown(ctx context.Context) error {
	server := e.server
	if server == nil {
		return nil
	}
	e.server = nil
	ctx, cancel := context.WithTimeout(ctx, shutdownGrace)
	defer cancel()
	_ = server.Shutdown(ctx) // it fails only if requests remain, and those are ended next
	e.cancelRequests()
	err := server.Close()
	<-e.stopped
	provider.CloseIdleConnections()
	return err
}
