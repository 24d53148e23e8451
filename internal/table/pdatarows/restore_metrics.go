package pdatarows

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/tarnhq/tarn/internal/otlp/record"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// RestoreMetrics turns rows of metrics back into pdata, which shares no memory with the batch.
func RestoreMetrics(s rows.Selection) pmetric.Metrics {
	t := schema.Metrics
	metrics := pmetric.NewMetrics()
	var groups grouper
	var resource pmetric.ResourceMetrics
	var scope pmetric.ScopeMetrics
	var metric pmetric.Metric
	for _, index := range s.Rows {
		r := rowAt(s.Batch, index)
		previous := groups.previous
		newResource, newScope := groups.next(r)
		if newResource {
			resource = metrics.ResourceMetrics().AppendEmpty()
			r.restoreResource(resource, resource.Resource())
		}
		if newScope {
			scope = resource.ScopeMetrics().AppendEmpty()
			r.restoreScope(scope, scope.Scope())
		}
		if newScope || !r.agrees(previous, t.Name, t.Type, t.Unit, t.Description, t.Metadata, t.Temporality, t.Monotonic) {
			metric = scope.Metrics().AppendEmpty()
			r.restoreMetric(metric)
		}
		r.restorePoint(metric)
	}
	return metrics
}

func (r row) restoreMetric(metric pmetric.Metric) {
	t := schema.Metrics
	metric.SetName(r.Text(t.Name))
	metric.SetUnit(r.Text(t.Unit))
	metric.SetDescription(r.Text(t.Description))
	restoreMap(r.json(t.Metadata), metric.Metadata())
	temporality := pmetric.AggregationTemporality(r.Temporality())
	switch r.MetricType() {
	case record.Gauge:
		metric.SetEmptyGauge()
	case record.Sum:
		metric.SetEmptySum().SetAggregationTemporality(temporality)
		metric.Sum().SetIsMonotonic(r.Word(t.Monotonic) != 0)
	case record.Histogram:
		metric.SetEmptyHistogram().SetAggregationTemporality(temporality)
	case record.ExponentialHistogram:
		metric.SetEmptyExponentialHistogram().SetAggregationTemporality(temporality)
	case record.Summary:
		metric.SetEmptySummary()
	}
}

func (r row) restorePoint(metric pmetric.Metric) {
	switch metric.Type() {
	case pmetric.MetricTypeGauge:
		r.restoreNumber(metric.Gauge().DataPoints().AppendEmpty())
	case pmetric.MetricTypeSum:
		r.restoreNumber(metric.Sum().DataPoints().AppendEmpty())
	case pmetric.MetricTypeHistogram:
		r.restoreHistogram(metric.Histogram().DataPoints().AppendEmpty())
	case pmetric.MetricTypeExponentialHistogram:
		r.restoreExponentialHistogram(metric.ExponentialHistogram().DataPoints().AppendEmpty())
	case pmetric.MetricTypeSummary:
		r.restoreSummary(metric.Summary().DataPoints().AppendEmpty())
	}
}

type writablePoint interface {
	Attributes() pcommon.Map
	SetTimestamp(pcommon.Timestamp)
	SetStartTimestamp(pcommon.Timestamp)
	SetFlags(pmetric.DataPointFlags)
}

func (r row) restoreCommon(point writablePoint) {
	t := schema.Metrics
	point.SetTimestamp(r.timestamp(t.Time, t.TimeNanos))
	point.SetStartTimestamp(r.timestamp(t.StartTime, t.StartTimeNanos))
	point.SetFlags(pmetric.DataPointFlags(r.Word(t.Flags)))
	restoreMap(r.json(t.Attributes), point.Attributes())
}

func (r row) restoreNumber(point pmetric.NumberDataPoint) {
	t := schema.Metrics
	r.restoreCommon(point)
	r.restoreExemplars(point.Exemplars())
	if r.Has(t.ValueInt) {
		point.SetIntValue(r.Word(t.ValueInt))
	} else if r.Has(t.Value) {
		point.SetDoubleValue(r.Float(t.Value))
	}
}

type writableDistribution interface {
	writablePoint
	Exemplars() pmetric.ExemplarSlice
	SetCount(uint64)
	SetSum(float64)
	SetMin(float64)
	SetMax(float64)
}

func (r row) restoreDistribution(point writableDistribution) {
	t := schema.Metrics
	r.restoreCommon(point)
	r.restoreExemplars(point.Exemplars())
	point.SetCount(uint64(r.Word(t.Count)))
	if r.Has(t.Sum) {
		point.SetSum(r.Float(t.Sum))
	}
	if r.Has(t.Min) {
		point.SetMin(r.Float(t.Min))
	}
	if r.Has(t.Max) {
		point.SetMax(r.Float(t.Max))
	}
}

func (r row) restoreHistogram(point pmetric.HistogramDataPoint) {
	r.restoreDistribution(point)
	point.ExplicitBounds().FromRaw(r.Floats(schema.Metrics.Bounds))
	point.BucketCounts().FromRaw(r.Counts(schema.Metrics.Counts))
}

func (r row) restoreExponentialHistogram(point pmetric.ExponentialHistogramDataPoint) {
	t := schema.Metrics
	r.restoreDistribution(point)
	point.SetScale(int32(r.Word(t.Scale)))
	point.SetZeroCount(uint64(r.Word(t.ZeroCount)))
	point.SetZeroThreshold(r.Float(t.ZeroThreshold))
	point.Positive().SetOffset(int32(r.Word(t.PositiveOffset)))
	point.Positive().BucketCounts().FromRaw(r.Counts(t.PositiveCounts))
	point.Negative().SetOffset(int32(r.Word(t.NegativeOffset)))
	point.Negative().BucketCounts().FromRaw(r.Counts(t.NegativeCounts))
}

func (r row) restoreSummary(point pmetric.SummaryDataPoint) {
	t := schema.Metrics
	r.restoreCommon(point)
	point.SetCount(uint64(r.Word(t.Count)))
	point.SetSum(r.Float(t.Sum))
	quantiles, values := r.Floats(t.Quantiles), r.Floats(t.QuantileValues)
	for i := range min(len(quantiles), len(values)) {
		entry := point.QuantileValues().AppendEmpty()
		entry.SetQuantile(quantiles[i])
		entry.SetValue(values[i])
	}
}

func (r row) restoreExemplars(into pmetric.ExemplarSlice) {
	for _, stored := range r.json(schema.Metrics.Exemplars).Array() {
		exemplar := into.AppendEmpty()
		exemplar.SetTimestamp(pcommon.Timestamp(stored.Get("time_unix_nano").Uint()))
		exemplar.SetTraceID(parseTraceID(stored.Get("trace_id").Str))
		exemplar.SetSpanID(parseSpanID(stored.Get("span_id").Str))
		restoreMap(stored.Get("attributes"), exemplar.FilteredAttributes())
		if value := stored.Get("value"); isInteger(value) {
			exemplar.SetIntValue(value.Int())
		} else if value.Exists() {
			exemplar.SetDoubleValue(storedDouble(value))
		}
	}
}
