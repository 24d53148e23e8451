package rows

import (
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/tarnhq/tarn/internal/table/schema"
)

// Names by OTLP enum number, and by pdata's for the types.
var (
	temporalities = []string{"", "delta", "cumulative"}
	metricTypes   = []string{
		pmetric.MetricTypeGauge:                "gauge",
		pmetric.MetricTypeSum:                  "sum",
		pmetric.MetricTypeHistogram:            "histogram",
		pmetric.MetricTypeExponentialHistogram: "exponential_histogram",
		pmetric.MetricTypeSummary:              "summary",
	}
)

// Metrics converts a request that arrived at the given time.
func (b *Builder) Metrics(metrics pmetric.Metrics, arrival time.Time) *Batch {
	b.begin(schema.Metrics.Table, arrival)
	for _, resourceMetrics := range metrics.ResourceMetrics().All() {
		resource := b.beginResource(resourceMetrics.Resource(), resourceMetrics.SchemaUrl())
		b.series.beginResource(b.batch)
		for _, scopeMetrics := range resourceMetrics.ScopeMetrics().All() {
			scope := b.beginScope(scopeMetrics.Scope(), scopeMetrics.SchemaUrl())
			b.series.beginScope(b.batch)
			for _, metric := range scopeMetrics.Metrics().All() {
				b.addMetric(metric)
			}
			b.endScope(scope)
		}
		b.endResource(resource)
	}
	return b.batch
}

func (b *Builder) addMetric(metric pmetric.Metric) {
	t, g := schema.Metrics, b.beginGroup()
	b.setText(t.Name, metric.Name())
	b.setConstant(t.Type, metricTypes[metric.Type()])
	b.setText(t.Unit, metric.Unit())
	b.setText(t.Description, metric.Description())
	b.setMap(t.Metadata, metric.Metadata())
	switch metric.Type() {
	case pmetric.MetricTypeGauge:
		addPoints(b, metric.Gauge().DataPoints(), (*Builder).setNumber)
	case pmetric.MetricTypeSum:
		b.setEnum(t.Temporality, temporalities, int32(metric.Sum().AggregationTemporality()))
		b.setWord(t.Monotonic, BoolWord(metric.Sum().IsMonotonic()))
		addPoints(b, metric.Sum().DataPoints(), (*Builder).setNumber)
	case pmetric.MetricTypeHistogram:
		b.setEnum(t.Temporality, temporalities, int32(metric.Histogram().AggregationTemporality()))
		addPoints(b, metric.Histogram().DataPoints(), (*Builder).setHistogram)
	case pmetric.MetricTypeExponentialHistogram:
		b.setEnum(t.Temporality, temporalities, int32(metric.ExponentialHistogram().AggregationTemporality()))
		addPoints(b, metric.ExponentialHistogram().DataPoints(), (*Builder).setExponentialHistogram)
	case pmetric.MetricTypeSummary:
		addPoints(b, metric.Summary().DataPoints(), (*Builder).setSummary)
	}
	b.endGroup(g, t.Name, t.Type, t.Unit, t.Description, t.Metadata, t.Temporality, t.Monotonic)
}

type dataPoint interface {
	Timestamp() pcommon.Timestamp
	StartTimestamp() pcommon.Timestamp
	Attributes() pcommon.Map
	Flags() pmetric.DataPointFlags
}

type dataPoints[P dataPoint] interface {
	Len() int
	At(int) P
}

func addPoints[P dataPoint, S dataPoints[P]](b *Builder, points S, setValues func(*Builder, P)) {
	t, groupNotes := schema.Metrics, b.notes.mark()
	b.series.beginMetric(b.batch)
	for i := range points.Len() {
		point := points.At(i)
		b.setTime(point.Timestamp(), 0)
		b.setTimestamp(t.StartTime, t.StartTimeNanos, point.StartTimestamp())
		b.setMap(t.Attributes, point.Attributes())
		b.setWord(t.SeriesID, int64(b.series.id(b.batch)))
		b.setWord(t.Flags, int64(point.Flags()))
		setValues(b, point)
		b.endRow(groupNotes)
	}
}

func (b *Builder) setNumber(point pmetric.NumberDataPoint) {
	t, gap := schema.Metrics, point.Flags().NoRecordedValue()
	switch point.ValueType() {
	case pmetric.NumberDataPointValueTypeDouble:
		b.setMeasured(t.Value, FloatWord(point.DoubleValue()), gap)
	case pmetric.NumberDataPointValueTypeInt:
		b.setMeasured(t.ValueInt, point.IntValue(), gap)
		if !gap {
			b.setFloat(t.Value, float64(point.IntValue()))
		}
	}
	b.setExemplars(point.Exemplars())
}

// setMeasured stores a measurement. In a point that is flagged as a gap, it is a
// placeholder that must not count as zero in SQL, so it moves to the notes.
func (b *Builder) setMeasured(c *schema.Column, word int64, gap bool) {
	if gap {
		b.notes.add(NoRecordedValue, place{field: c.Name}, appendJSONWord(nil, c.Type, word))
	} else {
		b.setWord(c, word)
	}
}

