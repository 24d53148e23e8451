// Package backend assembles an open data directory, and lets components find it.
package backend

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/base/meter"
	"github.com/tarnhq/tarn/internal/ingest/quota"
	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/monitor/alert"
	"github.com/tarnhq/tarn/internal/query/explore"
	"github.com/tarnhq/tarn/internal/query/metrics"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

// Backend is a lake with its write path and its query engine.
type Backend struct {
	Lake     *lake.Lake
	Writer   *writer.Writer
	Engine   *session.Engine
	Explorer *explore.Explorer
	PromQL   *metrics.Store
	// Metrics is what /metrics serves.
	Metrics *meter.Registry

	engineOptions session.Options
	maintenance   atomic.Pointer[schedule.Runner]
	// The extensions that start after the lake fill these in.
	Control Slot[Control]
	Alerts  Slot[alert.Service]
	site    atomic.Pointer[Site]
	Quotas  quota.Registry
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
	// MeterProvider gets Tarn's own metrics, as /metrics does.
	MeterProvider metric.MeterProvider
}

// Open takes the directory and recovers it.
func Open(ctx context.Context, options Options) (*Backend, error) {
	b := &Backend{Metrics: meter.NewRegistry(options.MeterProvider), engineOptions: options.Engine}
	b.Control.extension, b.Alerts.extension = "control", "alerts"
	var err error
	if b.Lake, err = lake.Open(ctx, lake.Options{Directory: options.Directory, CatalogURL: options.CatalogURL, Lease: options.Lease, Storage: options.Storage, Metrics: b.Metrics}); err != nil {
		return nil, err
	}
	b.Writer, err = writer.Open(ctx, b.Lake, writer.Options{Logger: options.Logger, Metrics: b.Metrics, SalvageWAL: options.SalvageWAL})
	if err == nil {
		b.Engine, err = session.Open(ctx, b.Lake, options.Engine)
	}
	if err != nil {
		return nil, errors.Join(err, b.Close(ctx))
	}
	b.Explorer = explore.New(b.Lake, b.Engine, b.rollups)
	b.PromQL = metrics.New(b.Lake, b.Engine, metrics.DefaultLimits)
	return b, nil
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
	return errors.Join(err, b.Lake.Close())
}

// Holder is embedded by the lake extension. It keeps the Backend out of that package's public API.
type Holder struct {
	// Open is set while the extension runs.
	Open *Backend
}

func (h *Holder) backend() *Backend { return h.Open }

// The extensions that other components use unless they name others.
var (
	DefaultID        = component.MustNewID("lake")
	DefaultControlID = component.MustNewID("control")
)

// Find returns the Backend of a lake extension that has started.
func Find(host component.Host, id component.ID) (*Backend, error) {
	holder, found := host.GetExtensions()[id].(interface{ backend() *Backend })
	if !found || holder.backend() == nil {
		return nil, fmt.Errorf("there is no lake extension %q; define it under extensions, and list it in service::extensions", id)
	}
	return holder.backend(), nil
}
