// Package rollup keeps summaries of the lake, by minute and by hour, in a DuckDB file that can be deleted at any time.
package rollup

import (
	"context"
	"database/sql"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/query/duckdb"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

// Lake is what the rollups need of a *lake.Lake.
type Lake interface {
	session.Lake
	Tables(ctx context.Context) ([]catalog.Table, error)
	Layout(ctx context.Context, file catalog.File) (datafile.Layout, error)
	DirtyAfter(ctx context.Context, cursor int64) ([]catalog.Dirty, error)

	// These tell whether the catalog is still the one that was counted.
	IsShared() bool
	Epoch(ctx context.Context) (string, error)
	SnapshotRange(ctx context.Context) (oldest, newest int64, err error)
	CommitID(ctx context.Context, snapshot int64) (string, error)
}

// Store holds the rollups. They are exact for the times that its Coverage names, whatever order the rows came in:
// a changed minute is computed again whole, and the tables and the record of what is still due change in one transaction.
// A file that is missing, damaged or of another lake is replaced by an empty one, which later passes fill.
//
// It is safe for concurrent use, but Update is for one goroutine at a time. Readers do not wait for an Update,
// except while it closes or opens the file.
//
// It has a DuckDB of its own, so that users' queries cannot starve it, and a damaged file or a
// full disk cannot take their DuckDB down with it.
type Store struct {
	lake    Lake
	options session.Options

	// mu is held for reading throughout a Read, and for writing while engine changes. Update alone opens
	// an engine, so it reads the field without mu. engine is nil while the file is closed.
	mu     sync.RWMutex
	engine *session.Engine
	// opening is closed once an Update has tried to open the file.
	opening   chan struct{}
	triedOpen func()
	// suspect says that the file may be damaged, so the next Update replaces it.
	suspect atomic.Bool

	// state is what the file holds. Only Update touches it.
	state    state
	coverage atomic.Pointer[Coverage]
}

// state is stored with every change to the tables, in the same transaction.
type state struct {
	Version int    `json:"version"`
	Epoch   string `json:"epoch"`
	// Cursor is the last snapshot whose dirty times have been moved to Pending.
	Cursor int64 `json:"cursor"`
	// Commit made that snapshot. A catalog that is restored, or fails over and loses commits, gives its id to another.
	Commit string `json:"commit"`
	// Pending is the whole minutes that are still to be replaced, by table id.
	Pending map[int64]intervals.Set `json:"pending"`
}

// Coverage says how far the rollups reach.
type Coverage struct {
	Reach time.Time `json:"reach,omitzero" doc:"Rows before this are counted. Absent until the first pass"`
	From  time.Time `json:"from,omitzero" doc:"While a rebuild or a backfill is being taken in, counts before this may be incomplete"`
	// Cursor is the last snapshot whose dirty entries are no longer needed.
	Cursor int64 `json:"-"`
}

// New returns a store that opens its file at the first Update.
func New(l Lake, options session.Options) *Store {
	options.Database = l.Directory().Rollups()
	s := &Store{lake: l, options: options, opening: make(chan struct{})}
	s.triedOpen = sync.OnceFunc(func() { close(s.opening) })
	s.coverage.Store(&Coverage{})
	return s
}

// Coverage is as of the last pass.
func (s *Store) Coverage() Coverage { return *s.coverage.Load() }

// ErrUnavailable means that the file is not open, or must be rebuilt. A caller that can do without the rollups tests for it.
var ErrUnavailable = errs.TryAgain.Errorf("the rollups are being opened or rebuilt; try again in a moment")

// openWait is how long a Read waits for the first Update. After a start, the server is ready a moment before its rollups are.
const openWait = 3 * time.Second

// Read runs queries over the tables, which hold at least what the coverage says.
func (s *Store) Read(ctx context.Context, read func(*sql.Conn) error) (Coverage, error) {
	select {
	case <-s.opening:
	case <-ctx.Done():
	case <-time.After(openWait):
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	coverage := s.Coverage()
	if s.engine == nil {
		return coverage, ErrUnavailable
	}
	pinned, err := s.engine.Begin(ctx, lake.Newest)
	if err != nil {
		return coverage, err
	}
	defer pinned.Close()
	err = read(pinned.Conn)
	if duckdb.IsCorruption(err) {
		s.suspect.Store(true)
		return coverage, fmt.Errorf("%w (%w)", ErrUnavailable, err)
	}
	return coverage, pinned.Explain(ctx, err)
}

// Close waits for readers, and closes the file.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.engine == nil {
		return nil
	}
	open := s.engine
	s.engine = nil
	s.coverage.Store(&Coverage{})
	return open.Close()
}
