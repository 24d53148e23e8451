// Package ducklakeexporter is the ducklake exporter, which stores traces, logs and
// metrics in the lake of a lake extension.
package ducklakeexporter

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exporterhelper"
	"go.opentelemetry.io/collector/exporter/exporterhelper/xexporterhelper"

	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/ingest/writepath"
	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

// NewFactory returns the factory of the ducklake exporter.
func NewFactory() exporter.Factory {
	const stability = component.StabilityLevelBeta
	return exporter.NewFactory(component.MustNewType("ducklake"), defaultConfig,
		exporter.WithTraces(createTraces, stability),
		exporter.WithLogs(createLogs, stability),
		exporter.WithMetrics(createMetrics, stability))
}

func defaultConfig() component.Config {
	d := writer.DefaultSettings
	return &Config{
		Lake: writepath.DefaultLake, Ack: string(d.Ack), FlushInterval: d.FlushInterval,
		FlushBatchSize: d.FlushRows, MaxBufferBytes: bytesize.Size(d.MaxBufferBytes), InlineRows: d.InlineRows,
	}
}

func createTraces(ctx context.Context, settings exporter.Settings, config component.Config) (exporter.Traces, error) {
	e := &lakeExporter{config: config.(*Config)}
	return xexporterhelper.NewTracesRequest(ctx, settings, requestOf(e, otlpdata.FromTraces), e.push, e.helperOptions()...)
}

func createLogs(ctx context.Context, settings exporter.Settings, config component.Config) (exporter.Logs, error) {
	e := &lakeExporter{config: config.(*Config)}
	return xexporterhelper.NewLogsRequest(ctx, settings, requestOf(e, otlpdata.FromLogs), e.push, e.helperOptions()...)
}

func createMetrics(ctx context.Context, settings exporter.Settings, config component.Config) (exporter.Metrics, error) {
	e := &lakeExporter{config: config.(*Config)}
	return xexporterhelper.NewMetricsRequest(ctx, settings, requestOf(e, otlpdata.FromMetrics), e.push, e.helperOptions()...)
}

// helperOptions use the helper only for the Collector's metrics. Its queue would
// acknowledge early, and its timeout would report a failure for rows that are then stored.
func (e *lakeExporter) helperOptions() []exporterhelper.Option {
	return []exporterhelper.Option{
		exporterhelper.WithStart(e.start),
		exporterhelper.WithTimeout(exporterhelper.TimeoutConfig{}),
		exporterhelper.WithCapabilities(consumer.Capabilities{MutatesData: false}),
	}
}
