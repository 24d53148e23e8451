package duckdb

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/uuid"

	"github.com/tarnhq/tarn/internal/base/vfs"
)

// Column is a column of a result.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type" doc:"DuckDB's name for the type"`
}

// Summary is all of a result but its rows.
type Summary struct {
	Columns []Column
	Rows    int64
	// Truncated says that the query had more rows than it was allowed.
	Truncated bool
}

// Result is a finished query. Its rows wait in a temporary table of its connection, under DuckDB's memory limit,
// so every error of the query itself comes before the first byte of output. A connection holds one result at most.
// It is for one goroutine, and must be closed before its connection is.
type Result struct {
	Summary
	// IsSmall may be set if there is memory to copy every row at once. It spares WriteRows measuring them.
	IsSmall bool

	format Format
	conn   *sql.Conn
	// file has the rows, if the format is Parquet.
	file string
}

const resultTable = "tarn_result"

// Select is one SELECT, and how its result is wanted.
type Select struct {
	SQL     string
	MaxRows int64
	Format  Format
}

// Run runs a SELECT to its end, and commits the transaction that the caller has begun on the connection.
// The result then needs none of the files or tables that the query read.
func (db *DB) Run(ctx context.Context, conn *sql.Conn, query Select) (*Result, error) {
	// query() takes exactly one SELECT, whatever comments or semicolons surround it.
	from := "query(" + QuoteText(query.SQL) + ")"
	columns, err := describe(ctx, conn, from)
	if err != nil {
		return nil, err
	}
	selected := "*"
	if query.Format != Parquet {
		selected = textColumns(columns)
	}
	// One row more than is allowed shows whether the query had more.
	create := fmt.Sprintf("CREATE TEMP TABLE %s AS SELECT %s FROM (FROM %s LIMIT %d)", resultTable, selected, from, query.MaxRows+1)
	var stored int64
	if err := conn.QueryRowContext(ctx, create).Scan(&stored); err != nil {
		return nil, err
	}
	if _, err := conn.ExecContext(ctx, "COMMIT"); err != nil {
		return nil, err
	}
	result := &Result{
		Summary: Summary{Columns: columns, Rows: min(stored, query.MaxRows), Truncated: stored > query.MaxRows},
		format:  query.Format,
		conn:    conn,
	}
	if query.Format == Parquet {
		if err := result.exportParquet(ctx, db.spillDirectory); err != nil {
			result.Close()
			return nil, err
		}
	}
	return result, nil
}

func describe(ctx context.Context, conn *sql.Conn, from string) ([]Column, error) {
	described, err := conn.QueryContext(ctx, "DESCRIBE FROM "+from)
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

func (r *Result) exportParquet(ctx context.Context, directory string) error {
	if err := os.MkdirAll(directory, vfs.DirMode); err != nil {
		return err
	}
	r.file = filepath.Join(directory, "result-"+uuid.NewString()+".parquet")
	export := fmt.Sprintf("COPY (FROM %s LIMIT %d) TO %s (FORMAT parquet, COMPRESSION zstd)", resultTable, r.Rows, QuoteText(r.file))
	_, err := r.conn.ExecContext(ctx, export)
	return err
}

// Close removes the result's file. Its table goes with the connection.
func (r *Result) Close() {
	if r.file != "" {
		_ = os.Remove(r.file) // the spill directory is also emptied at start
	}
}
