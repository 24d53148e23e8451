package rollup

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/base/vfs"
	"github.com/tarnhq/tarn/internal/query/duckdb"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

// ensureOpen starts afresh if the file is missing, damaged, or of another lake or version.
func (s *Store) ensureOpen(ctx context.Context) error {
	defer s.triedOpen()
	_, statErr := os.Stat(s.options.Database)
	wasSuspect := s.suspect.Swap(false)
	keep := statErr == nil && !wasSuspect
	if keep && s.engine != nil {
		if !s.lake.IsShared() { // only such a catalog can be replaced under a running node
			return nil
		}
		err := s.checkHistory(ctx)
		if !errors.Is(err, errOtherHistory) {
			return err
		}
		keep = false
	}
	_ = s.Close() // its content no longer matters
	if keep {
		err := s.open(ctx, false)
		if err == nil || ctx.Err() != nil || isDiskFull(err) || errs.KindOf(err).MayPass() {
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
		empty := state{Version: version, Epoch: epoch, Cursor: -1, Pending: map[int64]intervals.Set{}}
		return s.commit(ctx, pinned, empty, createTables())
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
	epoch, err := s.lake.Epoch(ctx)
	if err != nil {
		return err
	}
	_, newest, err := s.lake.SnapshotRange(ctx)
	if err != nil {
		return err
	}
	commit, err := s.lake.CommitID(ctx, s.state.Cursor)
	if err != nil {
		return err
	}
	// The catalog has no commit for a snapshot that has expired.
	wentBack := s.state.Cursor > newest || commit != "" && commit != s.state.Commit
	if s.state.Version != version || s.state.Epoch != epoch || wentBack {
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
	storeState := "UPDATE " + stateTable + " SET state = " + duckdb.QuoteText(string(text))
	for _, statement := range slices.Concat([]string{"BEGIN"}, statements, []string{storeState}) {
		if err := pinned.Exec(ctx, statement); err != nil {
			_ = pinned.Exec(context.WithoutCancel(ctx), "ROLLBACK") // closing the session would too
			return s.suspectFile(pinned.Explain(ctx, err))
		}
	}
	if err := pinned.ConfirmFiles(ctx); err != nil { // a wrong count would outlast the damage
		_ = pinned.Exec(context.WithoutCancel(ctx), "ROLLBACK")
		return err
	}
	if err := pinned.Exec(context.WithoutCancel(ctx), "COMMIT"); err != nil {
		return s.suspectFile(err)
	}
	s.state = next
	return nil
}

// suspectFile has the file rebuilt after any failure that nothing else accounts for. It returns that failure.
func (s *Store) suspectFile(err error) error {
	if !hasOtherCause(err) {
		s.suspect.Store(true)
	}
	return err
}

// hasOtherCause reports that a failure comes from the lake, a limit or the caller, and not from the rollups' file.
func hasOtherCause(err error) bool {
	switch errs.KindOf(err) {
	case errs.TooLarge, errs.Conflict, errs.TryAgain, errs.TimedOut, errs.Canceled:
		return true
	default:
		_, unreadable := errors.AsType[*lake.UnreadableFileError](err)
		return unreadable || isDiskFull(err)
	}
}

// isDiskFull reads the message, which is all that DuckDB gives.
func isDiskFull(err error) bool {
	return strings.Contains(strings.ToLower(err.Error()), "no space left")
}
