package worker

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/query/duckdb"
)

const stuck = "SELECT levenshtein(repeat('a', 1000000), repeat('b', 1000000))"

// newPool has so many parts, and lets each tenant read a directory of its name.
func newPool(t *testing.T, parts int, idleTimeout time.Duration) *Pool {
	root := t.TempDir()
	p := NewPool(Options{
		MemoryBytes: int64(parts) << 30, SpillDirectory: t.TempDir(), SpillBytes: 1 << 30, Queries: parts, Threads: 1, IdleTimeout: idleTimeout,
		Directories: func(tenant string) []string { return []string{root + "/" + tenant + "/"} },
	})
	t.Cleanup(p.Close)
	return p
}

func acquire(t *testing.T, p *Pool, tenant string) *Worker {
	w, err := p.Acquire(t.Context(), Claim{Tenant: tenant})
	require.NoError(t, err)
	return w
}

func run(ctx context.Context, w *Worker, sql string, to io.Writer) error {
	if _, err := w.Check(ctx, sql, nil); err != nil {
		return err
	}
	if _, err := w.Begin(ctx); err != nil {
		return err
	}
	if _, err := w.Run(ctx, duckdb.Select{SQL: sql, MaxRows: 10}); err != nil {
		return err
	}
	return w.WriteRows(ctx, to)
}

func TestAWorkerIsKeptForItsTenantAlone(t *testing.T) {
	t.Parallel()
	p := newPool(t, 2, time.Hour)
	ours := acquire(t, p, "ours")
	require.NoError(t, run(t.Context(), ours, "SELECT 1", io.Discard))
	require.NoError(t, ours.Exec(t.Context(), "CREATE TEMP VIEW mine AS SELECT 1"))
	ours.Release()

	theirs := acquire(t, p, "theirs")
	require.NotSame(t, ours, theirs)
	read := func(tenant string) error {
		return theirs.DB().Exec(t.Context(), "FROM "+duckdb.ReadParquet([]string{p.options.Directories(tenant)[0] + "a.parquet"}))
	}
	require.ErrorContains(t, read("ours"), "Permission Error")
	require.ErrorContains(t, read("theirs"), "No files found")
	theirs.Release()

	require.Same(t, ours, acquire(t, p, "ours"))
	var out strings.Builder
	require.NoError(t, run(t.Context(), ours, "SELECT 2", &out))
	require.Equal(t, "[[2]]", out.String())
	require.ErrorContains(t, ours.Exec(t.Context(), "FROM mine"), "does not exist")

	larger := make(chan *Worker)
	go func() {
		w, err := p.AcquireLarger(t.Context(), Claim{Tenant: "ours"})
		assert.NoError(t, err)
		larger <- w
	}()
	ours.Release()
	require.Equal(t, p.options.MemoryBytes, (<-larger).process.memoryBytes)
	require.False(t, ours.process.isAlive() || theirs.process.isAlive(), "idle workers give up their memory")
}

func TestAWorkerWhoseRowsAreRefusedIsNotKept(t *testing.T) {
	t.Parallel()
	p := newPool(t, 1, time.Hour)
	w := acquire(t, p, "main")
	reader, writer := io.Pipe()
	require.NoError(t, reader.Close())
	require.ErrorIs(t, run(t.Context(), w, "SELECT repeat('x', 1000000)", writer), io.ErrClosedPipe)
	w.Release()
	require.NotSame(t, w, acquire(t, p, "main"))
}

func TestAnIdleWorkerEnds(t *testing.T) {
	t.Parallel()
	w := acquire(t, newPool(t, 1, 10*time.Millisecond), "main")
	w.Release()
	<-w.process.exited
	require.ErrorIs(t, w.process.lost(), errRetired)
}

func TestOnlyAnUrgentQueryDisplacesAnotherAndClosingEndsIt(t *testing.T) {
	t.Parallel()
	p := newPool(t, 1, time.Hour)
	ended := make(chan error)
	getStuck := func(w *Worker) {
		err := run(t.Context(), w, stuck, io.Discard)
		w.Release()
		ended <- err
	}
	first := acquire(t, p, "main")
	go getStuck(first)
	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := p.Acquire(brief, Claim{Tenant: "main"})
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.True(t, first.process.isAlive())

	urgent, err := p.Acquire(soonDue{t.Context()}, Claim{Tenant: "main", Urgent: true})
	require.NoError(t, err)
	require.ErrorIs(t, <-ended, ErrDisplaced)

	go getStuck(urgent)
	urgent, err = p.Acquire(soonDue{t.Context()}, Claim{Tenant: "main", Urgent: true})
	require.NoError(t, err)
	require.ErrorIs(t, <-ended, ErrDisplaced)

	go getStuck(urgent)
	p.Close()
	require.Equal(t, errs.TryAgain, errs.KindOf(<-ended))
	_, err = p.Acquire(t.Context(), Claim{Tenant: "main"})
	require.ErrorIs(t, err, errClosed)
}

// soonDue names a near deadline and does not enforce it, so that a slow machine cannot fail the test.
type soonDue struct{ context.Context }

func (soonDue) Deadline() (time.Time, bool) { return time.Now().Add(100 * time.Millisecond), true }
