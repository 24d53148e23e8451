package rows

import (
	"github.com/tarnhq/tarn/internal/otlp/record"
	"github.com/tarnhq/tarn/internal/table/schema"
)

var metricTypes = []string{
	record.Gauge:                "gauge",
	record.Sum:                  "sum",
	record.Histogram:            "histogram",
	record.ExponentialHistogram: "exponential_histogram",
	record.Summary:              "summary",
}

// temporalities has names by OTLP enum number.
var temporalities = []string{"", "delta", "cumulative"}

// BeginMetric sets the metric of the points until EndMetric.
func (b *Builder) BeginMetric(metric *record.Metric) {
	t := schema.Metrics
	b.metricGroup = b.beginGroup()
	b.metricType = metric.Type
	b.takeNotes(&metric.Metadata)
	b.setText(t.Name, metric.Name)
	b.setConstant(t.Type, metricTypes[metric.Type])
	b.setText(t.Unit, metric.Unit)
	b.setText(t.Description, metric.Description)
	b.setMap(t.Metadata, metric.Metadata)
	switch metric.Type {
	case record.Sum:
		b.setEnum(t.Temporality, temporalities, metric.Temporality)
		b.setWord(t.Monotonic, BoolWord(metric.Monotonic))
	case record.Histogram, record.ExponentialHistogram:
		b.setEnum(t.Temporality, temporalities, metric.Temporality)
	}
	b.series.beginMetric(b.batch)
	b.beginRows()
}

// EndMetric follows the metric's last point.
func (b *Builder) EndMetric() {
	t := schema.Metrics
	b.endGroup(b.metricGroup, t.Name, t.Type, t.Unit, t.Description, t.Metadata, t.Temporality, t.Monotonic)
}

// MetricType is the type of a point's metric.
func (r Row) MetricType() record.MetricType {
	return record.MetricType(r.enum(schema.Metrics.Type, metricTypes))
}

// Temporality is the OTLP number of a point's temporality.
func (r Row) Temporality() int32 { return r.enum(schema.Metrics.Temporality, temporalities) }
