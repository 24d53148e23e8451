// Package lakeextension is the lake extension. It owns the data directory, the
// catalog, the write gate and DuckDB, which Tarn's other components borrow.
package lakeextension

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/backend"
	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/ingest/admission"
	"github.com/tarnhq/tarn/internal/ingest/writepath"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

// NewFactory returns the factory of the lake extension.
func NewFactory() extension.Factory {
	admission.BoundGRPCDecompression() // a Collector makes its factories before it starts anything
	return extension.NewFactory(backend.DefaultID.Type(), defaultConfig, create, component.StabilityLevelBeta)
}

func defaultConfig() component.Config {
	return &Config{Directory: "./data", SpillLimit: 10 * bytesize.GiB, Readers: 4, Lease: lake.DefaultLease, Intake: IntakeConfig{Timeout: 30 * time.Second}}
}

func create(_ context.Context, settings extension.Settings, config component.Config) (extension.Extension, error) {
	return &lakeExtension{config: config.(*Config), logger: settings.Logger, meters: settings.MeterProvider}, nil
}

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
