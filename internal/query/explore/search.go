package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tarnhq/tarn/internal/query/pagescan"
	"github.com/tarnhq/tarn/internal/query/plan"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// TraceSearch asks for the traces that have a span in a selection.
type TraceSearch struct {
	Selection
	Order string `query:"order" json:"order,omitempty" enum:"newest,slowest" doc:"By each trace's newest or slowest matching span; by default the newest"`
	Limit int    `query:"limit" json:"limit,omitempty" doc:"By default 50, and at most 1,000"`
}

// TraceList is its answer.
type TraceList struct {
	Period
	Traces    []TraceSummary `json:"traces" doc:"Each describes the whole trace, as far as a day around the period"`
	More      bool           `json:"more" doc:"Other traces match too"`
	Truncated bool           `json:"truncated" doc:"A trace has over 200,000 spans, and only its id is given"`
	Cost      Cost           `json:"stats"`
}

func (q TraceSearch) check() (scan plan.Scan, period Period, limit int, err error) {
	scan, period, err = q.scan(spans.Table)
	limit, limitErr := bounded("limit", q.Limit, 50, 1000)
	return scan, period, limit, cmp.Or(err, limitErr)
}

// SearchTraces finds and describes traces.
func (e *Explorer) SearchTraces(ctx context.Context, q TraceSearch) (list TraceList, err error) {
	scan, period, limit, err := q.check()
	if err != nil {
		return list, err
	}
	list.Period, list.Traces = period, []TraceSummary{}
	err = e.read(ctx, &list.Cost, func(r reader) error {
		ids, err := r.firstTraces(ctx, scan, q.Order == "slowest", limit+1)
		if err != nil {
			return err
		}
		list.More, ids = len(ids) > limit, ids[:min(limit, len(ids))]
		around := catalog.TimeRange{From: scan.Times.From - rows.MicrosPerDay, To: scan.Times.To + rows.MicrosPerDay}
		return list.describe(ctx, r, ids, around)
	})
	return list, err
}

// describe halves the traces until they can be held together.
func (l *TraceList) describe(ctx context.Context, r reader, ids []string, around catalog.TimeRange) error {
	found, err := pagescan.ReadTraces(ctx, r.Reader, ids, around, summaryColumns)
	switch tooLarge := errors.Is(err, pagescan.ErrTraceTooLarge); {
	case tooLarge && len(ids) == 1:
		l.Truncated, l.Traces = true, append(l.Traces, TraceSummary{TraceID: ids[0], Services: map[string]int{}, Incomplete: true})
		return nil
	case tooLarge:
		if err := l.describe(ctx, r, ids[:len(ids)/2], around); err != nil {
			return err
		}
		return l.describe(ctx, r, ids[len(ids)/2:], around)
	case err != nil:
		return err
	}
	traces := byTrace(found)
	for _, id := range ids {
		if traces[id] != nil {
			l.Traces = append(l.Traces, summarise(arrange(traces[id])))
		}
	}
	return nil
}

// SearchTraceIDs is SearchTraces without the descriptions.
func (e *Explorer) SearchTraceIDs(ctx context.Context, q TraceSearch) (ids []string, err error) {
	scan, _, limit, err := q.check()
	if err != nil {
		return nil, err
	}
	err = e.read(ctx, &Cost{}, func(r reader) (err error) {
		ids, err = r.firstTraces(ctx, scan, q.Order == "slowest", limit)
		return err
	})
	return ids, err
}

// firstTraces ranks traces by their best span.
func (r reader) firstTraces(ctx context.Context, scan plan.Scan, slowest bool, limit int) ([]string, error) {
	by, score := spans.Time, "epoch_us(time)"
	if slowest {
		by, score = spans.Duration, "duration_ns"
	}
	ranking := &pagescan.TraceRanking{Limit: limit}
	err := pagescan.RankTraces(ctx, r.Reader, scan, by, ranking)
	if errors.Is(err, pagescan.ErrDeclined) {
		// A trace that ranks overall also ranks in the wave that has its best span.
		ranking, scan.Columns = &pagescan.TraceRanking{Limit: limit}, plan.Fixed("trace_id, "+score+" AS score")
		err = r.InWaves(ctx, scan, true, func(wave string) (catalog.TimeRange, error) {
			var id string
			var score int64
			query := fmt.Sprint("SELECT trace_id, max(score) FROM scanned WHERE trace_id IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ", limit)
			err := r.overSelect(ctx, wave, query, []any{&id, &score}, func() { ranking.Add(id, score) })
			still := catalog.AllTime
			if _, floor := ranking.Settle(); !slowest {
				still.From = floor
			}
			return still, err
		})
	}
	ids, _ := ranking.Settle()
	return ids, err
}
