package worker

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"strings"

	"github.com/tarnhq/tarn/internal/query/duckdb"
	"github.com/tarnhq/tarn/internal/query/sqlguard"
)

// beginWithRanges starts the query's transaction, and returns for each table a range that holds every row that matters.
// The bounds are computed in that transaction, so now() is the same for them and for the query.
func beginWithRanges(ctx context.Context, conn *sql.Conn, reads []sqlguard.Read) (map[string]TimeRange, error) {
	if _, err := conn.ExecContext(ctx, "BEGIN"); err != nil {
		return nil, err
	}
	var bounds []sqlguard.Bound
	for _, read := range reads {
		bounds = append(bounds, read.Bounds...)
	}
	values, err := evaluate(ctx, conn, bounds)
	if err != nil {
		// The query itself will report a bound that is at fault. The failure ended the transaction.
		values = make([]sql.NullInt64, len(bounds))
		if _, err := conn.ExecContext(ctx, "ROLLBACK; BEGIN"); err != nil {
			return nil, err
		}
	}
	ranges := map[string]TimeRange{}
	for _, read := range reads {
		within := TimeRange{From: math.MinInt64, To: math.MaxInt64}
		for i, bound := range read.Bounds {
			// One microsecond of slack covers a bound that has nanoseconds.
			value := values[i]
			if value.Valid && value.Int64 > math.MinInt64 && value.Int64 < math.MaxInt64 {
				if bound.Lower {
					within.From = max(within.From, value.Int64-1)
				}
				if bound.Upper {
					within.To = min(within.To, value.Int64+1)
				}
			}
		}
		values = values[len(read.Bounds):]
		if other, seen := ranges[read.Table.Name]; seen {
			within = TimeRange{From: min(within.From, other.From), To: max(within.To, other.To)}
		}
		ranges[read.Table.Name] = within
	}
	return ranges, nil
}

// evaluate has DuckDB compute each bound, in Unix microseconds.
func evaluate(ctx context.Context, conn *sql.Conn, bounds []sqlguard.Bound) ([]sql.NullInt64, error) {
	if len(bounds) == 0 {
		return nil, nil
	}
	tree, err := sqlguard.SelectBounds(bounds)
	if err != nil {
		return nil, err
	}
	values := make([]sql.NullInt64, len(bounds))
	targets := make([]any, len(bounds))
	columns := make([]string, len(bounds))
	for i := range values {
		targets[i] = &values[i]
		columns[i] = fmt.Sprintf("epoch_us(#%d::TIMESTAMPTZ)", i+1)
	}
	query := fmt.Sprintf("SELECT %s FROM query(json_deserialize_sql(%s))", strings.Join(columns, ", "), duckdb.QuoteText(tree))
	err = conn.QueryRowContext(ctx, query).Scan(targets...)
	return values, err
}
