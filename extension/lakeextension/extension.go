package lakeextension

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/backend"
	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/ingest/admission"
	"github.com/tarnhq/tarn/internal/ingest/writepath"
)

// lakeExtension needs no lock: the Collector starts it before the components that use it, and stops it after them.
type lakeExtension struct {
	backend.Holder
	config *Config
	logger *zap.Logger
	meters metric.MeterProvider
	intake *admission.Limiter

	pipelines writepath.Pipelines
}

func (e *lakeExtension) Start(ctx context.Context, _ component.Host) (err error) {
	options := backend.Options{
		Directory: e.config.Directory, Storage: e.config.Storage(), CatalogURL: string(e.config.Catalog), Lease: e.config.Lease,
		SalvageWAL: e.config.SalvageWAL, Engine: e.config.engineOptions(), Logger: e.logger, MeterProvider: e.meters,
	}
	if e.Open, err = backend.Open(ctx, options); err != nil {
		return err
	}
	e.intake = e.config.Intake.limiter(e.Open.Metrics)
	e.logger.Info("The lake is open.", zap.String("directory", string(e.Open.Lake.Directory())),
		zap.Stringer("memory_limit", bytesize.Size(options.Engine.MemoryBytes)), zap.Int("threads", options.Engine.Threads))
	return nil
}

func (e *lakeExtension) Shutdown(ctx context.Context) error {
	open := e.Open
	if open == nil {
		return nil
	}
	e.Open = nil
	return open.Close(ctx)
}
