package rows

import (
	"math"
	"strconv"

	"github.com/tarnhq/tarn/internal/table/schema"
)

// GapFlag is the bit of a point's flags that says that it has no recorded value.
const GapFlag = 1

// Number is an integer, a double, or absent, which is the zero value.
type Number struct {
	kind ValueKind
	word int64
}

// Int is an integer as a Number.
func Int(n int64) Number { return Number{IntValue, n} }

// Double is a float as a Number.
func Double(f float64) Number { return Number{DoubleValue, int64(math.Float64bits(f))} }

func (n Number) present() bool { return n.kind != EmptyValue }

// floatWord is the number as a column of floats holds it, and zero if it is absent.
func (n Number) floatWord() int64 {
	if n.kind == IntValue {
		return FloatWord(float64(n.word))
	}
	return FloatWord(WordFloat(n.word))
}

// Point is a data point as it was sent. Times are Unix nanoseconds. Fields that its metric's type lacks are ignored.
type Point struct {
	Time, StartTime uint64
	Attributes      Values
	Flags           uint32
	// Value is for gauges and sums.
	Value Number
	Distribution

	exemplars []Exemplar
}

// Distribution is the part of a point that only histograms and summaries have. A decoder appends to its lists.
type Distribution struct {
	Count uint64
	Sum   Number

	// Both kinds of histogram.
	Min, Max Number

	// Histograms.
	Bounds []float64
	Counts []uint64

	// Exponential histograms.
	Scale              int32
	ZeroCount          uint64
	ZeroThreshold      float64
	Positive, Negative Buckets

	// Summaries.
	Quantiles, QuantileValues []float64
}

// Buckets is one side of an exponential histogram.
type Buckets struct {
	Offset int32
	Counts []uint64
}

// Exemplar is one of the measurements behind a point.
type Exemplar struct {
	Time       uint64
	Value      Number
	TraceID    TraceID
	SpanID     SpanID
	Attributes Values
}

// AddExemplar returns an empty exemplar, to be filled before the next is added.
func (p *Point) AddExemplar() *Exemplar {
	exemplar := extend(&p.exemplars)
	*exemplar = Exemplar{Attributes: exemplar.Attributes.emptied()}
	return exemplar
}

func (d *Distribution) empty() {
	*d = Distribution{
		Bounds:         d.Bounds[:0],
		Counts:         d.Counts[:0],
		Positive:       Buckets{Counts: d.Positive.Counts[:0]},
		Negative:       Buckets{Counts: d.Negative.Counts[:0]},
		Quantiles:      d.Quantiles[:0],
		QuantileValues: d.QuantileValues[:0],
	}
}

func (p *Point) release() {
	p.Attributes = p.Attributes.released()
	p.exemplars = reusable(p.exemplars)
	for i := range p.exemplars {
		p.exemplars[i].Attributes = p.exemplars[i].Attributes.released()
	}
}

// NewPoint returns an empty point of the metric that has been begun, to fill and pass to AddPoint.
func (b *Builder) NewPoint() *Point {
	p := &b.point
	p.Time, p.StartTime = 0, 0
	p.Attributes = p.Attributes.emptied()
	p.Flags = 0
	p.Value = Number{}
	p.exemplars = p.exemplars[:0]
	if b.metricType != Gauge && b.metricType != Sum { // most points are these, and would pay for fields that they ignore
		p.empty()
	}
	return p
}

// AddPoint repairs a point and makes it a row. The order of the steps is that of the row's notes, which are stored.
func (b *Builder) AddPoint(point *Point) {
	t := schema.Metrics
	b.setTime(point.Time, 0)
	b.setTimestamp(t.StartTime, t.StartTimeNanos, point.StartTime)
	b.setMap(t.Attributes, point.Attributes)
	b.setWord(t.SeriesID, int64(b.series.id(b.batch)))
	b.setWord(t.Flags, int64(point.Flags))
	gap := point.Flags&GapFlag != 0
	switch b.metricType {
	case Histogram:
		b.setHistogram(point, gap)
	case ExponentialHistogram:
		b.setExponentialHistogram(point, gap)
	case Summary:
		b.setSummary(point, gap)
	default:
		b.setNumber(point, gap)
	}
	b.endRow()
}

func (b *Builder) setNumber(point *Point, gap bool) {
	t := schema.Metrics
	switch point.Value.kind {
	case DoubleValue:
		b.setMeasured(t.Value, point.Value.floatWord(), gap)
	case IntValue:
		b.setMeasured(t.ValueInt, point.Value.word, gap)
		if !gap {
			b.setWord(t.Value, point.Value.floatWord())
		}
	}
	b.setExemplars(point.exemplars)
}

