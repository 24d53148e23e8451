package metrics

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
)

// track is the samples of a series. While it is loaded they are those of one source, in the order
// of reading and in microseconds. After merge they are in order, one at most in each millisecond.
type track struct {
	labels  labels.Labels
	source  *source
	samples []sample
	// starts is nil without deltas, and histograms is nil with only floats.
	starts     []int64
	histograms []*histogram.FloatHistogram
}

func (t *track) hasDeltas() bool { return t.starts != nil }

// trackBytes is a track without its labels and samples, and its places in the lists of a query's series.
const trackBytes = 150

// size is about its memory.
func (t *track) size() int {
	bytes := trackBytes + int(t.labels.ByteSize()) + t.sliceBytes()
	for _, h := range t.histograms {
		if h != nil {
			bytes += h.Size()
		}
	}
	return bytes
}

// sliceBytes includes the room that has been made for more samples.
func (t *track) sliceBytes() int {
	return cap(t.samples)*sampleBytes + (cap(t.starts)+cap(t.histograms))*8
}

type sample struct {
	time  int64
	value float64
}

var gapValue = math.Float64frombits(value.StaleNaN)

// point is a sample with everything that merging needs to know of it.
type point struct {
	sample
	start     int64
	histogram *histogram.FloatHistogram
	source    *source
}

func (p point) isGap() bool { return value.IsStaleNaN(p.value) }

func (p point) isDelta() bool { return p.source.family.isDelta() && !p.isGap() }

// comparePoints is a total order, so that the order of reading cannot matter. It is zero for a point that was stored twice.
func comparePoints(a, b point) int {
	if a.time != b.time {
		return cmp.Compare(a.time, b.time)
	}
	order := cmp.Or(cmp.Compare(a.source.id, b.source.id), cmp.Compare(a.start, b.start),
		cmp.Compare(a.value, b.value), cmp.Compare(math.Float64bits(a.value), math.Float64bits(b.value)))
	if order != 0 || a.histogram == nil || b.histogram == nil {
		return order
	}
	return cmp.Or(cmp.Compare(a.histogram.Count, b.histogram.Count), strings.Compare(a.histogram.TestExpression(), b.histogram.TestExpression()))
}

// mergeBytes is the most memory that merge takes while it runs.
func mergeBytes(tracks []*track) (bytes int) {
	const perPoint = 64 // a point, and the sample that is made of it
	for _, t := range tracks {
		bytes += (len(t.samples) + len(t.source.gaps)) * perPoint
	}
	return bytes
}

// merge makes one series of the tracks that have the same labels.
func merge(tracks []*track) *track {
	only := tracks[0]
	if len(tracks) == 1 && !only.hasDeltas() && len(only.source.gaps) == 0 && only.ascends() {
		for i := range only.samples {
			only.samples[i].time /= 1000
		}
		return only
	}
	var points []point
	for _, t := range tracks {
		points = t.appendPoints(points)
		t.samples, t.starts, t.histograms = nil, nil, nil
	}
	slices.SortFunc(points, comparePoints)
	points = foldMilliseconds(slices.CompactFunc(points, func(a, b point) bool { return comparePoints(a, b) == 0 }))
	merged := &track{labels: tracks[0].labels, samples: make([]sample, len(points))}
	for i, p := range points {
		merged.samples[i] = p.sample
		if p.histogram != nil {
			if merged.histograms == nil {
				merged.histograms = make([]*histogram.FloatHistogram, len(points))
			}
			merged.histograms[i] = p.histogram
		}
	}
	if slices.ContainsFunc(points, point.isDelta) {
		merged.starts = deltaStarts(points)
	}
	return merged
}

func (t *track) ascends() bool {
	for i := 1; i < len(t.samples); i++ {
		if at, before := t.samples[i].time, t.samples[i-1].time; at-before < 1000 && at/1000 <= before/1000 {
			return false
		}
	}
	return true
}

func (t *track) appendPoints(points []point) []point {
	points = slices.Grow(points, len(t.samples)+len(t.source.gaps))
	for i, s := range t.samples {
		p := point{sample: s, source: t.source}
		if t.starts != nil {
			p.start = t.starts[i]
		}
		if t.histograms != nil {
			p.histogram = t.histograms[i]
		}
		points = append(points, p)
	}
	for _, at := range t.source.gaps {
		points = append(points, point{sample: sample{at, gapValue}, source: t.source})
	}
	return points
}

// foldMilliseconds leaves one point in each: deltas add up, and otherwise the last that is not a gap wins.
func foldMilliseconds(points []point) []point {
	folded := points[:0]
	for _, p := range points {
		p.time, p.start = p.time/1000, p.start/1000
		if len(folded) == 0 || folded[len(folded)-1].time != p.time {
			folded = append(folded, p)
			continue
		}
		switch last := &folded[len(folded)-1]; {
		case p.isGap():
		case p.isDelta() && last.isDelta() && last.add(p):
			last.start = min(last.start, p.start)
		default:
			*last = p
		}
	}
	return folded
}

// add fails for kinds that cannot be added.
func (p *point) add(other point) bool {
	if p.histogram == nil || other.histogram == nil {
		p.value += other.value
		return p.histogram == other.histogram
	}
	_, _, _, err := p.histogram.Add(other.histogram)
	return err == nil
}

// deltaStarts gives each delta a start that is before its own time, and not before the
// time of its source's last point. Other points get zero.
func deltaStarts(points []point) []int64 {
	starts := make([]int64, len(points))
	previous := map[*source]int64{}
	for i, p := range points {
		switch before := previous[p.source]; {
		case !p.isDelta():
		case p.start > 0 && p.start < p.time:
			starts[i] = max(p.start, before)
		case before > 0 && p.time-before <= longestDelta.Milliseconds():
			starts[i] = before
		case i+1 < len(points): // the best guess at its interval is the next one
			starts[i] = p.time - min(points[i+1].time-p.time, longestDelta.Milliseconds())
		default:
			starts[i] = p.time - time.Minute.Milliseconds() // the SDKs' default
		}
		previous[p.source] = p.time
	}
	return starts
}

// interleaves reports that tracks other than deltas overlap in time, so that their samples alternate.
func interleaves(tracks []*track) bool {
	if len(tracks) < 2 {
		return false
	}
	byTime := func(a, b sample) int { return cmp.Compare(a.time, b.time) }
	var spans [][2]int64
	for _, t := range tracks {
		if !t.hasDeltas() && t.source != targetSource && !t.source.family.verbatim && len(t.samples) > 0 {
			spans = append(spans, [2]int64{slices.MinFunc(t.samples, byTime).time, slices.MaxFunc(t.samples, byTime).time})
		}
	}
	slices.SortFunc(spans, func(a, b [2]int64) int { return cmp.Compare(a[0], b[0]) })
	for i := 1; i < len(spans); i++ {
		if spans[i][0] <= spans[i-1][1] {
			return true
		}
	}
	return false
}
