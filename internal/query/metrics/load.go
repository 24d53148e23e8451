package metrics

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"golang.org/x/sync/errgroup"

	"github.com/tarnhq/tarn/internal/base/panics"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// longestSilence is how far back a point with no start time looks for its sender's point before it.
const longestSilence = 5 * time.Minute

// trackOf returns nil if the selector rules the facet out, or the reading has stopped. Otherwise it calls begin with a new track.
func (s *source) trackOf(f facet, begin func(*track)) *track {
	if s.next == len(s.facets) {
		s.next = 0
	}
	place, known := s.next, len(s.facets) > 0 && s.facets[s.next].facet == f
	if !known {
		place, known = s.places[f]
	}
	if !known {
		if s.finder.reading.stopped() {
			return nil
		}
		place = s.addFacet(f, begin)
	}
	s.next = place + 1
	return s.facets[place].track
}

func (s *source) addFacet(f facet, begin func(*track)) (place int) {
	s.count(2 * mapEntryBytes)
	var t *track
	if set := s.labelsOf(f); s.family.verbatim || f.role == timelineRole || s.finder.matchesBounds(set) {
		t = &track{labels: set, source: s, role: f.role, layout: f.layout}
		s.count(t.size())
		begin(t)
	}
	place = len(s.facets)
	s.facets = append(s.facets, facetTrack{f, t})
	if place == 1 {
		s.places = map[facet]int{s.facets[0].facet: 0}
	}
	if place > 0 {
		s.places[f] = place
	}
	return place
}

// load returns the series that match, in the order of their labels.
func (r *reading) load(ctx context.Context, within catalog.TimeRange, sel selector, use usage) (*seriesSet, error) {
	sel.promoted = use.promoted
	if use.instant {
		sel.relatives = &relatives{}
	}
	seriesBefore, bytesBefore := r.series, r.bytes
	tracks, err := r.loadTracks(ctx, within, sel)
	if err != nil {
		return nil, err
	}
	earlier := catalog.TimeRange{From: max(within.From, math.MinInt64+history) - history, To: within.From}
	// A delta with no start time begins at the point before it, which may lie before the range.
	needsMore := sel.relatives.needsMore(tracks, within) || startsChangeEarly(tracks, within) ||
		slices.ContainsFunc(tracks, func(t *track) bool { return slices.Contains(t.starts, 0) })
	if !needsMore && use.instant {
		needsMore = peersNeedHistory(tracks, within, use.lookback)
	} else if !needsMore && !use.interleaved {
		needsMore, err = r.hasPoints(ctx, earlier, sel, startedEarly(tracks, within))
		if err != nil {
			return nil, err
		}
	}
	if needsMore {
		r.series, r.bytes = seriesBefore, bytesBefore
		within.From = earlier.From
		tracks, err = r.loadTracks(ctx, within, sel)
		if err != nil {
			return nil, err
		}
	}
	if use.instant {
		if err := r.findEndings(tracks, use); err != nil {
			return nil, err
		}
	}
	tracks = slices.DeleteFunc(tracks, (*track).isHidden)
	for _, t := range tracks {
		slices.Sort(t.source.gaps)
	}
	set := &seriesSet{hasLayouts: r.separateLayouts(tracks, sel, use)}
	if err := r.mergeAll(ctx, set, tracks, use); err != nil {
		return nil, err
	}
	set.bytes = r.bytes - bytesBefore
	return set, nil
}

// hasPoints reports that any of some series_ids has a point in a range. It reads only their column and the times.
func (r *reading) hasPoints(ctx context.Context, within catalog.TimeRange, sel selector, ids map[int64]bool) (found bool, err error) {
	if len(ids) == 0 {
		return false, nil
	}
	err = r.scan(ctx, within, func(f *Family) bool { return !found && sel.wants(f) }, func(c *chunk) error {
		if err := c.decode(table.SeriesID); err != nil {
			return err
		}
		for _, row := range c.points() {
			found = found || ids[row.Word(table.SeriesID)]
		}
		return nil
	})
	return found, err
}

// isHidden reports that a track is loaded only to find when others end.
func (t *track) isHidden() bool { return t.role == timelineRole || t.source.isShadow }

func (r *reading) loadTracks(ctx context.Context, within catalog.TimeRange, sel selector) (tracks []*track, err error) {
	begin := func(t *track) {
		tracks = append(tracks, t)
		if !t.isHidden() {
			r.series++
		}
	}
	if err := r.loadPoints(ctx, within, sel, begin); err != nil {
		return nil, err
	}
	err = r.loadTargets(ctx, within, sel, begin)
	return tracks, err
}

// mergeAll gives a set one series for all the tracks that have the same labels.
func (r *reading) mergeAll(ctx context.Context, set *seriesSet, tracks []*track, use usage) error {
	byLabels := func(a, b *track) int { return labels.Compare(a.labels, b.labels) }
	slices.SortFunc(tracks, byLabels)
	sameLabels := runsOf(tracks, byLabels)
	set.rest = make([]*track, 0, len(sameLabels))
	for len(sameLabels) > 0 {
		// Few series grow as much as they might, so room is made for only some at a time.
		var n, growth int
		for ; n < len(sameLabels) && growth <= int(r.limits.Memory)/32; n++ {
			growth += mergeGrowth(sameLabels[n])
		}
		if err := r.mergeSome(ctx, set, sameLabels[:n], growth, use); err != nil {
			return err
		}
		sameLabels = sameLabels[n:]
	}
	return r.checkLimits()
}

func (r *reading) mergeSome(ctx context.Context, set *seriesSet, sameLabels [][]*track, growth int, use usage) error {
	var largest, loaded int
	for _, same := range sameLabels {
		largest = max(largest, mergeBytes(same))
		for _, t := range same {
			loaded += t.sliceBytes()
		}
	}
	merging := growth + largest*min(r.session.Threads(), len(sameLabels)/seriesPerTask+1)
	if err := r.take(float64(merging)); err != nil {
		return err
	}
	merged := make([]*track, len(sameLabels))
	senders := make([]int, len(sameLabels))
	err := inParallel(len(sameLabels), r.session.Threads(), func(from, to int) error {
		for i := from; i < to && ctx.Err() == nil; i++ {
			merged[i], senders[i] = merge(sameLabels[i], use)
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	r.bytes -= merging + loaded
	for i, t := range merged {
		r.bytes += t.sliceBytes()
		if senders[i] > 1 && use.isRaw && set.warnings == nil {
			set.warnings.Add(sameLabelsWarning(t.labels, "their samples alternate"))
		}
	}
	set.rest = append(set.rest, merged...)
	return nil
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
		var start int64
		if s.hasStarts {
			start = row.Word(table.StartTime)
		}
		isDelta := s.family.isDelta()
		s.spread(row, func(f facet, value float64, h *histogram.FloatHistogram) {
			t := s.trackOf(f, begin)
			if t == nil {
				return
			}
			before := t.sliceBytes()
			if isDelta {
				t.starts = append(t.starts, start)
			} else {
				t.startAt(start)
			}
			t.samples = append(t.samples, sample{at, value})
			s.kept = true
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
