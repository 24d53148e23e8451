package plan

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/base/panics"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/pages"
)

// part is a file or an inlined slice.
type part struct {
	table *catalog.Table
	file  *catalog.File
	slice *catalog.Slice
}

func partsOf(parts *catalog.Parts) (all []part) {
	for i := range parts.Files {
		all = append(all, part{table: &parts.Table, file: &parts.Files[i]})
	}
	for i := range parts.Slices {
		all = append(all, part{table: &parts.Table, slice: &parts.Slices[i]})
	}
	return all
}

func (p part) times() catalog.TimeRange {
	if p.file != nil {
		return p.file.Times()
	}
	return p.slice.Times()
}

// open gives read the row groups of a part.
func (r *Reader) open(ctx context.Context, p part, read func([]pages.Group) error) error {
	if p.file != nil {
		return r.Session.ReadPages(ctx, *p.file, lake.OnlyRanges, func(file *pages.File) error { return read(file.Groups()) })
	}
	group, err := r.Session.ReadInlined(ctx, *p.table, *p.slice)
	if err != nil {
		return err
	}
	return read([]pages.Group{group})
}

// direction is the order in which a scan goes through time.
type direction bool

func (newestFirst direction) compare(a, b catalog.TimeRange) int {
	if newestFirst {
		return cmp.Compare(b.To, a.To)
	}
	return cmp.Compare(a.From, b.From)
}

// blockScan reads a scan from pages, without DuckDB.
type blockScan struct {
	*Reader
	Scan
	direction
	// visit gets the rows of a block that the scan selects. Several may run at once.
	visit func(*block, []int32)

	// mu guards Times, and whatever the visits share.
	mu sync.Mutex
}

func (r *Reader) newBlockScan(scan Scan, newestFirst bool) *blockScan {
	return &blockScan{Reader: r, Scan: scan, direction: direction(newestFirst)}
}

// narrowLocked says that no other times can matter any more.
func (s *blockScan) narrowLocked(times catalog.TimeRange) {
	s.Times = catalog.TimeRange{From: max(s.Times.From, times.From), To: min(s.Times.To, times.To)}
}

func (s *blockScan) still() catalog.TimeRange {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.Times
}

// soloRows are read by one goroutine, since a search often ends within them.
const soloRows = 32 << 10

func (s *blockScan) run(ctx context.Context, visit func(*block, []int32)) error {
	if !s.Where.isDirect() {
		return ErrNeedsSQL
	}
	found, err := s.find(ctx, s.Table, s.Times)
	if err != nil {
		return err
	}
	parts := partsOf(&found)
	slices.SortStableFunc(parts, func(a, b part) int { return s.compare(a.times(), b.times()) })
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(s.Session.Threads())
	s.visit = visit
	rowCount := 0
	for i := 0; i < len(parts) && err == nil; i++ {
		var tasks []task
		tasks, err = s.tasksOf(ctx, parts[i])
		for _, t := range tasks {
			if rowCount >= soloRows {
				workers.Go(panics.Guard(func() error { return s.do(ctx, t) }))
			} else if err == nil {
				err = s.do(ctx, t)
			}
			rowCount += t.rows
		}
	}
	return cmp.Or(workers.Wait(), err)
}

// task is a row group that may have rows of the scan.
type task struct {
	part
	group, rows int
	times       catalog.TimeRange
}

func (s *blockScan) tasksOf(ctx context.Context, p part) (tasks []task, err error) {
	switch {
	case !p.times().Overlaps(s.still()):
		return nil, nil
	case p.slice != nil:
		return []task{{p, 0, int(p.slice.Rows), p.times()}}, nil
	case !s.lake.IsLocal(*p.file):
		return nil, ErrNeedsSQL // which fetches many files at once
	}
	candidates := s.candidates(ctx, *p.file, s.Where)
	if len(candidates) == 0 {
		return nil, ctx.Err()
	}
	s.read[p.file.ID] = true
	err = s.open(ctx, p, func(groups []pages.Group) error {
		for i, g := range groups {
			times, known := g.Bounds(s.Table.Time)
			if !known {
				times = p.times()
			}
			if times.Overlaps(s.still()) && candidates.Overlaps(intervals.Span{From: g.First, To: g.First + int64(g.Rows) - 1}) {
				tasks = append(tasks, task{p, i, g.Rows, times})
			}
		}
		return nil
	})
	slices.SortStableFunc(tasks, func(a, b task) int { return s.compare(a.times, b.times) })
	return tasks, err
}

func (s *blockScan) do(ctx context.Context, t task) error {
	still := s.still()
	if !t.times.Overlaps(still) {
		return nil
	}
	return s.open(ctx, t.part, func(groups []pages.Group) error {
		b := &block{Group: groups[t.group], table: s.Table, part: t.part, group: t.group, layout: func() (none datafile.Layout) {
			if t.file == nil {
				return none
			}
			return s.factsOf(ctx, *t.file).Layout
		}}
		b.begin()
		defer b.end()
		if selected := s.Where.selectFrom(b, b.within(s.Table.Time, still, pages.FirstRows(b.Rows))); len(selected) > 0 && b.err == nil {
			s.visit(b, selected)
		}
		return b.err
	})
}
