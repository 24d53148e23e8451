// Package session runs SQL over a snapshot of the lake, in embedded DuckDB.
//
// DuckDB knows nothing of the catalog here. Each query gets a connection of its own, with
// temporary views over the files and inlined rows that its snapshot holds.
package session

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/duckdb/duckdb-go/v2"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tarnhq/tarn/internal/base/vfs"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/pages"
)

// Options bound what all queries together may use.
type Options struct {
	MemoryBytes int64
	SpillBytes  int64
	Threads     int
	// Readers is how many queries run at once. Others wait.
	Readers int
	// Database, if set, is a DuckDB file to attach under the name Attached. Such an engine spills apart from the other.
	Database string
}

// Attached is the name of Options.Database in SQL.
const Attached = "derived"

// Engine is safe for concurrent use.
type Engine struct {
	lake    *lake.Lake
	db      *sql.DB
	readers chan struct{}
	threads int
	inlined *inlinedCache
	pages   *pages.Cache

	listings *lru.Cache[listingKey, *listing]

	setup      []string
	isAttached bool
	renewal    renewal

	spill      string
	spillBytes int64
}

// Open starts DuckDB, locked out of the network and of all files but the lake's.
func Open(ctx context.Context, l *lake.Lake, options Options) (*Engine, error) {
	spill := l.Directory.Spill()
	if options.Database != "" {
		spill = filepath.Join(spill, Attached)
	}
	if err := os.RemoveAll(spill); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(spill, vfs.DirMode); err != nil && !errors.Is(err, syscall.ENOSPC) { // most queries need none
		return nil, err
	}
	e := &Engine{lake: l, readers: make(chan struct{}, options.Readers), spill: spill, spillBytes: options.SpillBytes}
	e.setup, e.isAttached = setupStatements(l, spill, options), options.Database != ""
	e.pages, e.threads = pages.NewCache(), max(options.Threads, 1)
	e.listings, _ = lru.New[listingKey, *listing](listingsCached) // it fails only for a size below one
	if err := e.startDuckDB(ctx); err != nil {
		return nil, err
	}
	return e, nil
}

func (e *Engine) startDuckDB(ctx context.Context) error {
	connector, err := duckdb.NewConnector("?autoinstall_known_extensions=false&autoload_known_extensions=false&disable_database_invalidation=true", nil)
	if err != nil {
		return fmt.Errorf("starting DuckDB: %w", err)
	}
	db := sql.OpenDB(connector)
	// A connection is cheap, and closing it drops its views, so no query sees another's.
	db.SetMaxIdleConns(0)
	for _, statement := range e.setup {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return errors.Join(fmt.Errorf("starting DuckDB: %s: %w", statement, err), db.Close())
		}
	}
	e.db, e.inlined = db, newInlinedCache(db, e.lake)
	return nil
}

func setupStatements(l *lake.Lake, spill string, options Options) []string {
	statements := []string{"CREATE SCHEMA " + inlinedSchema}
	if options.Database == "" {
		statements = append(statements, sizeGuards...)
	} else {
		statements = append(statements, "ATTACH "+QuoteText(options.Database)+" AS "+Attached)
	}
	var allowed []string
	for _, root := range append(l.LocalRoots(), spill+"/") {
		allowed = append(allowed, QuoteText(root), QuoteText(escapeGlob(root)))
	}
	for _, setting := range []string{
		fmt.Sprintf("memory_limit = '%dB'", options.MemoryBytes),
		fmt.Sprintf("threads = %d", options.Threads),
		"temp_directory = " + QuoteText(spill),
		fmt.Sprintf("max_temp_directory_size = '%dB'", options.SpillBytes),
		"TimeZone = 'UTC'",
		"Calendar = 'gregorian'",
		fmt.Sprintf("parquet_metadata_cache = %t", options.Database == ""), // see renewal
		"enable_external_file_cache = false",                               // the kernel caches local files already
		"allocator_background_threads = true",                              // or else an idle DuckDB keeps what it has freed
		"allow_persistent_secrets = false",
		"allowed_directories = [" + strings.Join(allowed, ", ") + "]",
		"enable_external_access = false",
		"lock_configuration = true",
	} {
		statements = append(statements, "SET GLOBAL "+setting)
	}
	return statements
}

// Close waits for the queries that are running, then stops DuckDB.
func (e *Engine) Close() error {
	for range cap(e.readers) {
		e.readers <- struct{}{}
	}
	return e.db.Close()
}

// QuoteText writes a string literal.
func QuoteText(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

// QuoteName writes an identifier.
func QuoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// escapeGlob makes a path stand for itself: DuckDB takes every file name as a pattern.
var escapeGlob = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace
