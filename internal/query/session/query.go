package session

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/tarnhq/tarn/internal/query/sqlguard"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// Query is a user's SQL.
type Query struct {
	Tenant string
	SQL    string
	// Snapshot is an id, or lake.Newest.
	Snapshot int64
	MaxRows  int64
	Format   Format
	// Reports are the tables that the query may read besides the tenant's own.
	Reports []Report
}

// Column is a column of a result.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type" doc:"DuckDB's name for the type"`
}

// Result is a finished query. Its rows wait in DuckDB, under its memory limit, so every
// error of the query itself comes before the first byte of output. It must be closed.
type Result struct {
	Columns  []Column
	Rows     int64
	Snapshot int64
	// Truncated says that the query had more than MaxRows rows.
	Truncated bool
	Stats     Stats

	format  Format
	session *Session
	file    string // the result as Parquet
}

const resultTable = "tarn_result"

// Run checks and runs a query. It stops when ctx ends.
func (e *Engine) Run(ctx context.Context, q Query) (*Result, error) {
	s, err := e.Begin(ctx, q.Snapshot)
	if err != nil {
		return nil, err
	}
	r := &Result{Snapshot: s.Snapshot.ID, format: q.Format, session: s}
	if err := r.run(ctx, q); err != nil {
		defer s.Close()
		return nil, s.Explain(ctx, err)
	}
	return r, nil
}

// Close frees the result, its snapshot and its place among the readers.
func (r *Result) Close() { r.session.Close() }

func (r *Result) run(ctx context.Context, q Query) error {
	s := r.session
	var reports []string
	for _, report := range q.Reports {
		reports = append(reports, report.name)
	}
	checked, err := s.check(ctx, q.SQL, reports)
	if err != nil {
		return err
	}
	if checked.ListsTables {
		q.SQL = listTablesSQL(reports)
	}
	for _, report := range q.Reports {
		if slices.Contains(checked.Reports, report.name) {
			if err := report.createView(ctx, s); err != nil {
				return err
			}
		}
	}
	if r.Stats, err = s.beginWithViews(ctx, q.Tenant, checked.Reads); err != nil {
		return err
	}
	// query() takes exactly one SELECT, whatever comments or semicolons surround it.
	from := "query(" + QuoteText(q.SQL) + ")"
	if r.Columns, err = s.describe(ctx, from); err != nil {
		return err
	}
	selected := "*"
	if q.Format != Parquet {
		selected = textColumns(r.Columns)
	}
	create := fmt.Sprintf("CREATE TEMP TABLE %s AS SELECT %s FROM (FROM %s LIMIT %d)", resultTable, selected, from, q.MaxRows+1)
	if err := s.Conn.QueryRowContext(ctx, create).Scan(&r.Rows); err != nil {
		return err
	}
	if err := s.Exec(ctx, "COMMIT"); err != nil {
		return err
	}
	s.releaseFiles() // a slow client must not hold the cache
	r.Truncated, r.Rows = r.Rows > q.MaxRows, min(r.Rows, q.MaxRows)
	if q.Format == Parquet {
		return r.exportParquet(ctx)
	}
	return nil
}

func (s *Session) check(ctx context.Context, text string, reports []string) (*sqlguard.Query, error) {
	// DuckDB's C interface would end the text at a NUL, and check less than it later runs.
	if strings.ContainsRune(text, 0) {
		return nil, &sqlguard.Error{Reason: "the SQL holds a NUL character; write chr(0)"}
	}
	if err := sqlguard.CheckSize(text); err != nil {
		return nil, err
	}
	var tree []byte
	err := s.Conn.QueryRowContext(ctx, "SELECT json_serialize_sql("+QuoteText(text)+", skip_null := true, skip_empty := true)::VARCHAR").Scan(&tree)
	if err != nil {
		return nil, err
	}
	return sqlguard.Check(text, tree, reports...)
}

func (s *Session) describe(ctx context.Context, from string) ([]Column, error) {
	described, err := s.Conn.QueryContext(ctx, "DESCRIBE FROM "+from)
	if err != nil {
		return nil, err
	}
	defer described.Close()
	var columns []Column
	for described.Next() {
		var c Column
		var unused sql.RawBytes
		if err := described.Scan(&c.Name, &c.Type, &unused, &unused, &unused, &unused); err != nil {
			return nil, err
		}
		columns = append(columns, c)
	}
	return columns, described.Err()
}

func listTablesSQL(reports []string) string {
	names := slices.Clone(reports)
	for _, table := range schema.Tables() {
		names = append(names, table.Name)
	}
	return "SELECT unnest(['" + strings.Join(names, "', '") + "']) AS name ORDER BY name"
}
