package rows

import (
	"slices"

	"github.com/tarnhq/tarn/internal/otlp/record"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// beginVerbatimPoint is beginPoint for Prometheus's own series. Their protocol fixes the unit of time, and has no
// missing time, so one in 1970 is meant.
func (b *Builder) beginVerbatimPoint(point *record.Point) {
	t := schema.Metrics
	b.takeExactHistogram(&point.Attributes)
	b.distinct = true
	switch {
	case point.Time != 0:
		b.setTime(point.Time, 0)
	case b.isMetadataAlone(point):
		b.notes.originals.addWord(0)
		b.setTimestamp(t.Time, t.TimeNanos, b.arrival)
	default:
		b.notes.originals.addWord(0)
		b.setWord(t.Time, 0)
		b.setWord(t.TimeNanos, 0)
	}
}

// isMetadataAlone reports a point that is there only to give its metric's metadata a row.
func (b *Builder) isMetadataAlone(point *record.Point) bool {
	return b.metricType == record.Gauge && !point.Value.Present() && point.Flags == 0 && len(point.Exemplars) == 0
}

// takeExactHistogram moves record.ExactHistogramKey to a note, which keeps an original of any length.
func (b *Builder) takeExactHistogram(attributes *record.Values) {
	if b.metricType == record.Gauge {
		return
	}
	list := attributes.List
	for at := 0; at < len(list); at = record.Next(list, at) {
		if list[at].Key != record.ExactHistogramKey || list[at].Kind != record.MapValue {
			continue
		}
		b.at.field = schema.Metrics.Count.Name
		b.scratch = b.appendValue(b.scratch[:0], list, at, 0)
		n := &b.notes
		n.originals.addText(asString(b.scratch))
		n.add(UnfitHistogram, place{field: schema.Metrics.Count.Name}, nil)
		n.json = append(n.json[:len(n.json)-1], `,"original":`...)
		n.json = append(append(n.json, b.scratch...), '}')
		attributes.List = slices.Delete(list, at, record.Next(list, at))
		return
	}
}

// CountMetadataAlone counts the rows of a run that have only the metadata of remote write 1.0, and so are nobody's points.
func (b *Batch) CountMetadataAlone(run Run) (count int) {
	t := schema.Metrics
	if b.Table != t.Table || run.Service != record.ServiceWithoutJob {
		return 0
	}
	for index := run.From; index < run.To; index++ {
		row := Row{Batch: b, Index: int32(index)}
		isEmpty := !row.Has(t.Value) && row.Word(t.Flags) == 0 && row.View(t.Exemplars) == "[]"
		if isEmpty && row.MetricType() == record.Gauge && row.View(t.ScopeName) == record.VerbatimScope {
			count++
		}
	}
	return count
}
