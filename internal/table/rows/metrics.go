package rows

import (
	"github.com/tarnhq/tarn/internal/table/schema"
)

// MetricType says which fields of a metric's points count.
type MetricType uint8

// The types of metric.
const (
	// NoData is a metric that came with no type, and so with no points.
	NoData MetricType = iota
	Gauge
	Sum
	Histogram
	ExponentialHistogram
	Summary
)

var metricTypes = []string{
	Gauge:                "gauge",
	Sum:                  "sum",
	Histogram:            "histogram",
	ExponentialHistogram: "exponential_histogram",
	Summary:              "summary",
}

// temporalities has names by OTLP enum number.
var temporalities = []string{"", "delta", "cumulative"}

// Metric is what the points of a metric share.
type Metric struct {
	Name, Unit, Description string
	Metadata                Values
	Type                    MetricType
	// Temporality is OTLP's number, for sums and both kinds of histogram.
	Temporality int32
	// Monotonic is for sums.
	Monotonic bool
}

func (m *Metric) release() { *m = Metric{Metadata: m.Metadata.released()} }

// NewMetric returns an empty metric to fill, and pass to BeginMetric.
func (b *Builder) NewMetric() *Metric {
	b.metric = Metric{Metadata: b.metric.Metadata.emptied()}
	return &b.metric
}

// BeginMetric sets the metric of the points until EndMetric.
func (b *Builder) BeginMetric(metric *Metric) {
	t := schema.Metrics
	b.metricGroup = b.beginGroup()
	b.metricType = metric.Type
	b.setText(t.Name, metric.Name)
	b.setConstant(t.Type, metricTypes[metric.Type])
	b.setText(t.Unit, metric.Unit)
	b.setText(t.Description, metric.Description)
	b.setMap(t.Metadata, metric.Metadata)
	switch metric.Type {
	case Sum:
		b.setEnum(t.Temporality, temporalities, metric.Temporality)
		b.setWord(t.Monotonic, BoolWord(metric.Monotonic))
	case Histogram, ExponentialHistogram:
		b.setEnum(t.Temporality, temporalities, metric.Temporality)
	}
	b.series.beginMetric(b.batch)
	b.sharedNotes = b.notes.mark()
}

// EndMetric follows the metric's last point.
func (b *Builder) EndMetric() {
	t := schema.Metrics
	b.endGroup(b.metricGroup, t.Name, t.Type, t.Unit, t.Description, t.Metadata, t.Temporality, t.Monotonic)
}

// MetricType is the type of a point's metric.
func (r Row) MetricType() MetricType { return MetricType(r.enum(schema.Metrics.Type, metricTypes)) }

// Temporality is the OTLP number of a point's temporality.
func (r Row) Temporality() int32 { return r.enum(schema.Metrics.Temporality, temporalities) }
