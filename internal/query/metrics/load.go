package metrics

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/util/annotations"
	"golang.org/x/sync/errgroup"

	"github.com/tarnhq/tarn/internal/base/panics"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// longestDelta is how far back a delta with no start time looks for the point before it.
const longestDelta = 5 * time.Minute

// targetSource stands for the sources of every target_info.
var targetSource = &source{family: &Family{}}

// trackOf returns nil if the selector rules the facet out, or the reading has stopped. Otherwise it calls begin with a new track.
func (s *source) trackOf(f facet, begin func(*track)) *track {
	if s.tracks != nil && f == s.lastFacet {
		return s.lastTrack
	}
	t, known := s.tracks[f]
	if !known {
		if s.finder.reading.stopped() {
			return nil
		}
		s.count(mapEntryBytes)
		if set := s.labelsOf(f); s.family.verbatim || s.finder.matchesLabels(set) {
			t = &track{labels: set, source: s}
			s.count(t.size())
			begin(t)
		}
		if s.tracks == nil {
			s.tracks = map[facet]*track{}
		}
		s.tracks[f] = t
	}
	s.lastFacet, s.lastTrack = f, t
	return t
}

// load returns the series that match, in the order of their labels.
func (r *reading) load(ctx context.Context, within catalog.TimeRange, sel selector) (series []*track, warnings annotations.Annotations, err error) {
	var tracks []*track
	begin := func(t *track) {
		tracks = append(tracks, t)
		r.series++
	}
	seriesBefore, bytesBefore := r.series, r.bytes
	if err := r.loadPoints(ctx, within, sel, begin); err != nil {
		return nil, nil, err
	}
	if slices.ContainsFunc(tracks, func(t *track) bool { return slices.Contains(t.starts, 0) }) {
		// A delta with no start time begins at the point before it, which may lie before the range.
		tracks = nil
		r.series = seriesBefore
		r.bytes = bytesBefore
		earlier := catalog.TimeRange{From: within.From - longestDelta.Microseconds(), To: within.To}
		if err := r.loadPoints(ctx, earlier, sel, begin); err != nil {
			return nil, nil, err
		}
	}
	if err := r.loadTargets(ctx, within, sel, begin); err != nil {
		return nil, nil, err
	}
	for _, t := range tracks {
		r.bytes += len(t.source.gaps) * sampleBytes
	}
	if err := r.checkLimits(); err != nil {
		return nil, nil, err
	}
	slices.SortFunc(tracks, func(a, b *track) int { return labels.Compare(a.labels, b.labels) })
	var sameLabels [][]*track
	largestMerge := 0
	for len(tracks) > 0 {
		n := 1
		for n < len(tracks) && labels.Equal(tracks[n].labels, tracks[0].labels) {
			n++
		}
		if warnings == nil && interleaves(tracks[:n]) {
			warnings.Add(fmt.Errorf("%d senders report %s at the same time, and their samples alternate in one series; "+
				"give each its own service.instance.id", n, tracks[0].labels))
		}
		sameLabels = append(sameLabels, tracks[:n])
		largestMerge = max(largestMerge, mergeBytes(tracks[:n]))
		tracks = tracks[n:]
	}
	merging := largestMerge * min(r.session.Threads(), len(sameLabels)/seriesPerTask+1)
	if err := r.take(float64(merging)); err != nil {
		return nil, nil, err
	}
	defer func() { r.bytes -= merging }()
	series = make([]*track, len(sameLabels))
	err = inParallel(len(sameLabels), r.session.Threads(), func(from, to int) error {
		for i := from; i < to && ctx.Err() == nil; i++ {
			series[i] = merge(sameLabels[i])
		}
		return ctx.Err()
	})
	return series, warnings, err
}

const seriesPerTask = 64

// inParallel divides so many series among threads.
func inParallel(count, threads int, work func(from, to int) error) error {
	var workers errgroup.Group
	workers.SetLimit(threads)
	for from := 0; from < count; from += seriesPerTask {
		workers.Go(panics.Guard(func() error { return work(from, min(from+seriesPerTask, count)) }))
	}
	return workers.Wait()
}

// loadPoints adds each point that matches to its track, and calls begin with each new track.
func (r *reading) loadPoints(ctx context.Context, within catalog.TimeRange, sel selector, begin func(*track)) error {
	loadPoint := func(s *source, row rows.Row) {
		at := row.Word(table.Time)
		if isGap(row) {
			r.addGap(s, at, begin)
			return
		}
		s.spread(row, func(f facet, value float64, h *histogram.FloatHistogram) {
			t := s.trackOf(f, begin)
			if t == nil {
				return
			}
			before := t.sliceBytes()
			t.samples = append(t.samples, sample{at, value})
			s.kept = true
			if s.family.isDelta() {
				t.starts = append(t.starts, row.Word(table.StartTime))
			}
			if h != nil {
				t.histograms = append(t.histograms, h)
				r.bytes += h.Size()
			}
			r.bytes += t.sliceBytes() - before
		})
	}
	numbers := numberLoader{reading: r, finder: r.newSourceFinder(sel), begin: begin}
	defer numbers.finder.evict()
	err := r.scan(ctx, within, sel.wants, func(c *chunk) error {
		if c.holdsPlainNumbers() && r.lake.IsLocal(*c.file) { // one that the cache has no room for would be fetched for each chunk
			return numbers.start(ctx, c)
		}
		return r.visitSources(c, numbers.finder, (*source).valueColumns, loadPoint)
	})
	return numbers.finish(ctx, err)
}

func (r *reading) addGap(s *source, at int64, begin func(*track)) {
	if s.family.verbatim { // the stale marker of a native histogram is a float, and so has a source of its own
		s.trackOf(facet{role: s.family.verbatimRole()}, begin)
	}
	s.gaps = append(s.gaps, at)
	s.kept = true
	r.bytes += sampleBytes
}

// loadTargets gives target_info a sample wherever its resource has a point.
func (r *reading) loadTargets(ctx context.Context, within catalog.TimeRange, sel selector, begin func(*track)) error {
	return r.scanTargets(ctx, within, sel, func(set labels.Labels) func(int64) {
		t := &track{labels: set, source: targetSource}
		seen := map[int64]struct{}{}
		begin(t)
		r.bytes += t.size()
		return func(at int64) {
			if _, repeated := seen[at/1000]; !repeated {
				seen[at/1000] = struct{}{}
				t.samples = append(t.samples, sample{at, 1})
				r.bytes += 2 * sampleBytes // one is for its place in seen
			}
		}
	})
}
