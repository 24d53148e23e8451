package executor

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/query/filter"
	"github.com/tarnhq/tarn/internal/query/pagescan"
	"github.com/tarnhq/tarn/internal/query/plan"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// LogPage is the first logs in some order.
type LogPage struct {
	Logs []Log
	// More says that others follow.
	More bool
}

// maxPageBytes ends a page of huge logs early.
const maxPageBytes = 8 << 20

// pageOf takes a page from the start of some logs. The log that fills it is its last.
func pageOf(found []Log, limit int) LogPage {
	var length, bytes int
	for length < min(limit, len(found)) && bytes < maxPageBytes {
		bytes += found[length].size
		length++
	}
	return LogPage{Logs: found[:length], More: len(found) > length}
}

// pageQuery appends to found a page of a scan's logs, and the log after it, which shows that there are more.
func pageQuery(scan plan.Scan, order string, limit int, found *[]Log) Query {
	var log Log
	return Query{
		Scan:    scan,
		Columns: plan.Fixed(logColumnsSQL),
		SQL: fmt.Sprintf(`FROM (FROM scanned ORDER BY %s LIMIT %d)
			QUALIFY coalesce(sum(size) OVER (ORDER BY %[1]s ROWS BETWEEN UNBOUNDED PRECEDING AND 2 PRECEDING), 0) < %[3]d ORDER BY %[1]s`,
			order, limit+1, maxPageBytes),
		Targets: log.targets(),
		Visit:   func() { *found = append(*found, log) },
	}
}

// FirstLogs asks for a page of a scan's logs, in the order of their positions or its reverse.
type FirstLogs struct {
	Scan        plan.Scan
	NewestFirst bool
	// After, unless it is nil, leaves out the log at that position and those that come before it on the pages.
	After *LogPosition
	Limit int
}

func (q FirstLogs) scan() plan.Scan {
	scan := q.Scan
	if q.After == nil {
		return scan
	}
	op := ">"
	if q.NewestFirst {
		op = "<"
	}
	scan.Narrow(timesFrom(q.After.Micros, !q.NewestFirst))
	isAfter := fmt.Sprintf("(epoch_us(time), time_nanos::BIGINT, ingest_id) %s (%d::BIGINT, %d::BIGINT, %d::BIGINT)",
		op, q.After.Micros, q.After.Nanos, q.After.IngestID)
	scan.Where = plan.And{scan.Where, plan.RawSQL(isAfter)}
	return scan
}

// timesFrom is a time and all that are later, or else all that are earlier.
func timesFrom(micros int64, later bool) catalog.TimeRange {
	if later {
		return catalog.TimeRange{From: micros, To: catalog.AllTime.To}
	}
	return catalog.TimeRange{From: catalog.AllTime.From, To: micros}
}

func (q FirstLogs) fromPages(ctx context.Context, r *plan.Reader) (LogPage, error) {
	first, err := pagescan.FirstLogs(ctx, r, q.scan(), q.NewestFirst, q.Limit+1, logColumns)
	if err != nil {
		return LogPage{}, err
	}
	found := make([]Log, len(first.Rows))
	for i, index := range first.Rows {
		found[i] = logOf(rows.Row{Batch: first.Batch, Index: index})
	}
	return pageOf(found, q.Limit), nil
}

func (q FirstLogs) fromSQL(ctx context.Context, r *plan.Reader) (LogPage, error) {
	order := "micros ASC, time_nanos ASC, ingest_id ASC"
	sign := 1
	if q.NewestFirst {
		order = "micros DESC, time_nanos DESC, ingest_id DESC"
		sign = -1
	}
	var found []Log
	err := pageQuery(q.scan(), order, q.Limit, &found).runInWaves(ctx, r, q.NewestFirst, func() catalog.TimeRange {
		slices.SortFunc(found, func(a, b Log) int { return sign * a.Position.compare(b.Position) })
		page := pageOf(found, q.Limit)
		if !page.More {
			return catalog.AllTime
		}
		// Only a log that comes before the one after the page can change the answer.
		next := len(page.Logs)
		found = found[:next+1]
		return timesFrom(found[next].Position.Micros, q.NewestFirst)
	})
	return pageOf(found, q.Limit), err
}

// ArrivedLogs asks for a page of the logs of any time that pass a condition, in the order of their arrival.
type ArrivedLogs struct {
	// Arrivals are ranges of ingest_id, in the order of their commits.
	Arrivals []intervals.Span
	Where    plan.Condition
	Limit    int
}

var errArrivalOrder = pagescan.Decline("to order logs by their arrival")

func (ArrivedLogs) fromPages(context.Context, *plan.Reader) (LogPage, error) {
	return LogPage{}, errArrivalOrder
}

func (q ArrivedLogs) fromSQL(ctx context.Context, r *plan.Reader) (LogPage, error) {
	var arrived plan.Or
	commit := "CASE"
	for i, ids := range q.Arrivals {
		arrived = append(arrived, plan.And{
			plan.CompareInteger{Column: logs.IngestID, Op: filter.AtLeast, Integer: ids.From},
			plan.CompareInteger{Column: logs.IngestID, Op: filter.AtMost, Integer: ids.To},
		})
		commit += fmt.Sprintf(" WHEN ingest_id BETWEEN %d AND %d THEN %d", ids.From, ids.To, i)
	}
	scan := plan.Scan{Table: logs.Table, Times: catalog.AllTime, Where: plan.And{arrived, q.Where}}
	var found []Log
	err := pageQuery(scan, commit+" END, ingest_id", q.Limit, &found).run(ctx, r)
	return pageOf(found, q.Limit), err
}
