package metrics

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"

	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// millis is the stored times that fall in a range of Unix milliseconds, with both ends included.
func millis(from, to int64) catalog.TimeRange {
	const bound = math.MaxInt64/1000 - 1
	return catalog.TimeRange{From: min(max(from, -bound), bound) * 1000, To: min(max(to, -bound), bound)*1000 + 999}
}

// chunk is the rows of one group from its first wanted run to its last. Columns are decoded when they are asked for.
type chunk struct {
	*group
	within catalog.TimeRange
	wanted []run
	batch  *rows.Batch
	// file is nil for an inlined slice, whose batch is complete.
	file *catalog.File
	// index is the group's place in the file, and stored is the group itself, for as long as the chunk is being visited.
	index   int
	stored  pages.Group
	decoded []*schema.Column
}

// choose keeps the runs of the families that are wanted and have points in the range.
func (g *group) choose(within catalog.TimeRange, wants func(*Family) bool) (wanted []run) {
	chosen := make([]bool, len(g.families))
	for i, family := range g.families {
		chosen[i] = g.times[i].Overlaps(within) && wants(family)
	}
	for _, r := range g.runs {
		if chosen[r.family] {
			wanted = append(wanted, r)
		}
	}
	return wanted
}

// decode adds columns, and the time, to the batch.
func (c *chunk) decode(columns ...*schema.Column) error {
	if c.file == nil {
		return nil
	}
	selected := pages.FirstRows(c.stored.Rows)[c.wanted[0].start:c.wanted[len(c.wanted)-1].end]
	for _, column := range append(slices.Clip(columns), table.Time) {
		if !slices.Contains(c.decoded, column) {
			c.decoded = append(c.decoded, column)
			c.batch.Len = 0 // the same rows again, for one more column
			if err := c.stored.AppendTo(c.batch, []*schema.Column{column}, selected); err != nil {
				return err
			}
		}
	}
	return nil
}

// points yields the wanted rows that lie in the range.
func (c *chunk) points() iter.Seq2[*Family, rows.Row] {
	return func(yield func(*Family, rows.Row) bool) {
		var skipped int32
		if c.file != nil {
			skipped = c.wanted[0].start
		}
		times := c.batch.Vector(table.Time)
		for _, r := range c.wanted {
			for index := r.start - skipped; index < r.end-skipped; index++ {
				at := times.Word(times.Ref(index))
				if at >= c.within.From && at <= c.within.To && !yield(c.families[r.family], rows.Row{Batch: c.batch, Index: index}) {
					return
				}
			}
		}
	}
}

// scan visits every chunk that may hold wanted points, in no order that an answer may depend on.
func (r *reading) scan(ctx context.Context, within catalog.TimeRange, wants func(*Family) bool, visit func(*chunk) error) error {
	parts, skipped, err := r.session.Find(ctx, r.tenant, table.Table, within)
	if err != nil {
		return err
	}
	r.fileCount = len(parts.Files) + skipped
	// Points that come in order need no sorting.
	slices.SortStableFunc(parts.Files, func(a, b catalog.File) int { return cmp.Compare(a.MinTime, b.MinTime) })
	batch := rows.NewBatch(table.Table)
	visitChunk := func(c *chunk) error {
		c.within = within
		c.wanted = c.choose(within, wants)
		c.batch = batch
		if len(c.wanted) == 0 || ctx.Err() != nil {
			return ctx.Err()
		}
		if err := visit(c); err != nil {
			return err
		}
		return r.checkLimits()
	}
	for _, file := range parts.Files {
		groups, err := r.groupsOf(ctx, file)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(groups, func(g *group) bool { return len(g.choose(within, wants)) > 0 }) {
			continue
		}
		r.wasRead[file.ID] = true
		err = r.session.ReadPages(ctx, file, lake.WholeFile, func(opened *pages.File) error {
			for i, g := range groups {
				batch.Reset()
				if err := visitChunk(&chunk{group: g, file: &file, index: i, stored: opened.Group(i)}); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, slice := range parts.Slices {
		batch.Reset()
		if err := r.lake.ReadSlice(ctx, parts.Table, slice, batch); err != nil {
			return err
		}
		if err := visitChunk(&chunk{group: describeGroup(batch)}); err != nil {
			return err
		}
	}
	return r.checkLimits()
}

// groupsOf describes a file, from the cache if it can.
func (r *reading) groupsOf(ctx context.Context, file catalog.File) ([]*group, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	groups, cached := r.contents.Get(file.Key)
	if cached {
		return groups, nil
	}
	err := r.lake.ReadFile(ctx, file, lake.ReadOptions{}, func(opened *pages.File) (err error) {
		groups, err = describeFile(opened)
		return err
	})
	if err != nil {
		return nil, err
	}
	r.contents.Put(file.Key, groups, sizeOf(groups))
	return groups, nil
}

func everyFamily(*Family) bool { return true }
