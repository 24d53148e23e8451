// Package rollup keeps summaries of the lake, by minute and by hour, in a DuckDB file that can be deleted at any time.
package rollup

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/base/vfs"
	"github.com/tarnhq/tarn/internal/query/duckdb"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

// Store is safe for concurrent use, but for Update, which is for one goroutine at a time.
//
// It has a DuckDB of its own, so that users' queries cannot starve it, and a damaged file or a
// full disk cannot take their DuckDB down with it.
type Store struct {
	lake    *lake.Lake
	options session.Options

	// mu is held for writing while engine changes. engine is nil while the file is closed.
	mu     sync.RWMutex
	engine *session.Engine
	// opening is closed once an Update has tried to open the file.
	opening   chan struct{}
	triedOpen func()
	// suspect says that the file has failed a read.
	suspect atomic.Bool

	state    state // Update's own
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
func New(l *lake.Lake, options session.Options) *Store {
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

// openPatience covers a start, after which the server is ready a moment before its rollups are.
const openPatience = 3 * time.Second

// Read runs queries over the tables, which hold at least what the coverage says.
func (s *Store) Read(ctx context.Context, read func(*sql.Conn) error) (Coverage, error) {
	select {
	case <-s.opening:
	case <-ctx.Done():
	case <-time.After(openPatience):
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

// ensureOpen starts afresh if the file is missing, damaged, or of another lake or version.
func (s *Store) ensureOpen(ctx context.Context) error {
	defer s.triedOpen()
	_, statErr := os.Stat(s.options.Database)
	keep := !s.suspect.Swap(false) && statErr == nil
	if keep && s.engine != nil {
		if !s.lake.IsShared() { // only such a catalog can be replaced under a running node
			return nil
		}
		if err := s.checkHistory(ctx); !errors.Is(err, errOtherHistory) {
			return err
		}
		keep = false
	}
	_ = s.Close() // its content no longer matters
	if keep {
		if err := s.open(ctx, false); err == nil || ctx.Err() != nil || isDiskFull(err) {
			return err
		}
	}
	for _, path := range []string{s.options.Database + ".wal", s.options.Database} {
		if err := vfs.RemoveIfExists(vfs.OS{}, path); err != nil {
			return err
		}
	}
	return s.open(ctx, true)
}

func (s *Store) open(ctx context.Context, create bool) error {
	opened, err := session.Open(ctx, s.lake, s.options)
	if err != nil {
		return err
	}
	if err := s.loadState(ctx, opened, create); err != nil {
		return errors.Join(err, opened.Close())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.engine = opened
	return nil
}

func (s *Store) loadState(ctx context.Context, opened *session.Engine, create bool) error {
	pinned, err := opened.Begin(ctx, lake.Newest)
	if err != nil {
		return err
	}
	defer pinned.Close()
	epoch, err := s.lake.Epoch(ctx)
	if err != nil {
		return err
	}
	if create {
		return s.commit(ctx, pinned, state{version, epoch, -1, "", map[int64]intervals.Set{}}, createTables())
	}
	var text []byte
	if err := pinned.Conn.QueryRowContext(ctx, "FROM "+stateTable).Scan(&text); err != nil {
		return err
	}
	s.state = state{}
	if err := json.Unmarshal(text, &s.state); err != nil {
		return err
	}
	return s.checkHistory(ctx)
}

var errOtherHistory = errors.New("the rollups are of another lake or version")

// checkHistory confirms that the snapshots that were counted are still the catalog's.
func (s *Store) checkHistory(ctx context.Context) error {
	epoch, epochErr := s.lake.Epoch(ctx)
	_, newest, rangeErr := s.lake.SnapshotRange(ctx)
	commit, err := s.lake.CommitID(ctx, s.state.Cursor)
	if err = errors.Join(epochErr, rangeErr, err); err != nil {
		return err
	}
	if s.state.Version != version || s.state.Epoch != epoch || s.state.Cursor > newest || commit != "" && commit != s.state.Commit {
		return errOtherHistory
	}
	return nil
}

// commit runs statements and stores the next state, all or nothing.
func (s *Store) commit(ctx context.Context, pinned *session.Session, next state, statements ...string) error {
	text, err := json.Marshal(next)
	if err != nil {
		return err
	}
	statements = append(append([]string{"BEGIN"}, statements...), "UPDATE "+stateTable+" SET state = "+duckdb.QuoteText(string(text)))
	for _, statement := range statements {
		if err := pinned.Exec(ctx, statement); err != nil {
			_ = pinned.Exec(context.WithoutCancel(ctx), "ROLLBACK") // closing the session would too
			return s.blame(pinned.Explain(ctx, err))
		}
	}
	if err := pinned.Exec(context.WithoutCancel(ctx), "COMMIT"); err != nil {
		return s.blame(err)
	}
	s.state = next
	return nil
}

// blame has the file rebuilt after any failure that nothing else accounts for.
func (s *Store) blame(err error) error {
	overLimit := errs.KindOf(err) == errs.TooLarge
	_, unreadable := errors.AsType[*lake.UnreadableFileError](err)
	_, foreign := errors.AsType[*catalog.ForeignChangeError](err)
	cancelled := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
	if !unreadable && !foreign && !cancelled && !isDiskFull(err) && !overLimit {
		s.suspect.Store(true)
	}
	return err
}

// isDiskFull reads the message, which is all that DuckDB gives.
func isDiskFull(err error) bool {
	return strings.Contains(strings.ToLower(err.Error()), "no space left")
}
