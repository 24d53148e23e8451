package session

import (
	"context"
	"slices"
	"strings"

	"github.com/tarnhq/tarn/internal/query/duckdb"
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
	Format   duckdb.Format
	// Reports are the tables that the query may read besides the tenant's own.
	Reports []Report
}

// Result is a finished query, whose rows wait in DuckDB. It holds its session until it is closed.
type Result struct {
	*duckdb.Result
	Snapshot int64
	Stats    Stats

	session *Session
}

// Close frees the result, its snapshot and its place among the readers.
func (r *Result) Close() { r.session.Close() }

// Run checks and runs a query. It stops when ctx ends.
func (e *Engine) Run(ctx context.Context, q Query) (*Result, error) {
	s, err := e.Begin(ctx, q.Snapshot)
	if err != nil {
		return nil, err
	}
	result, err := s.run(ctx, q)
	if err != nil {
		defer s.Close()
		return nil, s.Explain(ctx, err)
	}
	return result, nil
}

func (s *Session) run(ctx context.Context, q Query) (*Result, error) {
	var reportNames []string
	for _, report := range q.Reports {
		reportNames = append(reportNames, report.name)
	}
	checked, err := s.check(ctx, q.SQL, reportNames)
	if err != nil {
		return nil, err
	}
	if checked.ListsTables {
		q.SQL = listTablesSQL(reportNames)
	}
	for _, report := range q.Reports {
		if !slices.Contains(checked.Reports, report.name) {
			continue
		}
		if err := report.createView(ctx, s); err != nil {
			return nil, err
		}
	}
	stats, err := s.beginWithViews(ctx, q.Tenant, checked.Reads)
	if err != nil {
		return nil, err
	}
	rows, err := s.engine.db.Run(ctx, s.Conn, duckdb.Select{SQL: q.SQL, MaxRows: q.MaxRows, Format: q.Format})
	if err != nil {
		return nil, err
	}
	s.onClose(rows.Close)
	s.releaseFiles() // a slow client must not hold the file cache
	return &Result{Result: rows, Snapshot: s.Snapshot.ID, Stats: stats, session: s}, nil
}

// check refuses SQL that a user may not run, and says what the rest reads.
func (s *Session) check(ctx context.Context, text string, reportNames []string) (*sqlguard.Query, error) {
	if err := sqlguard.CheckSize(text); err != nil {
		return nil, err
	}
	tree, err := duckdb.Parse(ctx, s.Conn, text)
	if err != nil {
		return nil, err
	}
	return sqlguard.Check(text, tree, reportNames...)
}

func listTablesSQL(reportNames []string) string {
	names := slices.Clone(reportNames)
	for _, table := range schema.Tables() {
		names = append(names, table.Name)
	}
	return "SELECT unnest(['" + strings.Join(names, "', '") + "']) AS name ORDER BY name"
}
