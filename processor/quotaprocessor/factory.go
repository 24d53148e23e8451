// Package quotaprocessor is the quota processor, which limits what each tenant sends and stores.
package quotaprocessor

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor"

	"github.com/tarnhq/tarn/internal/backend"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// NewFactory returns the factory of the quota processor.
func NewFactory() processor.Factory {
	const stability = component.StabilityLevelBeta
	return processor.NewFactory(component.MustNewType("quota"),
		func() component.Config { return &Config{Lake: backend.DefaultID, Tenant: schema.DefaultTenant} },
		processor.WithTraces(createTraces, stability), processor.WithLogs(createLogs, stability), processor.WithMetrics(createMetrics, stability))
}

func createTraces(_ context.Context, settings processor.Settings, config component.Config, next consumer.Traces) (processor.Traces, error) {
	p := &quotaProcessor{id: settings.ID, config: config.(*Config)}
	p.ConsumeTracesFunc = limited(p, ptrace.Traces.SpanCount, new(ptrace.ProtoMarshaler).TracesSize, next.ConsumeTraces)
	return p, nil
}

func createLogs(_ context.Context, settings processor.Settings, config component.Config, next consumer.Logs) (processor.Logs, error) {
	p := &quotaProcessor{id: settings.ID, config: config.(*Config)}
	p.ConsumeLogsFunc = limited(p, plog.Logs.LogRecordCount, new(plog.ProtoMarshaler).LogsSize, next.ConsumeLogs)
	return p, nil
}

func createMetrics(_ context.Context, settings processor.Settings, config component.Config, next consumer.Metrics) (processor.Metrics, error) {
	p := &quotaProcessor{id: settings.ID, config: config.(*Config)}
	p.ConsumeMetricsFunc = limited(p, pmetric.Metrics.DataPointCount, new(pmetric.ProtoMarshaler).MetricsSize, next.ConsumeMetrics)
	return p, nil
}
