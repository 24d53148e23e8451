package otlpdata

import (
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/tarnhq/tarn/internal/otlp/record"
)

// BeginMetric implements record.Sink.
func (s *Sink) BeginMetric(from *record.Metric) {
	s.metric = s.metrics.AppendEmpty()
	s.metric.SetName(strings.Clone(from.Name))
	s.metric.SetUnit(strings.Clone(from.Unit))
	s.metric.SetDescription(strings.Clone(from.Description))
	fillMap(s.metric.Metadata(), from.Metadata.List)
	temporality := pmetric.AggregationTemporality(from.Temporality)
	switch from.Type {
	case record.Gauge:
		s.metric.SetEmptyGauge()
	case record.Sum:
		s.metric.SetEmptySum().SetAggregationTemporality(temporality)
		s.metric.Sum().SetIsMonotonic(from.Monotonic)
	case record.Histogram:
		s.metric.SetEmptyHistogram().SetAggregationTemporality(temporality)
	case record.ExponentialHistogram:
		s.metric.SetEmptyExponentialHistogram().SetAggregationTemporality(temporality)
	case record.Summary:
		s.metric.SetEmptySummary()
	}
}

// EndMetric implements record.Sink.
func (*Sink) EndMetric() {}

// AddPoint implements record.Sink.
func (s *Sink) AddPoint(from *record.Point) {
	switch s.metric.Type() {
	case pmetric.MetricTypeGauge:
		fillNumber(s.metric.Gauge().DataPoints().AppendEmpty(), from)
	case pmetric.MetricTypeSum:
		fillNumber(s.metric.Sum().DataPoints().AppendEmpty(), from)
	case pmetric.MetricTypeHistogram:
		point := s.metric.Histogram().DataPoints().AppendEmpty()
		fillTotals(point, from)
		point.ExplicitBounds().FromRaw(from.Bounds)
		point.BucketCounts().FromRaw(from.Counts)
	case pmetric.MetricTypeExponentialHistogram:
		point := s.metric.ExponentialHistogram().DataPoints().AppendEmpty()
		fillTotals(point, from)
		point.SetScale(from.Scale)
		point.SetZeroCount(from.ZeroCount)
		point.SetZeroThreshold(from.ZeroThreshold)
		point.Positive().SetOffset(from.Positive.Offset)
		point.Positive().BucketCounts().FromRaw(from.Positive.Counts)
		point.Negative().SetOffset(from.Negative.Offset)
		point.Negative().BucketCounts().FromRaw(from.Negative.Counts)
	case pmetric.MetricTypeSummary:
		point := s.metric.Summary().DataPoints().AppendEmpty()
		fillPoint(point, from)
		point.SetCount(from.Count)
		point.SetSum(from.Sum.Float())
		for i, quantile := range from.Quantiles {
			entry := point.QuantileValues().AppendEmpty()
			entry.SetQuantile(quantile)
			entry.SetValue(from.QuantileValues[i])
		}
	}
}

func fillPoint[P point](to P, from *record.Point) {
	to.SetTimestamp(pcommon.Timestamp(from.Time))
	to.SetStartTimestamp(pcommon.Timestamp(from.StartTime))
	fillMap(to.Attributes(), from.Attributes.List)
	to.SetFlags(pmetric.DataPointFlags(from.Flags))
}

func fillNumber(to pmetric.NumberDataPoint, from *record.Point) {
	fillPoint(to, from)
	setNumber(to, from.Value)
	fillExemplars(to.Exemplars(), from.Exemplars)
}

// histogramPoint is what both kinds of histogram have.
type histogramPoint interface {
	point
	SetCount(uint64)
	SetSum(float64)
	SetMin(float64)
	SetMax(float64)
	Exemplars() pmetric.ExemplarSlice
}

func fillTotals[P histogramPoint](to P, from *record.Point) {
	fillPoint(to, from)
	to.SetCount(from.Count)
	if from.Sum.Present() {
		to.SetSum(from.Sum.Float())
	}
	if from.Min.Present() {
		to.SetMin(from.Min.Float())
	}
	if from.Max.Present() {
		to.SetMax(from.Max.Float())
	}
	fillExemplars(to.Exemplars(), from.Exemplars)
}

// numberHolder is a point of a gauge or a sum, or an exemplar.
type numberHolder interface {
	SetIntValue(int64)
	SetDoubleValue(float64)
}

func setNumber[H numberHolder](to H, from record.Number) {
	switch from.Kind {
	case record.IntValue:
		to.SetIntValue(from.Word)
	case record.DoubleValue:
		to.SetDoubleValue(from.Float())
	}
}

func fillExemplars(to pmetric.ExemplarSlice, exemplars []record.Exemplar) {
	for i := range exemplars {
		from := &exemplars[i]
		exemplar := to.AppendEmpty()
		exemplar.SetTimestamp(pcommon.Timestamp(from.Time))
		setNumber(exemplar, from.Value)
		exemplar.SetTraceID(pcommon.TraceID(from.TraceID))
		exemplar.SetSpanID(pcommon.SpanID(from.SpanID))
		fillMap(exemplar.FilteredAttributes(), from.Attributes.List)
	}
}
