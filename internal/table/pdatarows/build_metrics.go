package pdatarows

import (
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/tarnhq/tarn/internal/otlp/record"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

func buildMetrics(b *rows.Builder, metrics pmetric.Metrics, arrival time.Time) *rows.Batch {
	b.Begin(schema.Metrics.Table, arrival)
	for _, resource := range metrics.ResourceMetrics().All() {
		beginResource(b, resource.Resource(), resource.SchemaUrl())
		for _, scope := range resource.ScopeMetrics().All() {
			beginScope(b, scope.Scope(), scope.SchemaUrl())
			for _, metric := range scope.Metrics().All() {
				addMetric(b, metric)
			}
			b.EndScope()
		}
		b.EndResource()
	}
	return b.Finish()
}

func addMetric(b *rows.Builder, from pmetric.Metric) {
	metric := b.NewMetric()
	metric.Name = from.Name()
	metric.Unit = from.Unit()
	metric.Description = from.Description()
	copyMap(&metric.Metadata, from.Metadata())
	switch from.Type() {
	case pmetric.MetricTypeGauge:
		metric.Type = record.Gauge
		b.BeginMetric(metric)
		for _, point := range from.Gauge().DataPoints().All() {
			addNumber(b, point)
		}
	case pmetric.MetricTypeSum:
		metric.Type = record.Sum
		metric.Temporality = int32(from.Sum().AggregationTemporality())
		metric.Monotonic = from.Sum().IsMonotonic()
		b.BeginMetric(metric)
		for _, point := range from.Sum().DataPoints().All() {
			addNumber(b, point)
		}
	case pmetric.MetricTypeHistogram:
		metric.Type = record.Histogram
		metric.Temporality = int32(from.Histogram().AggregationTemporality())
		b.BeginMetric(metric)
		for _, point := range from.Histogram().DataPoints().All() {
			addHistogram(b, point)
		}
	case pmetric.MetricTypeExponentialHistogram:
		metric.Type = record.ExponentialHistogram
		metric.Temporality = int32(from.ExponentialHistogram().AggregationTemporality())
		b.BeginMetric(metric)
		for _, point := range from.ExponentialHistogram().DataPoints().All() {
			addExponentialHistogram(b, point)
		}
	case pmetric.MetricTypeSummary:
		metric.Type = record.Summary
		b.BeginMetric(metric)
		for _, point := range from.Summary().DataPoints().All() {
			addSummary(b, point)
		}
	default:
		b.BeginMetric(metric)
	}
	b.EndMetric()
}

// newPoint takes what the points of all types have.
func newPoint(b *rows.Builder, at, start pcommon.Timestamp, attributes pcommon.Map, flags pmetric.DataPointFlags) *record.Point {
	point := b.NewPoint()
	point.Time = uint64(at)
	point.StartTime = uint64(start)
	copyMap(&point.Attributes, attributes)
	point.Flags = uint32(flags)
	return point
}

func addNumber(b *rows.Builder, from pmetric.NumberDataPoint) {
	point := newPoint(b, from.Timestamp(), from.StartTimestamp(), from.Attributes(), from.Flags())
	switch from.ValueType() {
	case pmetric.NumberDataPointValueTypeDouble:
		point.Value = record.Double(from.DoubleValue())
	case pmetric.NumberDataPointValueTypeInt:
		point.Value = record.Int(from.IntValue())
	}
	copyExemplars(point, from.Exemplars())
	b.AddPoint(point)
}

func addHistogram(b *rows.Builder, from pmetric.HistogramDataPoint) {
	point := newPoint(b, from.Timestamp(), from.StartTimestamp(), from.Attributes(), from.Flags())
	point.Count = from.Count()
	point.Sum = optional(from.HasSum(), from.Sum())
	point.Min = optional(from.HasMin(), from.Min())
	point.Max = optional(from.HasMax(), from.Max())
	for _, bound := range from.ExplicitBounds().All() {
		point.Bounds = append(point.Bounds, bound)
	}
	point.Counts = appendCounts(point.Counts, from.BucketCounts())
	copyExemplars(point, from.Exemplars())
	b.AddPoint(point)
}

func addExponentialHistogram(b *rows.Builder, from pmetric.ExponentialHistogramDataPoint) {
	point := newPoint(b, from.Timestamp(), from.StartTimestamp(), from.Attributes(), from.Flags())
	point.Count = from.Count()
	point.Sum = optional(from.HasSum(), from.Sum())
	point.Min = optional(from.HasMin(), from.Min())
	point.Max = optional(from.HasMax(), from.Max())
	point.Scale = from.Scale()
	point.ZeroCount = from.ZeroCount()
	point.ZeroThreshold = from.ZeroThreshold()
	point.Positive.Offset = from.Positive().Offset()
	point.Positive.Counts = appendCounts(point.Positive.Counts, from.Positive().BucketCounts())
	point.Negative.Offset = from.Negative().Offset()
	point.Negative.Counts = appendCounts(point.Negative.Counts, from.Negative().BucketCounts())
	copyExemplars(point, from.Exemplars())
	b.AddPoint(point)
}

func addSummary(b *rows.Builder, from pmetric.SummaryDataPoint) {
	point := newPoint(b, from.Timestamp(), from.StartTimestamp(), from.Attributes(), from.Flags())
	point.Count = from.Count()
	point.Sum = record.Double(from.Sum())
	for _, entry := range from.QuantileValues().All() {
		point.Quantiles = append(point.Quantiles, entry.Quantile())
		point.QuantileValues = append(point.QuantileValues, entry.Value())
	}
	b.AddPoint(point)
}

func optional(present bool, f float64) record.Number {
	if !present {
		return record.Number{}
	}
	return record.Double(f)
}

func appendCounts(to []uint64, from pcommon.UInt64Slice) []uint64 {
	to = slices.Grow(to, from.Len())
	for _, count := range from.All() {
		to = append(to, count)
	}
	return to
}

func copyExemplars(point *record.Point, exemplars pmetric.ExemplarSlice) {
	for _, from := range exemplars.All() {
		exemplar := point.AddExemplar()
		exemplar.Time = uint64(from.Timestamp())
		switch from.ValueType() {
		case pmetric.ExemplarValueTypeDouble:
			exemplar.Value = record.Double(from.DoubleValue())
		case pmetric.ExemplarValueTypeInt:
			exemplar.Value = record.Int(from.IntValue())
		}
		exemplar.TraceID = record.TraceID(from.TraceID())
		exemplar.SpanID = record.SpanID(from.SpanID())
		copyMap(&exemplar.Attributes, from.FilteredAttributes())
	}
}
