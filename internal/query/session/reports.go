package session

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/tarnhq/tarn/internal/query/duckdb"
	"github.com/tarnhq/tarn/internal/query/worker"
)

// Report is a small table that Go computes when a query names it.
type Report struct {
	name    string
	columns string
	load    func(context.Context) (any, error)
}

// NewReport makes a table with a column for each field of a flat struct, named as in JSON.
func NewReport[Row any](name string, load func(context.Context) ([]Row, error)) Report {
	var columns []string
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Row]()) {
		column, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if column != "" {
			columns = append(columns, fmt.Sprintf("%q: %q", column, sqlTypeOf(field.Type)))
		}
	}
	return Report{
		name:    name,
		columns: strings.Join(columns, ", "),
		load:    func(ctx context.Context) (any, error) { return load(ctx) },
	}
}

func sqlTypeOf(t reflect.Type) string {
	switch {
	case t.Kind() == reflect.Pointer:
		return sqlTypeOf(t.Elem())
	case t == reflect.TypeFor[time.Time]():
		return "TIMESTAMPTZ"
	default:
		return map[reflect.Kind]string{reflect.Bool: "BOOLEAN", reflect.Int64: "BIGINT", reflect.Float64: "DOUBLE", reflect.String: "VARCHAR"}[t.Kind()]
	}
}

func (r Report) createView(ctx context.Context, w *worker.Worker) error {
	rows, err := r.load(ctx)
	if err != nil {
		return err
	}
	text, err := json.Marshal(rows)
	if err != nil {
		return err
	}
	return w.Exec(ctx, fmt.Sprintf("CREATE TEMP VIEW %s AS SELECT unnest(from_json(%s, '[{%s}]'), recursive := true)", r.name, duckdb.QuoteText(string(text)), r.columns))
}
