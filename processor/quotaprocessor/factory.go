// Package quotaprocessor is the quota processor, which limits what each tenant sends and stores.
package quotaprocessor

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pipeline"
	"go.opentelemetry.io/collector/processor"

	"github.com/tarnhq/tarn/internal/ingest/writepath"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// NewFactory returns the factory of the quota processor.
func NewFactory() processor.Factory {
	const stability = component.StabilityLevelBeta
	return processor.NewFactory(component.MustNewType("quota"), defaultConfig,
		processor.WithTraces(createTraces, stability),
		processor.WithLogs(createLogs, stability),
		processor.WithMetrics(createMetrics, stability))
}

func defaultConfig() component.Config {
	return &Config{Lake: writepath.DefaultLake, Tenant: schema.DefaultTenant}
}

func newProcessor(settings processor.Settings, config component.Config, signal pipeline.Signal) *quotaProcessor {
	return &quotaProcessor{id: settings.ID, signal: signal, config: config.(*Config), logger: settings.Logger}
}

func createTraces(_ context.Context, settings processor.Settings, config component.Config, next consumer.Traces) (processor.Traces, error) {
	p := newProcessor(settings, config, pipeline.SignalTraces)
	p.ConsumeTracesFunc = func(ctx context.Context, traces ptrace.Traces) error {
		return p.consume(ctx, otlpdata.FromTraces(traces), func(ctx context.Context) error { return next.ConsumeTraces(ctx, traces) })
	}
	return p, nil
}

func createLogs(_ context.Context, settings processor.Settings, config component.Config, next consumer.Logs) (processor.Logs, error) {
	p := newProcessor(settings, config, pipeline.SignalLogs)
	p.ConsumeLogsFunc = func(ctx context.Context, logs plog.Logs) error {
		return p.consume(ctx, otlpdata.FromLogs(logs), func(ctx context.Context) error { return next.ConsumeLogs(ctx, logs) })
	}
	return p, nil
}

func createMetrics(_ context.Context, settings processor.Settings, config component.Config, next consumer.Metrics) (processor.Metrics, error) {
	p := newProcessor(settings, config, pipeline.SignalMetrics)
	p.ConsumeMetricsFunc = func(ctx context.Context, metrics pmetric.Metrics) error {
		return p.consume(ctx, otlpdata.FromMetrics(metrics), func(ctx context.Context) error { return next.ConsumeMetrics(ctx, metrics) })
	}
	return p, nil
}
