package metrics

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/tarnhq/tarn/internal/base/panics"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// numberLoader loads gauges and cumulative sums, which are most of what is asked for, a column at a time.
// It decodes a few chunks at once, and adds them to their tracks in the order in which they came.
//
// Nothing is locked. The goroutine that decodes a chunk touches only its own numbers, until it sends their outcome.
// All else, the tracks included, belongs to the goroutine of the scan.
type numberLoader struct {
	*reading
	finder *sourceFinder
	begin  func(*track)
	// pending are being decoded.
	pending []*numbers
	// guessed is how many samples withRoom has guessed at.
	guessed int
	// recent has the series at each place among a chunk's segments. The next chunk mostly has the same ones there.
	recent []recentSeries
}

// recentSeries is a series_id with its track.
type recentSeries struct {
	id    int64
	track *track
}

func (c *chunk) holdsPlainNumbers() bool {
	return c.file != nil && !slices.ContainsFunc(c.wanted, func(r run) bool {
		family := c.families[r.family]
		return family.isDelta() || family.Type != gaugeType && family.Type != sumType
	})
}

// numbers is the wanted points of a chunk that lie in its range.
type numbers struct {
	*chunk
	samples  []sample
	segments []segment
	outcome  chan error

	selected                          []int32
	times, ids, flags, values, starts []int64
}

// spareNumbers keeps their memory, which takes a small query longer to clear than to fill.
var spareNumbers = sync.Pool{New: func() any { return &numbers{} }}

// segment is samples, or else gaps, of one series that follow each other and have one start time.
type segment struct {
	id, start   int64
	row, length int32
	isGap       bool
}

// start has a chunk decoded in the background. If too many are pending, it waits for the oldest and adds it.
func (l *numberLoader) start(ctx context.Context, c *chunk) error {
	n := spareNumbers.Get().(*numbers)
	n.chunk = c
	n.outcome = make(chan error, 1)
	read := panics.Guard(func() error { return l.readGroup(ctx, c, n.decode) })
	go func() { n.outcome <- read() }()
	l.pending = append(l.pending, n)
	if len(l.pending) <= l.session.Threads() {
		return nil
	}
	return l.addNext(ctx)
}

func (l *numberLoader) readGroup(ctx context.Context, c *chunk, read func(pages.Group) error) error {
	return l.session.ReadPages(ctx, *c.file, lake.WholeFile, func(file *pages.File) error { return read(file.Group(c.index)) })
}

// finish adds the pending chunks, or after an error only waits for them. It must be called, with the scan's error.
func (l *numberLoader) finish(ctx context.Context, err error) error {
	for len(l.pending) > 0 && err == nil {
		err = l.addNext(ctx)
		if err == nil {
			err = l.checkLimits()
		}
	}
	for _, n := range l.pending {
		err = cmp.Or(err, <-n.outcome)
	}
	return err
}

// nullWord is a NaN that is never stored.
const nullWord = -1

func (n *numbers) decode(group pages.Group) (err error) {
	n.selected, n.segments = n.selected[:0], n.segments[:0]
	for _, r := range n.wanted {
		n.selected = append(n.selected, pages.FirstRows(group.Rows)[r.start:r.end]...)
	}
	for column, words := range map[*schema.Column]*[]int64{table.Time: &n.times, table.SeriesID: &n.ids, table.Flags: &n.flags, table.Value: &n.values} {
		*words = slices.Grow((*words)[:0], len(n.selected))[:len(n.selected)]
		if err := group.ReadWords(column, n.selected, *words, nullWord); err != nil {
			return err
		}
	}
	n.starts = slices.Grow(n.starts[:0], len(n.selected))[:len(n.selected)]
	if !slices.ContainsFunc(n.wanted, func(r run) bool { return n.families[r.family].hasStarts() }) {
		clear(n.starts)
	} else if err := group.ReadWords(table.StartTime, n.selected, n.starts, 0); err != nil {
		return err
	}
	samples := slices.Grow(n.samples[:0], len(n.selected))[:len(n.selected)]
	kept := 0
	within := n.within
	last := &segment{}
	for i, at := range n.times {
		isGap := pmetric.DataPointFlags(n.flags[i]).NoRecordedValue()
		if at < within.From || within.To < at || n.values[i] == nullWord && !isGap {
			continue
		}
		if last.length == 0 || last.id != n.ids[i] || last.start != n.starts[i] || last.isGap != isGap {
			n.segments = append(n.segments, segment{id: n.ids[i], start: n.starts[i], row: n.selected[i], isGap: isGap})
			last = &n.segments[len(n.segments)-1]
		}
		last.length++
		samples[kept] = sample{at, rows.WordFloat(n.values[i])}
		kept++
	}
	n.samples = samples[:kept]
	return nil
}

