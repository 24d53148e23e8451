package lakeextension

import (
	"context"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensioncapabilities"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/backend"
	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/base/memory"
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
	flushing  sync.WaitGroup
}

var _ extensioncapabilities.PipelineWatcher = (*lakeExtension)(nil)

func (e *lakeExtension) Start(ctx context.Context, _ component.Host) error {
	budget, err := memory.Plan()
	if err != nil {
		return err
	}
	e.logger.Info("Tarn plans its memory.", zap.Stringer("memory", budget.Size), zap.String("from", budget.Source))
	options := backend.Options{
		Directory: e.config.Directory, Storage: e.config.Storage(), CatalogURL: string(e.config.Catalog), Lease: e.config.Lease,
		SalvageWAL: e.config.SalvageWAL, Engine: e.config.engineOptions(), Logger: e.logger, MeterProvider: e.meters,
		Senders: sendersOf(e.config.Directory),
	}
	if e.Open, err = backend.Open(ctx, options); err != nil {
		return err
	}
	e.intake = e.config.Intake.limiter(e.Open.Metrics)
	e.logger.Info("The lake is open.", zap.String("directory", string(e.Open.Lake.Directory())),
		zap.Stringer("memory_limit", bytesize.Size(options.Engine.MemoryBytes)), zap.Int("threads", options.Engine.Threads))
	return nil
}

func (e *lakeExtension) Ready() error { return nil }

// NotReady begins a flush, which answers the senders that await a commit while their receivers still wait for them.
func (e *lakeExtension) NotReady() error {
	if open := e.Open; open != nil {
		e.flushing.Go(func() { _ = open.Writer.Flush(context.Background()) }) // it logs its failure
	}
	return nil
}

func (e *lakeExtension) Shutdown(ctx context.Context) error {
	open := e.Open
	if open == nil {
		return nil
	}
	e.Open = nil
	e.flushing.Wait()
	return open.Close(ctx)
}
