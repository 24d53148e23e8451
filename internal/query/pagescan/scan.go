// Package pagescan is the page reader: it answers searches and counts from Parquet pages, without DuckDB,
// which takes longer to plan a search than its few pages take to read.
//
// A scan gives the answer that DuckDB would, or else fails with ErrDeclined. Package executor chooses between the two.
// The loops over rows are tuned: a change to one needs `make bench`.
package pagescan

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/base/panics"
	"github.com/tarnhq/tarn/internal/query/plan"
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

// partsOf lists the files, in their order, and then the slices.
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

// open gives read the row groups of a part. A slice is one.
func (p part) open(ctx context.Context, r *plan.Reader, read func([]pages.Group) error) error {
	if p.file != nil {
		return r.Session.ReadPages(ctx, *p.file, lake.OnlyRanges, func(file *pages.File) error { return read(file.Groups()) })
	}
	group, err := r.Session.ReadInlined(ctx, *p.table, *p.slice)
	if err != nil {
		return err
	}
	return read([]pages.Group{group})
}

// blockScan visits the rows of a scan one block at a time, in the order of the blocks' times, on several goroutines.
// A visit may narrow the scan's times, and blocks outside them are then skipped. That is how a search stops early.
type blockScan struct {
	reader      *plan.Reader
	newestFirst bool

	// run sets these before any visit.
	pruner plan.Pruner
	where  predicate
	// visit gets the rows of a block that the scan selects, which are at least one. Several may run at once.
	visit func(*block, []int32)

	// mu guards scan.Times, and whatever the visits share.
	mu   sync.Mutex
	scan plan.Scan
}

func newBlockScan(r *plan.Reader, scan plan.Scan, newestFirst bool) *blockScan {
	return &blockScan{reader: r, scan: scan, newestFirst: newestFirst}
}

// remainingTimes are those that can still matter.
func (s *blockScan) remainingTimes() catalog.TimeRange {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.scan.Times
}

func (s *blockScan) compareTimes(a, b catalog.TimeRange) int {
	if s.newestFirst {
		return cmp.Compare(b.To, a.To)
	}
	return cmp.Compare(a.From, b.From)
}

// serialRows are read by one goroutine before others start, since a search often ends within them.
const serialRows = 32 << 10

func (s *blockScan) run(ctx context.Context, visit func(*block, []int32)) error {
	where, err := compile(s.scan.Where)
	if err != nil {
		return err
	}
	s.where = where
	s.pruner = plan.NewPruner(s.scan)
	s.visit = visit

	found, err := s.reader.Find(ctx, s.scan.Table, s.scan.Times)
	if err != nil {
		return err
	}
	parts := partsOf(&found)
	slices.SortStableFunc(parts, func(a, b part) int { return s.compareTimes(a.times(), b.times()) })

	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(s.reader.Session.Threads())
	err = s.dispatch(ctx, parts, workers)
	// A worker's failure comes first, since it cancels the context and so causes any other.
	return cmp.Or(workers.Wait(), err)
}

func (s *blockScan) dispatch(ctx context.Context, parts []part, workers *errgroup.Group) error {
	rowCount := 0
	for _, p := range parts {
		tasks, err := s.tasksOf(ctx, p)
		if err != nil {
			return err
		}
		for _, t := range tasks {
			if rowCount >= serialRows {
				workers.Go(panics.Guard(func() error { return s.read(ctx, t) }))
			} else if err := s.read(ctx, t); err != nil {
				return err
			}
			rowCount += t.rows
		}
	}
	return nil
}

// task is a row group that may have rows of the scan.
type task struct {
	part
	group, rows int
	times       catalog.TimeRange
}

func (s *blockScan) tasksOf(ctx context.Context, p part) (tasks []task, err error) {
	switch {
	case !p.times().Overlaps(s.remainingTimes()):
		return nil, nil
	case p.slice != nil:
		return []task{{part: p, rows: int(p.slice.Rows), times: p.times()}}, nil
	case !s.reader.IsLocal(*p.file):
		return nil, errRemoteFile
	}
	candidates := s.reader.Candidates(ctx, *p.file, s.pruner)
	if len(candidates) == 0 {
		return nil, ctx.Err()
	}
	s.reader.CountAsRead(*p.file)
	err = p.open(ctx, s.reader, func(groups []pages.Group) error {
		for i, group := range groups {
			times, known := group.Bounds(s.scan.Table.Time)
			if !known {
				times = p.times()
			}
			if times.Overlaps(s.remainingTimes()) && candidates.Overlaps(rowsOf(group)) {
				tasks = append(tasks, task{part: p, group: i, rows: group.Rows, times: times})
			}
		}
		return nil
	})
	slices.SortStableFunc(tasks, func(a, b task) int { return s.compareTimes(a.times, b.times) })
	return tasks, err
}

// rowsOf is the numbers that a row group's rows have in their file.
func rowsOf(group pages.Group) intervals.Span {
	return intervals.Span{From: group.First, To: group.First + int64(group.Rows) - 1}
}

func (s *blockScan) read(ctx context.Context, t task) error {
	times := s.remainingTimes()
	if !t.times.Overlaps(times) {
		return nil
	}
	return t.open(ctx, s.reader, func(groups []pages.Group) error {
		layout := func() datafile.Layout {
			if t.file == nil {
				return datafile.Layout{}
			}
			return s.reader.Layout(ctx, *t.file)
		}
		b := &block{Group: groups[t.group], table: s.scan.Table, layout: layout, address: blockAddress{t.part, t.group}}
		b.begin()
		defer b.end()
		selected := b.within(b.table.Time, times, pages.FirstRows(b.Rows))
		selected = s.where.selectFrom(b, selected)
		if len(selected) > 0 && b.err == nil {
			s.visit(b, selected)
		}
		return b.err
	})
}
