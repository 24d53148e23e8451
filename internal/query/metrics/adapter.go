package metrics

import (
	"context"
	"slices"
	"sort"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/prometheus/prometheus/util/annotations"
)

// querier is the storage that the PromQL engine sees during one query. It is for one goroutine.
//
// The engine gives Select no selector, only its matchers. So the maps are by a selector's first matcher.
type querier struct {
	storage.Querier // the engine asks for no labels
	reading         *reading
	// prepared has what was loaded before the engine asked.
	prepared  map[*labels.Matcher]*seriesSet
	rateCalls map[*labels.Matcher]rateCall

	// failure is the first error. It is kept here because the engine need not keep its kind.
	failure error
	// notes are the warnings of the calls that were computed for the engine.
	notes annotations.Annotations
}

func newQuerier() *querier {
	return &querier{Querier: storage.NoopQuerier(), prepared: map[*labels.Matcher]*seriesSet{}}
}

func (q *querier) queryable() storage.Queryable {
	return storage.QueryableFunc(func(_, _ int64) (storage.Querier, error) { return q, nil })
}

func (q *querier) fail(err error) {
	if q.failure == nil {
		q.failure = err
	}
}

func (q *querier) Select(ctx context.Context, _ bool, hints *storage.SelectHints, matchers ...*labels.Matcher) storage.SeriesSet {
	var key *labels.Matcher
	if len(matchers) > 0 {
		key = matchers[0]
	}
	set := q.prepared[key]
	delete(q.prepared, key)
	if set == nil {
		set = q.load(ctx, hints.Start, hints.End, matchers)
	}
	if q.failure != nil {
		return storage.ErrSeriesSet(q.failure)
	}
	call, isRate := q.rateCalls[key]
	if isRate && slices.ContainsFunc(set.rest, (*track).hasDeltas) {
		return call.takeOver(set, &q.notes)
	}
	return set
}

// load returns no series after a failure.
func (q *querier) load(ctx context.Context, from, to int64, matchers []*labels.Matcher) *seriesSet {
	if q.failure != nil {
		return &seriesSet{}
	}
	series, warnings, err := q.reading.load(ctx, millis(from, to), newSelector(matchers))
	q.fail(err)
	return &seriesSet{rest: series, warnings: warnings}
}

type seriesSet struct {
	current  *track
	rest     []*track
	warnings annotations.Annotations
}

func (s *seriesSet) Next() bool {
	if len(s.rest) == 0 {
		return false
	}
	s.current, s.rest = s.rest[0], s.rest[1:]
	return true
}

func (s *seriesSet) At() storage.Series                { return s.current }
func (s *seriesSet) Err() error                        { return nil }
func (s *seriesSet) Warnings() annotations.Annotations { return s.warnings }

func (t *track) Labels() labels.Labels { return t.labels }

func (t *track) Iterator(chunkenc.Iterator) chunkenc.Iterator { return &cursor{t, -1} }

type cursor struct {
	*track
	index int
}

func (c *cursor) kind() chunkenc.ValueType {
	switch {
	case c.index >= len(c.samples):
		return chunkenc.ValNone
	case c.histograms != nil && c.histograms[c.index] != nil:
		return chunkenc.ValFloatHistogram
	default:
		return chunkenc.ValFloat
	}
}

func (c *cursor) Next() chunkenc.ValueType {
	c.index++
	return c.kind()
}

func (c *cursor) Seek(at int64) chunkenc.ValueType { //nolint:govet // Prometheus's interface fixes the signature
	c.index = min(max(c.index, 0), len(c.samples))
	rest := c.samples[c.index:]
	if len(rest) > 1 && rest[0].time < at && at <= rest[1].time { // as it is for most steps
		c.index++
		return c.kind()
	}
	c.index += sort.Search(len(rest), func(i int) bool { return rest[i].time >= at })
	return c.kind()
}

func (c *cursor) At() (int64, float64) { return c.samples[c.index].time, c.samples[c.index].value }

func (c *cursor) AtT() int64 { return c.samples[c.index].time }

func (c *cursor) AtST() int64 {
	if c.starts == nil {
		return 0
	}
	return c.starts[c.index]
}

// AtHistogram is never called, since no sample is of its kind.
func (c *cursor) AtHistogram(*histogram.Histogram) (int64, *histogram.Histogram) { return c.AtT(), nil }

// AtFloatHistogram copies, because the engine changes what it is given.
func (c *cursor) AtFloatHistogram(into *histogram.FloatHistogram) (int64, *histogram.FloatHistogram) {
	if into == nil {
		into = &histogram.FloatHistogram{}
	}
	c.histograms[c.index].CopyTo(into)
	return c.AtT(), into
}

func (c *cursor) Err() error { return nil }
