// Package duckdb is the embedded database: its limits, its connections, its errors, and how SQL is quoted
// and results are written. It knows nothing of the lake, and reads whichever files its SQL names.
package duckdb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	goduckdb "github.com/duckdb/duckdb-go/v2"
)

// Attached is the name of Options.Database in SQL.
const Attached = "derived"

// Options bound what all queries of one DB together may use.
type Options struct {
	MemoryBytes int64
	Threads     int
	// SpillDirectory takes what does not fit in memory, up to SpillBytes.
	SpillDirectory string
	SpillBytes     int64
	// Directories are the only ones, besides SpillDirectory, whose files SQL can reach. Each ends in a slash.
	Directories []string
	// Database, if set, is a DuckDB file to attach under the name Attached.
	Database string
	// CacheFooters keeps the footer of every Parquet file that is read, until the DB is closed or its memory is full.
	CacheFooters bool
}

// DB is one DuckDB in memory. It cannot reach the network or load an extension, and no SQL can change its settings.
// It is safe for concurrent use.
type DB struct {
	pool           *sql.DB
	spillDirectory string
}

// connectionString has the settings that must hold from the start.
const connectionString = "?autoinstall_known_extensions=false&autoload_known_extensions=false&disable_database_invalidation=true"

// Open starts DuckDB.
func Open(ctx context.Context, options Options) (*DB, error) {
	connector, err := goduckdb.NewConnector(connectionString, nil)
	if err != nil {
		return nil, fmt.Errorf("starting DuckDB: %w", err)
	}
	pool := sql.OpenDB(connector)
	// A connection is cheap, and closing it drops its views, so no query sees another's.
	pool.SetMaxIdleConns(0)
	for _, statement := range options.setupStatements() {
		if _, err := pool.ExecContext(ctx, statement); err != nil {
			return nil, errors.Join(fmt.Errorf("starting DuckDB: %s: %w", statement, err), pool.Close())
		}
	}
	return &DB{pool: pool, spillDirectory: options.SpillDirectory}, nil
}

// setupStatements end by locking the settings.
func (o Options) setupStatements() []string {
	statements := []string{"CREATE SCHEMA " + InlinedSchema}
	if o.Database != "" {
		statements = append(statements, "ATTACH "+QuoteText(o.Database)+" AS "+Attached)
	}
	var allowed []string
	for _, directory := range slices.Concat(o.Directories, []string{o.SpillDirectory + "/"}) {
		allowed = append(allowed, QuoteText(directory), QuoteText(escapeGlob(directory)))
	}
	settings := []string{
		fmt.Sprintf("memory_limit = '%dB'", o.MemoryBytes),
		fmt.Sprintf("threads = %d", o.Threads),
		"temp_directory = " + QuoteText(o.SpillDirectory),
		fmt.Sprintf("max_temp_directory_size = '%dB'", o.SpillBytes),
		"TimeZone = 'UTC'",
		"Calendar = 'gregorian'",
		fmt.Sprintf("parquet_metadata_cache = %t", o.CacheFooters),
		"enable_external_file_cache = false",  // the kernel caches local files already
		"allocator_background_threads = true", // or else an idle DuckDB keeps what it has freed
		"allow_persistent_secrets = false",
		"allowed_directories = [" + strings.Join(allowed, ", ") + "]",
		"enable_external_access = false",
		"lock_configuration = true",
	}
	for _, setting := range settings {
		statements = append(statements, "SET GLOBAL "+setting)
	}
	return statements
}

// Connect returns a new connection, whose temporary views and tables no other can see. It must be closed.
func (db *DB) Connect(ctx context.Context) (*sql.Conn, error) { return db.pool.Conn(ctx) }

// Exec runs statements that return no rows, on a connection of their own.
func (db *DB) Exec(ctx context.Context, statements string) error {
	_, err := db.pool.ExecContext(ctx, statements)
	return err
}

// Close stops DuckDB.
func (db *DB) Close() error { return db.pool.Close() }