// setTotals stores what both kinds of histogram have.
func (b *Builder) setTotals(point *Point, gap bool) {
	t := schema.Metrics
	b.setMeasured(t.Count, int64(point.Count), gap)
	if point.Sum.present() {
		b.setMeasured(t.Sum, point.Sum.floatWord(), gap)
	}
	if point.Min.present() {
		b.setMeasured(t.Min, point.Min.floatWord(), gap)
	}
	if point.Max.present() {
		b.setMeasured(t.Max, point.Max.floatWord(), gap)
	}
	b.setExemplars(point.exemplars)
}

func (b *Builder) setHistogram(point *Point, gap bool) {
	b.setTotals(point, gap)
	b.setFloats(schema.Metrics.Bounds, point.Bounds, false)
	b.setCounts(schema.Metrics.Counts, point.Counts, gap)
}

func (b *Builder) setExponentialHistogram(point *Point, gap bool) {
	t := schema.Metrics
	b.setTotals(point, gap)
	b.setWord(t.Scale, int64(point.Scale))
	b.setMeasured(t.ZeroCount, int64(point.ZeroCount), gap)
	b.setFloat(t.ZeroThreshold, point.ZeroThreshold)
	b.setWord(t.PositiveOffset, int64(point.Positive.Offset))
	b.setCounts(t.PositiveCounts, point.Positive.Counts, gap)
	b.setWord(t.NegativeOffset, int64(point.Negative.Offset))
	b.setCounts(t.NegativeCounts, point.Negative.Counts, gap)
}

func (b *Builder) setSummary(point *Point, gap bool) {
	t := schema.Metrics
	b.setMeasured(t.Count, int64(point.Count), gap)
	b.setMeasured(t.Sum, point.Sum.floatWord(), gap)
	b.setFloats(t.Quantiles, point.Quantiles, false)
	b.setFloats(t.QuantileValues, point.QuantileValues, gap)
	b.setConstant(t.Exemplars, "[]")
}

// setMeasured stores a measurement. In a point that is flagged as a gap, it is a
// placeholder that must not count as zero in SQL, so it moves to the notes.
func (b *Builder) setMeasured(c *schema.Column, word int64, gap bool) {
	if !gap {
		b.setWord(c, word)
		return
	}
	b.scratch = appendJSONWord(b.scratch[:0], c.Type, word)
	b.notes.add(NoRecordedValue, place{field: c.Name}, b.scratch)
}

func (b *Builder) setMeasuredList(c *schema.Column, list []byte, gap bool) {
	if !gap {
		b.setBytes(c, list)
		return
	}
	original := []byte{'['}
	for word := range Elements(list) {
		original = appendComma(original, len(original)-1)
		original = appendJSONWord(original, c.Type, word)
	}
	original = append(original, ']')
	b.notes.add(NoRecordedValue, place{field: c.Name}, original)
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

func (b *Builder) setFloats(c *schema.Column, floats []float64, gap bool) {
	list := b.scratch[:0]
	for _, f := range floats {
		list = AppendElement(list, FloatWord(f))
	}
	b.scratch = list
	b.setMeasuredList(c, list, gap)
}

func (b *Builder) setCounts(c *schema.Column, counts []uint64, gap bool) {
	list := b.scratch[:0]
	for _, count := range counts {
		list = AppendElement(list, int64(count))
	}
	b.scratch = list
	b.setMeasuredList(c, list, gap)
}

func (b *Builder) setExemplars(exemplars []Exemplar) {
	out := b.beginArray(schema.Metrics.Exemplars)
	for i := range exemplars {
		exemplar := &exemplars[i]
		out = appendComma(out, i)
		out = strconv.AppendUint(append(out, `{"time_unix_nano":`...), exemplar.Time, 10)
		switch exemplar.Value.kind {
		case DoubleValue:
			out = appendJSONDouble(append(out, `,"value":`...), WordFloat(exemplar.Value.word))
		case IntValue:
			out = strconv.AppendInt(append(out, `,"value":`...), exemplar.Value.word, 10)
		}
		out = append(out, ',')
		out = appendIDs(out, &exemplar.TraceID, &exemplar.SpanID)
		out = b.appendMap(append(out, `"attributes":`...), exemplar.Attributes.list, 0)
		out = append(out, '}')
	}
	b.endArray(schema.Metrics.Exemplars, out)
}
