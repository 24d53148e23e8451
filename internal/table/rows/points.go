package rows

import (
	"strconv"

	"github.com/tarnhq/tarn/internal/otlp/record"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// GapFlag is the bit of a point's flags that says that it has no recorded value.
const GapFlag = 1

// floatWord is a number as a column of floats holds it, and zero if it is absent.
func floatWord(n record.Number) int64 { return FloatWord(n.Float()) }

// beginPoint takes a decoder's notes, and stores the point's time.
func (b *Builder) beginPoint(point *record.Point) {
	t := schema.Metrics
	b.takeNotes(&point.Attributes)
	b.mendTime(&point.Time, t.Time)
	b.mendOtherTime(&point.StartTime, point.Time, t.StartTime)
	for i := range point.Exemplars {
		b.mendOtherTime(&point.Exemplars[i].Time, point.Time, t.Exemplars)
	}
	b.distinct = b.distinct || point.Time != 0
	b.setTime(point.Time, 0)
}

// AddPoint repairs a point and makes it a row. The order of the steps is that of the row's notes, which are stored.
func (b *Builder) AddPoint(point *record.Point) {
	t := schema.Metrics
	if b.verbatim {
		b.beginVerbatimPoint(point)
	} else {
		b.beginPoint(point)
	}
	b.setTimestamp(t.StartTime, t.StartTimeNanos, point.StartTime)
	b.setMap(t.Attributes, point.Attributes)
	b.setWord(t.SeriesID, int64(b.series.id(b.batch)))
	b.setWord(t.Flags, int64(point.Flags))
	gap := point.Flags&GapFlag != 0
	switch b.metricType {
	case record.Histogram:
		b.setHistogram(point, gap)
	case record.ExponentialHistogram:
		b.setExponentialHistogram(point, gap)
	case record.Summary:
		b.setSummary(point, gap)
	default:
		b.setNumber(point, gap)
	}
	b.endRow()
}

func (b *Builder) setNumber(point *record.Point, gap bool) {
	t := schema.Metrics
	switch point.Value.Kind {
	case record.DoubleValue:
		b.setMeasured(t.Value, floatWord(point.Value), gap)
	case record.IntValue:
		b.setMeasured(t.ValueInt, point.Value.Word, gap)
		if !gap {
			b.setWord(t.Value, floatWord(point.Value))
		}
	}
	b.setExemplars(point.Exemplars)
}

// setTotals stores what both kinds of histogram have.
func (b *Builder) setTotals(point *record.Point, gap bool) {
	t := schema.Metrics
	b.setMeasured(t.Count, int64(point.Count), gap)
	if point.Sum.Present() {
		b.setMeasured(t.Sum, floatWord(point.Sum), gap)
	}
	if point.Min.Present() {
		b.setMeasured(t.Min, floatWord(point.Min), gap)
	}
	if point.Max.Present() {
		b.setMeasured(t.Max, floatWord(point.Max), gap)
	}
	b.setExemplars(point.Exemplars)
}

func (b *Builder) setHistogram(point *record.Point, gap bool) {
	b.setTotals(point, gap)
	b.setFloats(schema.Metrics.Bounds, point.Bounds, false)
	b.setCounts(schema.Metrics.Counts, point.Counts, gap)
}

func (b *Builder) setExponentialHistogram(point *record.Point, gap bool) {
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

func (b *Builder) setSummary(point *record.Point, gap bool) {
	t := schema.Metrics
	b.setMeasured(t.Count, int64(point.Count), gap)
	b.setMeasured(t.Sum, floatWord(point.Sum), gap)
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

func (b *Builder) setExemplars(exemplars []record.Exemplar) {
	out := b.beginArray(schema.Metrics.Exemplars)
	for i := range exemplars {
		exemplar := &exemplars[i]
		out = appendComma(out, i)
		out = strconv.AppendUint(append(out, `{"time_unix_nano":`...), exemplar.Time, 10)
		switch exemplar.Value.Kind {
		case record.DoubleValue:
			out = appendJSONDouble(append(out, `,"value":`...), WordFloat(exemplar.Value.Word))
		case record.IntValue:
			out = strconv.AppendInt(append(out, `,"value":`...), exemplar.Value.Word, 10)
		}
		out = append(out, ',')
		out = appendIDs(out, &exemplar.TraceID, &exemplar.SpanID)
		out = b.appendMap(append(out, `"attributes":`...), exemplar.Attributes.List, 0)
		out = append(out, '}')
	}
	b.endArray(schema.Metrics.Exemplars, out)
}
