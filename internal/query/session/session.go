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

// Session is one reader's connection at one snapshot. Its SQL is trusted. It must be closed.
type Session struct {
	Snapshot *lake.Snapshot
	Conn     *sql.Conn

	engine *Engine
	// handed is the files that DuckDB was last told of, among which one may be to blame for a failure.
	handed []catalog.File
	// local has those files, and extracts are what was taken from files that could not be held together.
	local    lake.LocalFiles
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
func (e *Engine) Pin(ctx context.Context, snapshot int64) (s *Session, err error) {
	select {
	case e.readers <- struct{}{}:
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting behind %d other queries: %w", cap(e.readers), ctx.Err())
	}
	s = &Session{engine: e}
	s.onClose(func() { <-e.readers })
	s.onClose(e.enter(ctx))
	if s.Snapshot, err = e.lake.Pin(ctx, snapshot); err != nil {
		s.Close()
		return nil, err
	}
	s.onClose(s.Snapshot.Release)
	s.onClose(s.releaseFiles)
	return s, nil
}

// Connect gives the session its Conn, unless it has one.
func (s *Session) Connect(ctx context.Context) (err error) {
	if s.Conn == nil {
		if s.Conn, err = s.engine.db.Connect(ctx); err == nil {
			s.onClose(func() { _ = s.Conn.Close() })
		}
	}
	return err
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
	return strings.Join(append(selects, "SELECT * FROM ("+inlined+") WHERE "+where), " UNION ALL "), err
}

// SelectSlices returns a SELECT of the inlined slices, which may be none.
// It must come before the transaction that reads it, which would not see rows loaded later.
func (s *Session) SelectSlices(ctx context.Context, parts catalog.Parts) (string, error) {
	if len(parts.Slices) == 0 {
		return selectNothing(parts.Table.Schema), nil
	}
	query, release, err := s.engine.inlined.load(ctx, parts.Table, parts.Slices)
	if err == nil {
		s.onClose(release)
	}
	return query, err
}

func selectNothing(table *schema.Table) string {
	return "SELECT " + columnList(table, func(c *schema.Column) string { return "NULL::" + c.SQLType() + " AS " + duckdb.QuoteName(c.Name) }) + " WHERE false"
}

func wholeRows(parts catalog.Parts, where string) Branch {
	return Branch{columnList(parts.Table.Schema, func(c *schema.Column) string { return duckdb.QuoteName(c.Name) }), where, parts.Files}
}

func columnList(table *schema.Table, spell func(*schema.Column) string) string {
	list := make([]string, len(table.Columns))
	for i, c := range table.Columns {
		list[i] = spell(c)
	}
	return strings.Join(list, ", ")
}
