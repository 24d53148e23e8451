// Package backend assembles an open data directory: it opens the parts, wires them together, lets components
// find them, and closes them. What the parts do belongs in their own packages.
package backend

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/base/meter"
	"github.com/tarnhq/tarn/internal/ingest/quota"
	"github.com/tarnhq/tarn/internal/ingest/senders"
	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/monitor/alert"
	"github.com/tarnhq/tarn/internal/monitor/dashboard"
	"github.com/tarnhq/tarn/internal/ops/filelist"
	"github.com/tarnhq/tarn/internal/query/explore"
	"github.com/tarnhq/tarn/internal/query/metrics"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

// Backend is the parts of an open data directory. A component takes those that it needs when it starts, and
// hands them on: nothing but a component or a command holds a Backend.
//
// Open sets the fields, and they do not change afterwards. The slots are safe for concurrent use, since
// requests may arrive while later extensions are still starting.
type Backend struct {
	Lake     *lake.Lake
	Writer   *writer.Writer
	Quotas   quota.Registry
	Engine   *session.Engine
	Explorer *explore.Explorer
	PromQL   *metrics.Store
	Panels   dashboard.Runner
	Tasks    schedule.OnDemand
	Files    filelist.Lister
	// Metrics is Tarn's own.
	Metrics *meter.Registry

	// The extensions that start after the lake fill these in.
	Maintenance Slot[schedule.Runner]
	Control     Slot[Control]
	Alerts      Slot[alert.Service]
	site        atomic.Pointer[Site]

	engineOptions session.Options
}

// Options says how to open a Backend.
type Options struct {
	Directory string
	// CatalogURL and Lease are as in lake.Options.
	CatalogURL string
	Lease      time.Duration
	Storage    lake.Storage
	SalvageWAL bool
	Engine     session.Options
	Logger     *zap.Logger
	// Senders is optional, and lets their counts outlive the Backend.
	Senders *senders.Registry
	// MeterProvider gets Tarn's own metrics, as /metrics does.
	MeterProvider metric.MeterProvider
}

// Open takes the directory and recovers it. If it fails, nothing is left open.
func Open(ctx context.Context, options Options) (*Backend, error) {
	b := &Backend{
		Metrics:       meter.NewRegistry(options.MeterProvider),
		Maintenance:   Slot[schedule.Runner]{extension: "maintenance"},
		Control:       Slot[Control]{extension: "control"},
		Alerts:        Slot[alert.Service]{extension: "alerts"},
		engineOptions: options.Engine,
	}
	if err := b.openParts(ctx, options); err != nil {
		return nil, errors.Join(err, b.Close(ctx))
	}
	b.Tasks = schedule.OnDemand{Lake: b.Lake, Flush: b.Writer.Flush, Runner: b.Maintenance.Get}
	b.Files = filelist.Lister{Lake: b.Lake, Flush: b.Writer.Flush, Uninline: b.Tasks.Uninline}
	b.Explorer = explore.New(b.Lake, b.Engine, b.Tasks.Rollups)
	b.PromQL = metrics.New(b.Lake, b.Engine, metrics.DefaultLimits)
	b.Panels = dashboard.Runner{Explorer: b.Explorer, Engine: b.Engine, PromQL: b.PromQL, Reports: b.Tasks.Reports}
	return b, nil
}

// openParts opens those that must be closed again.
func (b *Backend) openParts(ctx context.Context, options Options) (err error) {
	b.Lake, err = lake.Open(ctx, lake.Options{
		Directory:  options.Directory,
		CatalogURL: options.CatalogURL,
		Lease:      options.Lease,
		Storage:    options.Storage,
		Metrics:    b.Metrics,
	})
	if err != nil {
		return err
	}
	b.Writer, err = writer.Open(ctx, b.Lake, writer.Options{Logger: options.Logger, Metrics: b.Metrics, Senders: options.Senders, SalvageWAL: options.SalvageWAL})
	if err != nil {
		return err
	}
	b.Engine, err = session.Open(ctx, b.Lake, options.Engine)
	return err
}

// Maintain gives the lake its one Runner, which the caller starts if it likes, and closes before the Backend.
func (b *Backend) Maintain(settings schedule.Settings, logger *zap.Logger) (*schedule.Runner, error) {
	runner := schedule.New(b.Lake, b.Writer, settings, b.engineOptions, logger)
	if err := b.Maintenance.Fill(runner); err != nil {
		return nil, err
	}
	runner.Health.RegisterGauges(b.Metrics)
	return runner, nil
}

// Close drains the write path and releases the directory.
func (b *Backend) Close(ctx context.Context) error {
	err := b.Metrics.Close()
	if b.Writer != nil {
		err = errors.Join(err, b.Writer.Close(ctx))
	}
	if b.Engine != nil {
		err = errors.Join(err, b.Engine.Close())
	}
	if b.Lake != nil {
		err = errors.Join(err, b.Lake.Close())
	}
	return err
}
