package worker

import (
	"context"
	"io"
	"time"

	"github.com/tarnhq/tarn/internal/query/duckdb"
)

// Worker is a process that serves one tenant all its life, and one query at a time. It is for the goroutine that
// acquired it, which must call Check first and Release last. If a method's context ends while it runs, the process is killed.
type Worker struct {
	// State is the caller's record of what the process holds. It stays from one query to the next.
	State any

	pool    *Pool
	process *process
	tenant  string
	// parts is how many of the pool's it takes while it runs a query.
	parts int

	// The pool's lock guards these.
	urgent, streaming bool
	lender            *waiter
	residentBytes     int64
	idleTimer         *time.Timer
}

// Check begins a query. It refuses SQL that a user may not run, and says what the rest reads.
// The SQL may name these reports besides the lake's tables.
func (w *Worker) Check(ctx context.Context, sql string, reports []string) (Checked, error) {
	got, err := w.process.call(ctx, request{Op: opCheck, SQL: sql, Reports: reports}, nil)
	return got.Checked, err
}

// Begin starts the query's transaction. It returns, for each table that the query reads, a range that holds every row that matters.
func (w *Worker) Begin(ctx context.Context) (map[string]TimeRange, error) {
	got, err := w.process.call(ctx, request{Op: opBegin}, nil)
	return got.Ranges, err
}

// Exec runs Tarn's own statements on the query's connection.
func (w *Worker) Exec(ctx context.Context, statements string) error {
	_, err := w.process.call(ctx, request{Op: opExec, SQL: statements}, nil)
	return err
}

// DB is a worker's DuckDB outside the query's connection and transaction, for tables that outlive the query.
type DB struct{ process *process }

// DB returns the worker's DB, which only the goroutine that holds the worker may use.
func (w *Worker) DB() DB { return DB{w.process} }

// Exec is duckdb.DB.Exec.
func (db DB) Exec(ctx context.Context, statements string) error {
	_, err := db.process.call(ctx, request{Op: opExecApart, SQL: statements}, nil)
	return err
}

// Append is duckdb.DB.Append.
func (db DB) Append(ctx context.Context, table string, slices []duckdb.Slice) error {
	encoded := make([]encodedSlice, len(slices))
	for i, slice := range slices {
		encoded[i] = encodedSlice{ID: slice.ID, Table: slice.Rows.Table.Name, Rows: slice.Rows.AppendBinary(nil)}
	}
	_, err := db.process.call(ctx, request{Op: opAppend, Table: table, Slices: encoded}, nil)
	return err
}

// Run is duckdb.DB.Run, after Begin. The rows wait in the process until Release.
func (w *Worker) Run(ctx context.Context, query duckdb.Select) (duckdb.Summary, error) {
	got, err := w.process.call(ctx, request{Op: opRun, Select: query}, nil)
	return got.Summary, err
}

// BeginStreaming says that the query can no longer be run again, so that it is the last to be displaced.
// It fails if that has happened already.
func (w *Worker) BeginStreaming() error {
	w.pool.mu.Lock()
	w.streaming = true
	w.pool.mu.Unlock()
	if !w.process.isAlive() {
		return w.process.lost()
	}
	return nil
}

// WriteRows streams the rows of Run.
func (w *Worker) WriteRows(ctx context.Context, to io.Writer) error {
	_, err := w.process.call(ctx, request{Op: opWriteRows}, to)
	return err
}

// Retire ends the process, so that no later query gets it.
func (w *Worker) Retire() { w.process.kill(errRetired) }

// finishTimeout is far more than it takes to drop a result.
const finishTimeout = 5 * time.Second

// Release ends the query, and keeps the process for the tenant's next one if it is fit for that.
func (w *Worker) Release() {
	if w.parts > 1 {
		w.Retire() // the next query gets one part
	}
	ctx, cancel := context.WithTimeout(context.Background(), finishTimeout)
	defer cancel()
	got, err := w.process.call(ctx, request{Op: opFinish}, nil)
	isFit := err == nil && got.Usage.Data() <= maxIdleBytes(w.process.memoryBytes)
	if !isFit || !w.pool.keep(w, got.Usage.Resident) {
		w.Retire()
		<-w.process.exited
		w.pool.forget(w)
	}
}
