package alertextension

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensioncapabilities"
	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/backend"
	"github.com/tarnhq/tarn/internal/db/lease"
	"github.com/tarnhq/tarn/internal/monitor/alert"
)

// alertExtension needs no lock: the Collector calls its methods one at a time.
type alertExtension struct {
	config *Config
	logger *zap.Logger

	service *alert.Service
	lease   *lease.Lease
	stop    context.CancelFunc
	running sync.WaitGroup
}

var (
	_ extensioncapabilities.Dependent       = (*alertExtension)(nil)
	_ extensioncapabilities.PipelineWatcher = (*alertExtension)(nil)
)

func (e *alertExtension) Dependencies() []component.ID {
	return []component.ID{e.config.Lake, e.config.Control}
}

func (e *alertExtension) Start(_ context.Context, host component.Host) error {
	b, err := backend.Find(host, e.config.Lake)
	if err != nil {
		return err
	}
	c, err := b.Control.Get()
	if err != nil {
		return err
	}
	data := &alert.Data{Lake: b.Lake, Writer: b.Writer, Engine: b.Engine, Explorer: b.Explorer, PromQL: b.PromQL, Quotas: &b.Quotas, Maintenance: b.Maintenance.Get}
	e.service, err = alert.New(c.Store, c.Documents, data, alert.Options{
		Delay: time.Duration(e.config.Delay), Timeout: time.Duration(e.config.Timeout), BuiltInRules: e.config.BuiltInRules,
		SiteURL: func() string { return b.Site().URL }, Logger: e.logger, Metrics: b.Metrics,
	})
	if err != nil {
		return err
	}
	nodeName, leaseLength := b.Lake.Node()
	e.lease = c.Store.Lease("alerts", nodeName, leaseLength)
	return b.Alerts.Fill(e.service)
}

// Ready starts the evaluations, on whichever node has their lease. Only now are maintenance, the quotas and the site's URL all in place.
func (e *alertExtension) Ready() error {
	ctx, stop := context.WithCancel(context.Background())
	e.stop = stop
	e.running.Go(func() { e.lease.Lead(ctx, e.service.Run) })
	return nil
}

// NotReady cancels them. It does not wait, since the pipelines drain only after it.
func (e *alertExtension) NotReady() error {
	if e.stop != nil {
		e.stop()
	}
	return nil
}

func (e *alertExtension) Shutdown(context.Context) error {
	defer e.running.Wait()
	return e.NotReady()
}
