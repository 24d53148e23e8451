package explore

import (
	"context"
	"fmt"
	"strconv"

	"github.com/tarnhq/tarn/internal/query/filter"
	"github.com/tarnhq/tarn/internal/query/plan"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// TailRequest asks for logs as they arrive.
type TailRequest struct {
	Filter string `query:"filter" json:"filter,omitempty"`
	After  string `query:"after" json:"after,omitempty" doc:"An ingest_id, an event's id, or a search's tail_after. By default the present"`
}

// Tail follows logs by ingest_id, in the order of their commits. A merge changes none, so it misses and repeats nothing.
type Tail struct {
	// After is the last id of those that have been returned or passed over.
	After int64

	explorer *Explorer
	where    plan.Condition
}

// NewTail checks the request.
func (e *Explorer) NewTail(ctx context.Context, q TailRequest) (*Tail, error) {
	where, err := compile(schema.Logs.Table, "filter", q.Filter)
	if err != nil {
		return nil, err
	}
	t := &Tail{explorer: e, where: where}
	if q.After == "" {
		t.After, err = e.lake.LastArrival(ctx, catalog.AllTime.To)
	} else if t.After, err = strconv.ParseInt(q.After, 10, 64); err != nil {
		err = badParam("after", "%q is not an ingest id", q.After)
	}
	return t, err
}

// Next returns the logs that have been flushed since the last call, in the order of their arrival, and reports whether more are waiting.
func (t *Tail) Next(ctx context.Context) (found []Log, more bool, err error) {
	// The snapshot is pinned after these are read, so it has them all.
	arrivals, more, err := t.explorer.lake.ArrivalsAfter(ctx, t.After)
	if err != nil || len(arrivals) == 0 {
		return nil, false, err
	}
	ids, order := schema.Logs.IngestID, "CASE"
	var arrived plan.Or
	for i, span := range arrivals {
		arrived = append(arrived, plan.And{
			plan.CompareInteger{Column: ids, Op: filter.AtLeast, Integer: span.From},
			plan.CompareInteger{Column: ids, Op: filter.AtMost, Integer: span.To},
		})
		order += fmt.Sprintf(" WHEN ingest_id BETWEEN %d AND %d THEN %d", span.From, span.To, i)
	}
	scan := plan.Scan{Table: schema.Logs.Table, Times: catalog.AllTime, Columns: plan.Fixed(logColumns), Where: plan.And{arrived, t.where}}
	err = t.explorer.read(ctx, &Cost{}, func(r reader) error {
		var l Log
		return r.over(ctx, scan, pageSQL(order+" END, ingest_id", maxLogs), l.targets(), func() { found = append(found, l.finished()) })
	})
	if err != nil {
		return nil, false, err
	}
	n := pageLength(found, maxLogs)
	t.After = arrivals[len(arrivals)-1].To
	if len(found) > n {
		t.After, more = found[n-1].IngestID, true
	}
	return found[:n], more, nil
}
