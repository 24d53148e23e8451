package session

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"strings"

	"github.com/tarnhq/tarn/internal/query/duckdb"
	"github.com/tarnhq/tarn/internal/query/sqlguard"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// timeRanges returns, for each table that the query reads, a range that holds every row that matters.
// It runs in the query's transaction, so now() is the same for both.
func (s *Session) timeRanges(ctx context.Context, reads []sqlguard.Read) (map[*schema.Table]catalog.TimeRange, error) {
	var bounds []sqlguard.Bound
	for _, read := range reads {
		bounds = append(bounds, read.Bounds...)
	}
	values, err := s.evaluate(ctx, bounds)
	if err != nil {
		// The query itself will report a bound that is at fault. The failure ended the transaction.
		values = make([]sql.NullInt64, len(bounds))
		if err := s.Exec(ctx, "ROLLBACK; BEGIN"); err != nil {
			return nil, err
		}
	}
	ranges := map[*schema.Table]catalog.TimeRange{}
	for _, read := range reads {
		within := catalog.AllTime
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
		if other, seen := ranges[read.Table]; seen {
			within = catalog.TimeRange{From: min(within.From, other.From), To: max(within.To, other.To)}
		}
		ranges[read.Table] = within
	}
	return ranges, nil
}

// evaluate has DuckDB compute each bound, in Unix microseconds.
func (s *Session) evaluate(ctx context.Context, bounds []sqlguard.Bound) ([]sql.NullInt64, error) {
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
	err = s.Conn.QueryRowContext(ctx, query).Scan(targets...)
	return values, err
}
