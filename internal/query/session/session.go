package session

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/tarnhq/tarn/internal/query/duckdb"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// Stats says how much of the lake a query had to read.
type Stats struct {
	FilesRead    int `json:"files_read" doc:"Parquet files that were read"`
	FilesSkipped int `json:"files_skipped" doc:"Parquet files that were ruled out without reading them"`
}

// Session is one reader of one snapshot. Until it is closed, which it must be, it holds a place among the readers,
// and nothing that the snapshot holds is removed. SQL that is run on its Conn is trusted.
//
// It is for one goroutine, except that ReadPages, ReadSidecar and ReadInlined may be called from several at once.
type Session struct {
	Snapshot *lake.Snapshot
	// Conn is nil until Connect.
	Conn *sql.Conn

	engine *Engine
	// inlined and footers belong to the DuckDB that runs the session's SQL: the server's, or a worker's.
	inlined *inlinedCache
	footers *footers
	// fetched are the files that DuckDB was last given, one of which may be the cause of a failure.
	fetched []catalog.File
	// local holds those files on this machine.
	local lake.LocalFiles
	// extracts are the paths of temporary files, with the rows selected from files that could not be held together.
	extracts []string
	cleanups []func()

	allowance pages.Allowance
}

// Begin is Pin and then Connect.
func (e *Engine) Begin(ctx context.Context, snapshot int64) (*Session, error) {
	s, err := e.Pin(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	if err := s.Connect(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Pin waits for a place among the readers, and pins a snapshot or lake.Newest. The session has no Conn yet.
func (e *Engine) Pin(ctx context.Context, snapshot int64) (*Session, error) {
	select {
	case e.readers <- struct{}{}:
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting behind %d other queries: %w", cap(e.readers), ctx.Err())
	}
	s := &Session{engine: e}
	s.onClose(func() { <-e.readers })
	leave := e.enter(ctx)
	s.onClose(leave)
	s.inlined = e.inlined
	s.footers = e.renewal.footers
	if err := s.pin(ctx, snapshot); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Session) pin(ctx context.Context, snapshot int64) error {
	pinned, err := s.engine.lake.Pin(ctx, snapshot)
	if err != nil {
		return err
	}
	s.Snapshot = pinned
	s.onClose(pinned.Release)
	s.onClose(s.releaseFiles)
	return nil
}

// Connect gives the session its Conn, unless it has one.
func (s *Session) Connect(ctx context.Context) error {
	if s.Conn != nil {
		return nil
	}
	conn, err := s.engine.db.Connect(ctx)
	if err != nil {
		return err
	}
	s.Conn = conn
	s.onClose(func() { _ = conn.Close() })
	return nil
}

// Threads is how many processors one query may use.
func (s *Session) Threads() int { return max(s.engine.options.Threads, 1) }

func (s *Session) onClose(cleanup func()) { s.cleanups = append(s.cleanups, cleanup) }

// Close frees the connection, the snapshot and the place among the readers.
func (s *Session) Close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	s.cleanups = nil
}

// Exec runs statements that return no rows.
func (s *Session) Exec(ctx context.Context, statement string, args ...any) error {
	_, err := s.Conn.ExecContext(ctx, statement, args...)
	return err
}

// Select returns a SELECT of every column of the rows that pass a condition, which can be run until the next call of it or of SelectFiles.
func (s *Session) Select(ctx context.Context, parts catalog.Parts, where string) (string, error) {
	inlined, err := s.SelectSlices(ctx, parts)
	if err != nil {
		return "", err
	}
	selects, err := s.SelectFiles(ctx, wholeRows(parts, where))
	if err != nil {
		return "", err
	}
	selects = append(selects, "SELECT * FROM ("+inlined+") WHERE "+where)
	return strings.Join(selects, " UNION ALL "), nil
}

// SelectSlices returns a SELECT of the inlined slices, which may be none.
// It must come before the transaction that reads it, which would not see rows loaded later.
func (s *Session) SelectSlices(ctx context.Context, parts catalog.Parts) (string, error) {
	if len(parts.Slices) == 0 {
		return selectNothing(parts.Table.Schema), nil
	}
	query, release, err := s.inlined.load(ctx, parts.Table, parts.Slices)
	if err != nil {
		return "", err
	}
	s.onClose(release)
	return query, nil
}

func selectNothing(table *schema.Table) string {
	return "SELECT " + columnList(table, func(c *schema.Column) string { return "NULL::" + c.SQLType() + " AS " + duckdb.QuoteName(c.Name) }) + " WHERE false"
}

func wholeRows(parts catalog.Parts, where string) Branch {
	columns := columnList(parts.Table.Schema, func(c *schema.Column) string { return duckdb.QuoteName(c.Name) })
	return Branch{Columns: columns, Where: where, Files: parts.Files}
}

func columnList(table *schema.Table, format func(*schema.Column) string) string {
	list := make([]string, len(table.Columns))
	for i, c := range table.Columns {
		list[i] = format(c)
	}
	return strings.Join(list, ", ")
}
