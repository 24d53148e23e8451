package executor

import (
	"context"
	"database/sql"

	"github.com/tarnhq/tarn/internal/query/pagescan"
	"github.com/tarnhq/tarn/internal/query/plan"
	"github.com/tarnhq/tarn/internal/storage/catalog"
)

var errOnlySQL = pagescan.Decline("a question that is written in SQL")

// Query is a question in trusted SQL, for what no other Question can say. Its answer goes to Visit, a row at a time.
type Query struct {
	Scan plan.Scan
	// Columns are what is selected of the scan's rows.
	Columns plan.SelectList
	// SQL reads those rows under the name scanned.
	SQL string
	// Targets receive each row of the result, and Visit is then called, unless it is nil.
	Targets []any
	Visit   func()
}

func (Query) fromPages(context.Context, *plan.Reader) (struct{}, error) {
	return struct{}{}, errOnlySQL
}

func (q Query) fromSQL(ctx context.Context, r *plan.Reader) (struct{}, error) {
	return struct{}{}, q.run(ctx, r)
}

func (q Query) run(ctx context.Context, r *plan.Reader) error {
	scanned, err := r.Select(ctx, q.Scan, q.Columns)
	if err != nil {
		return err
	}
	return q.runOver(ctx, r, scanned)
}

// runInWaves runs the query over one part of the scan after another. After each, remaining says which times can still matter.
func (q Query) runInWaves(ctx context.Context, r *plan.Reader, newestFirst bool, remaining func() catalog.TimeRange) error {
	return r.InWaves(ctx, q.Scan, q.Columns, newestFirst, func(wave string) (catalog.TimeRange, error) {
		err := q.runOver(ctx, r, wave)
		return remaining(), err
	})
}

func (q Query) runOver(ctx context.Context, r *plan.Reader, scanned string) error {
	return EachRow(ctx, r.Session.Conn, "WITH scanned AS NOT MATERIALIZED ("+scanned+") FROM ("+q.SQL+")", q.Targets, q.Visit)
}

// EachRow runs a query, scans each row of its result into the targets, and then calls visit, unless that is nil.
func EachRow(ctx context.Context, conn *sql.Conn, query string, targets []any, visit func()) error {
	result, err := conn.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer result.Close()
	for result.Next() {
		if err := result.Scan(targets...); err != nil {
			return err
		}
		if visit != nil {
			visit()
		}
	}
	return result.Err()
}