// addNext does for the oldest pending chunk what loadPoints does for a row.
func (l *numberLoader) addNext(ctx context.Context) error {
	n := l.pending[0]
	l.pending = l.pending[1:]
	defer func() {
		n.chunk = nil
		spareNumbers.Put(n)
	}()
	if err := <-n.outcome; err != nil {
		return err
	}
	l.finder.makeRoom()
	rest := n.samples
	for i, next := range n.segments {
		samples := rest[:next.length]
		rest = rest[next.length:]
		if i < len(l.recent) && l.recent[i].id == next.id && !next.isGap {
			l.extend(l.recent[i].track, samples, next.start, n.within.To)
			continue
		}
		s, known := l.finder.sources[next.id]
		if !known {
			if err := l.readLabels(ctx, n.chunk, n.segments[i:]); err != nil {
				return err
			}
			s = l.finder.sources[next.id]
		}
		switch {
		case s == nil:
		case next.isGap:
			for _, gap := range samples {
				l.addGap(s, gap.time, l.begin)
			}
		default:
			if t := s.trackOf(facet{role: numberRole}, l.begin); t != nil {
				s.kept = true
				l.extend(t, samples, next.start, n.within.To)
				l.remember(i, recentSeries{next.id, t})
			}
		}
	}
	return nil
}

func (l *numberLoader) extend(t *track, samples []sample, start, end int64) {
	before := cap(t.samples) + cap(t.restarts)
	if (start != t.start || t.restarts != nil) && t.source.hasStarts {
		t.startAt(start)
	}
	t.samples = append(l.withRoom(t.samples, samples, end), samples...)
	l.bytes += (cap(t.samples) + cap(t.restarts) - before) * sampleBytes
}

// remember fills the places before this one too, since any true pair is harmless there.
func (l *numberLoader) remember(place int, p recentSeries) {
	for len(l.recent) <= place {
		l.recent = append(l.recent, p)
	}
	l.recent[place] = p
}

// withRoom guesses from a series' first samples how many it has until the end, which saves growing it many times.
func (l *numberLoader) withRoom(own, next []sample, end int64) []sample {
	const mostGuessed, mostAtOnce = 4 << 20, 4 << 10
	if len(own) == 0 || len(own)+len(next) <= cap(own) {
		return own
	}
	interval := max((next[0].time-own[0].time)/int64(len(own)), 1)
	more := max(len(next), int(min((end-next[0].time)/interval+2, mostAtOnce)))
	l.guessed += more
	if l.guessed > min(mostGuessed, l.room()/sampleBytes/4) {
		return own
	}
	return slices.Grow(own, more)
}

// readLabels reads the labels of all the segments' series that are not known yet.
func (l *numberLoader) readLabels(ctx context.Context, c *chunk, segments []segment) error {
	var selected []int32
	var families []*Family
	awaited := map[int64]bool{}
	runs := c.wanted
	for _, s := range segments {
		_, known := l.finder.sources[s.id]
		if !known && !awaited[s.id] {
			for runs[0].end <= s.row {
				runs = runs[1:]
			}
			awaited[s.id] = true
			selected = append(selected, s.row)
			families = append(families, c.families[runs[0].family])
		}
	}
	batch := rows.NewBatch(table.Table)
	err := l.readGroup(ctx, c, func(group pages.Group) error {
		return group.AppendTo(batch, labelColumns, selected)
	})
	for i := 0; i < len(families) && err == nil; i++ {
		l.finder.add(families[i], rows.Row{Batch: batch, Index: int32(i)})
		err = l.checkLimits()
	}
	return err
}
