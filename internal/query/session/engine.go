// Package session pins a snapshot of the lake and reads from it: as pages in Go, as SQL that Tarn writes, or as a user's SQL.
//
// DuckDB knows nothing of the catalog. Each session that runs SQL gets a connection of its own, and names
// the files and inlined rows that its snapshot holds.
package session

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"github.com/tarnhq/tarn/internal/base/cache"
	"github.com/tarnhq/tarn/internal/base/vfs"
	"github.com/tarnhq/tarn/internal/query/duckdb"
	"github.com/tarnhq/tarn/internal/storage/pages"
)

// Options bound what all queries together may use.
type Options struct {
	MemoryBytes int64
	SpillBytes  int64
	Threads     int
	// Readers is how many queries run at once. Others wait.
	Readers int
	// Database, if set, is a DuckDB file to attach under the name duckdb.Attached. Such an engine spills apart from the other.
	Database string
}

// Engine is what the sessions of a lake share: DuckDB, the caches, and a fixed number of places for readers.
// It is safe for concurrent use.
type Engine struct {
	lake    Lake
	options duckdb.Options
	// readers holds a token for each open session.
	readers chan struct{}

	// pages takes nothing from the budget until a session reads pages, which those of the rollups never do.
	pages    *pages.Cache
	listings *cache.Cache[listingKey, *listing]

	// db and inlined change only under renewal.mu, while no session is open. So a session reads them without a lock.
	renewal renewal
	db      *duckdb.DB
	inlined *inlinedCache
}

// Open starts DuckDB, locked out of the network and of all files but the lake's.
func Open(ctx context.Context, l Lake, options Options) (*Engine, error) {
	spill := l.Directory().Spill()
	if options.Database != "" {
		spill = filepath.Join(spill, duckdb.Attached)
	}
	if err := os.RemoveAll(spill); err != nil {
		return nil, err
	}
	// A full disk must not stop queries, most of which never spill.
	if err := os.MkdirAll(spill, vfs.DirMode); err != nil && !errors.Is(err, syscall.ENOSPC) {
		return nil, err
	}
	forUsers := options.Database == ""
	e := &Engine{
		lake: l,
		options: duckdb.Options{
			MemoryBytes:    options.MemoryBytes,
			Threads:        options.Threads,
			SpillDirectory: spill,
			SpillBytes:     options.SpillBytes,
			Directories:    l.LocalRoots(),
			Database:       options.Database,
			GuardSizes:     forUsers,
			// Only a new DuckDB frees footers, and an attached file admits one DuckDB at a time. See renewal.
			CacheFooters: forUsers,
		},
		readers:  make(chan struct{}, options.Readers),
		pages:    pages.NewCache(),
		listings: cache.New[listingKey, *listing](cache.Options{Share: listingsShare, LargeEntries: true}),
	}
	if err := e.startDuckDB(ctx); err != nil {
		return nil, err
	}
	return e, nil
}

// startDuckDB gives the engine a new DuckDB, with no inlined rows loaded.
func (e *Engine) startDuckDB(ctx context.Context) error {
	db, err := duckdb.Open(ctx, e.options)
	if err != nil {
		return err
	}
	inlined, err := newInlinedCache(ctx, db, e.lake)
	if err != nil {
		return errors.Join(err, db.Close())
	}
	e.db = db
	e.inlined = inlined
	return nil
}

// Close waits for the queries that are running, then stops DuckDB.
func (e *Engine) Close() error {
	for range cap(e.readers) {
		e.readers <- struct{}{}
	}
	return e.db.Close()
}