func (b *Builder) setMeasuredList(c *schema.Column, list []byte, gap bool) {
	if !gap {
		b.setBytes(c, list)
		return
	}
	original := []byte{'['}
	for word := range Elements(list) {
		original = appendJSONWord(appendComma(original, len(original)-1), c.Type, word)
	}
	b.notes.add(NoRecordedValue, place{field: c.Name}, append(original, ']'))
}

func appendJSONWord(out []byte, t schema.Type, word int64) []byte {
	switch t {
	case schema.Float64:
		return appendJSONDouble(out, WordFloat(word))
	case schema.Uint64:
		return strconv.AppendUint(out, uint64(word), 10)
	default:
		return strconv.AppendInt(out, word, 10)
	}
}

type histogramPoint interface {
	dataPoint
	Count() uint64
	HasSum() bool
	Sum() float64
	HasMin() bool
	Min() float64
	HasMax() bool
	Max() float64
	Exemplars() pmetric.ExemplarSlice
}

func setDistribution[P histogramPoint](b *Builder, point P) {
	t, gap := schema.Metrics, point.Flags().NoRecordedValue()
	b.setMeasured(t.Count, int64(point.Count()), gap)
	if point.HasSum() {
		b.setMeasured(t.Sum, FloatWord(point.Sum()), gap)
	}
	if point.HasMin() {
		b.setMeasured(t.Min, FloatWord(point.Min()), gap)
	}
	if point.HasMax() {
		b.setMeasured(t.Max, FloatWord(point.Max()), gap)
	}
	b.setExemplars(point.Exemplars())
}

func (b *Builder) setHistogram(point pmetric.HistogramDataPoint) {
	setDistribution(b, point)
	bounds := point.ExplicitBounds()
	b.setFloats(schema.Metrics.Bounds, bounds.Len(), bounds.At, false)
	b.setCounts(schema.Metrics.Counts, point.BucketCounts(), point.Flags().NoRecordedValue())
}

func (b *Builder) setExponentialHistogram(point pmetric.ExponentialHistogramDataPoint) {
	t, gap := schema.Metrics, point.Flags().NoRecordedValue()
	setDistribution(b, point)
	b.setWord(t.Scale, int64(point.Scale()))
	b.setMeasured(t.ZeroCount, int64(point.ZeroCount()), gap)
	b.setFloat(t.ZeroThreshold, point.ZeroThreshold())
	b.setWord(t.PositiveOffset, int64(point.Positive().Offset()))
	b.setCounts(t.PositiveCounts, point.Positive().BucketCounts(), gap)
	b.setWord(t.NegativeOffset, int64(point.Negative().Offset()))
	b.setCounts(t.NegativeCounts, point.Negative().BucketCounts(), gap)
}

func (b *Builder) setSummary(point pmetric.SummaryDataPoint) {
	t, gap, quantiles := schema.Metrics, point.Flags().NoRecordedValue(), point.QuantileValues()
	b.setMeasured(t.Count, int64(point.Count()), gap)
	b.setMeasured(t.Sum, FloatWord(point.Sum()), gap)
	b.setFloats(t.Quantiles, quantiles.Len(), func(i int) float64 { return quantiles.At(i).Quantile() }, false)
	b.setFloats(t.QuantileValues, quantiles.Len(), func(i int) float64 { return quantiles.At(i).Value() }, gap)
	b.setConstant(t.Exemplars, "[]")
}

func (b *Builder) setFloats(c *schema.Column, n int, at func(int) float64, gap bool) {
	b.scratch = b.scratch[:0]
	for i := range n {
		b.scratch = AppendElement(b.scratch, FloatWord(at(i)))
	}
	b.setMeasuredList(c, b.scratch, gap)
}

func (b *Builder) setCounts(c *schema.Column, counts pcommon.UInt64Slice, gap bool) {
	b.scratch = b.scratch[:0]
	for _, count := range counts.All() {
		b.scratch = AppendElement(b.scratch, int64(count))
	}
	b.setMeasuredList(c, b.scratch, gap)
}

func (b *Builder) setExemplars(exemplars pmetric.ExemplarSlice) {
	out := b.beginArray(schema.Metrics.Exemplars)
	for i, exemplar := range exemplars.All() {
		out = append(appendComma(out, i), `{"time_unix_nano":`...)
		out = strconv.AppendUint(out, uint64(exemplar.Timestamp()), 10)
		switch exemplar.ValueType() {
		case pmetric.ExemplarValueTypeDouble:
			out = appendJSONDouble(append(out, `,"value":`...), exemplar.DoubleValue())
		case pmetric.ExemplarValueTypeInt:
			out = strconv.AppendInt(append(out, `,"value":`...), exemplar.IntValue(), 10)
		}
		out = appendIDs(append(out, ','), exemplar.TraceID(), exemplar.SpanID())
		out = append(b.appendMap(append(out, `"attributes":`...), exemplar.FilteredAttributes(), 0), '}')
	}
	b.endArray(schema.Metrics.Exemplars, out)
}
