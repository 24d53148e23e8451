package session

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/query/duckdb"
	"github.com/tarnhq/tarn/internal/query/sqlguard"
	"github.com/tarnhq/tarn/internal/query/worker"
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
	// Urgent is for an alert rule, which other queries must not keep from running.
	Urgent bool
}

// Result is a finished query, whose rows wait in its worker. It holds that and its snapshot until it is closed.
type Result struct {
	duckdb.Summary
	Snapshot int64
	Stats    Stats

	session *Session
	worker  *worker.Worker
}

// WriteRows streams the rows in the query's format.
func (r *Result) WriteRows(ctx context.Context, to io.Writer) error {
	return withKind(r.worker.WriteRows(ctx, to))
}

// withKind is Explain for an error that no file can have caused.
func withKind(err error) error {
	if failure, fromDuckDB := duckdb.FailureOf(err); fromDuckDB {
		return failure.Err()
	}
	return err
}

// Close frees the result, its snapshot and its worker.
func (r *Result) Close() { r.session.Close() }

// Run checks and runs a query in a worker process, which is killed if ctx ends first.
// A query that does not fit in its part of the workers' memory is run once more, with all of it. One that is displaced starts again.
func (e *Engine) Run(ctx context.Context, q Query) (*Result, error) {
	if err := sqlguard.CheckSize(q.SQL); err != nil {
		return nil, err
	}
	claim := worker.Claim{Tenant: q.Tenant, Urgent: q.Urgent}
	acquire := e.workers.Acquire
	// tooLarge is how the query failed in one part.
	var tooLarge error
	for {
		w, err := acquire(ctx, claim)
		switch {
		case errors.Is(err, worker.ErrDisplaced):
			continue
		case errors.Is(err, worker.ErrNoMoreMemory):
			return nil, tooLarge
		case err != nil:
			return nil, withKind(err)
		}
		result, outOfMemory, err := e.runIn(ctx, w, q)
		if outOfMemory && tooLarge == nil {
			tooLarge = err
			acquire = e.workers.AcquireLarger
		} else if !errors.Is(err, worker.ErrDisplaced) {
			return result, err
		}
	}
}

// workerState is what the server knows of a worker's DuckDB.
type workerState struct {
	inlined *inlinedCache
	footers footers
}

// runIn hands the worker on to the result, or else releases it.
func (e *Engine) runIn(ctx context.Context, w *worker.Worker, q Query) (result *Result, outOfMemory bool, err error) {
	state, known := w.State.(*workerState)
	if !known {
		state = &workerState{inlined: newInlinedCache(w.DB(), e.lake)}
		w.State = state
	}
	s := &Session{engine: e, inlined: state.inlined, footers: &state.footers}
	s.onClose(func() {
		if state.footers.havePiledUp() {
			w.Retire()
		}
		w.Release()
	})
	defer func() {
		if result == nil {
			s.Close()
		}
	}()
	result, err = s.run(ctx, w, q)
	if err == nil {
		return result, false, nil
	}
	explained := s.Explain(ctx, err)
	return nil, duckdb.IsOutOfMemory(err) && errs.KindOf(explained) == errs.TooLarge, explained
}

func (s *Session) run(ctx context.Context, w *worker.Worker, q Query) (*Result, error) {
	if err := s.pin(ctx, q.Snapshot); err != nil {
		return nil, err
	}
	var reportNames []string
	for _, report := range q.Reports {
		reportNames = append(reportNames, report.name)
	}
	checked, err := w.Check(ctx, q.SQL, reportNames)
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
		if err := report.createView(ctx, w); err != nil {
			return nil, err
		}
	}
	stats, err := s.beginWithViews(ctx, w, q.Tenant, checked.Tables)
	if err != nil {
		return nil, err
	}
	summary, err := w.Run(ctx, duckdb.Select{SQL: q.SQL, MaxRows: q.MaxRows, Format: q.Format})
	if err != nil {
		return nil, err
	}
	if err := s.ConfirmFiles(ctx); err != nil {
		return nil, err
	}
	if err := w.BeginStreaming(); err != nil {
		return nil, err
	}
	s.releaseFiles() // a slow client must not hold the file cache
	return &Result{Summary: summary, Snapshot: s.Snapshot.ID, Stats: stats, session: s, worker: w}, nil
}

func listTablesSQL(reportNames []string) string {
	names := slices.Clone(reportNames)
	for _, table := range schema.Tables() {
		names = append(names, table.Name)
	}
	return "SELECT unnest(['" + strings.Join(names, "', '") + "']) AS name ORDER BY name"
}
