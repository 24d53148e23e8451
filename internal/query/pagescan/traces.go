package pagescan

import (
	"cmp"
	"context"
	"math"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/query/plan"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

const (
	// MaxTraceBytes and maxTraceRows bound what ReadTraces holds.
	MaxTraceBytes = 64 << 20
	maxTraceRows  = 200_000
)

// ErrTraceTooLarge is a refusal, since which spans a cut kept would depend on the files.
var ErrTraceTooLarge = errs.TooLarge.Errorf("that is over 200,000 spans or 64 MiB of them; ask for fewer traces, or read the spans with SQL")

// ReadTraces fetches some columns of the spans of some traces. It reads only the pages that the sidecars name,
// even of a file in a bucket, and never declines.
func ReadTraces(ctx context.Context, r *plan.Reader, ids []string, times catalog.TimeRange, columns []*schema.Column) (rows.Selection, error) {
	t := traceReader{
		wanted:  compiler{}.OneOf(plan.OneOf{Column: schema.Spans.TraceID, Texts: ids}),
		columns: columns,
		times:   times,
		found:   rows.NewBatch(schema.Spans.Table),
	}
	parts, err := r.Find(ctx, schema.Spans.Table, times)
	if err != nil || len(ids) == 0 {
		return t.found.All(), err
	}
	inFiles := r.TraceCandidates(ctx, parts.Files, ids)
	for i, p := range partsOf(&parts) {
		candidates := intervals.Set{{To: math.MaxInt64}}
		if p.file != nil {
			candidates = inFiles[i]
			if len(candidates) == 0 {
				continue
			}
			r.CountAsRead(*p.file)
		}
		err := p.open(ctx, r, func(groups []pages.Group) (err error) {
			for i := 0; i < len(groups) && err == nil; i++ {
				err = cmp.Or(ctx.Err(), t.readGroup(groups[i], candidates))
			}
			return err
		})
		if err != nil {
			return rows.Selection{}, err
		}
	}
	return t.found.All(), nil
}

type traceReader struct {
	wanted  predicate
	columns []*schema.Column
	times   catalog.TimeRange
	found   *rows.Batch
	bytes   int
}

// readGroup can pass the limits by no more than a row group, which is bounded in bytes.
func (t *traceReader) readGroup(group pages.Group, candidates intervals.Set) error {
	candidates = candidates.Within(rowsOf(group))
	if len(candidates) == 0 {
		return nil
	}
	b := &block{Group: group}
	b.begin()
	defer b.end()
	selected := b.numbers.take(int(candidates.Len()))[:0]
	for _, span := range candidates {
		selected = append(selected, pages.FirstRows(group.Rows)[span.From-group.First:span.To-group.First+1]...)
	}
	selected = b.within(schema.Spans.Time, t.times, t.wanted.selectFrom(b, selected))
	if b.err != nil || len(selected) == 0 {
		return b.err
	}
	if t.found.Len+len(selected) > maxTraceRows {
		return ErrTraceTooLarge
	}
	if err := group.AppendTo(t.found, t.columns, selected); err != nil {
		return err
	}
	for index := t.found.Len - len(selected); index < t.found.Len; index++ {
		for _, column := range t.columns {
			t.bytes += 8
			if column.HoldsBytes() && column != schema.Spans.Resource { // spans share their resources
				t.bytes += len(rows.Row{Batch: t.found, Index: int32(index)}.View(column))
			}
		}
	}
	if t.bytes > MaxTraceBytes {
		return ErrTraceTooLarge
	}
	return nil
}
