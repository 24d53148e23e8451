// Package schedule runs the lake's background work, on a schedule or on request.
package schedule

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/memory"
	"github.com/tarnhq/tarn/internal/db/lease"
	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/maintenance/compact"
	"github.com/tarnhq/tarn/internal/maintenance/health"
	"github.com/tarnhq/tarn/internal/maintenance/retention"
	"github.com/tarnhq/tarn/internal/query/rollup"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

// Task is a kind of work.
type Task string

// The tasks that can be asked for.
const (
	Flush  Task = "flush"
	Merge  Task = "merge"
	Rollup Task = "rollup"
	Cycle  Task = "cycle"
)

// Result is what a task did.
type Result struct {
	Merged  compact.Merged    `json:"merged"`
	Removed retention.Removed `json:"removed"`
	Applied string            `json:"applied,omitempty" doc:"The new settings whose wait the cycle ended, if any"`
}

// Lake is what the tasks need of a lake, and what scheduling them does.
type Lake interface {
	compact.Lake
	retention.Lake
	rollup.Lake
	health.Lake
	MetadataReader

	Lease(job string) *lease.Lease
	FlushedUpTo(ctx context.Context, own time.Time) (time.Time, error)
	LastSwept(ctx context.Context) (time.Time, error)
	ShrinkCatalog(ctx context.Context, caller lake.Caller) error
}

// Writer is the write path, which maintenance gives way to, reports on, and stops at the free-disk floor.
type Writer interface {
	Flush(ctx context.Context) error
	FlushedUpTo() time.Time
	Pressed() bool
	Backlog() int64
	LogSize() int64
	Accepting() error
	SetGuard(guard writer.Guard)
}

// Runner is safe for concurrent use.
//
// Merges, retention and clean-up take turns in bounded steps, so a long cycle delays the frequent
// merge by one step, and all of them together use one processor. Rollups run beside them.
type Runner struct {
	Rollups *rollup.Store
	Health  *health.Monitor

	lake   Lake
	writer Writer
	// settings are as given. What they keep is read from resolved.
	settings Settings
	resolved resolved
	logger   *zap.Logger
	started  time.Time
	// lease is the right to change the lake. Every node keeps its own rollups.
	lease           *lease.Lease
	leaseKeeper     sync.Once
	leaseKeeperDone chan struct{}

	// stepTurn and rollupTurn are locks that a context can give up on. stepTurn is held for each step
	// that changes the lake, and guards compactor. rollupTurn is held for each pass of the rollups.
	stepTurn, rollupTurn *semaphore.Weighted
	compactor            compact.Compactor
	// unreadable is the compactor's count of damaged files, for readers that do not have the turn.
	unreadable atomic.Int64

	// ready is closed once requests may use the settings.
	ready chan struct{}
	// stopped ends at Close.
	stopped  context.Context
	stop     context.CancelFunc
	loops    sync.WaitGroup
	outcomes outcomes
}

// New prepares maintenance. Nothing runs until it is asked for, or until Start.
func New(l Lake, writer Writer, settings Settings, queries session.Options, logger *zap.Logger) *Runner {
	r := &Runner{
		Rollups:         rollup.New(l, session.Options{MemoryBytes: int64(memory.Rollups.Size()), SpillBytes: queries.SpillBytes, Threads: 1, Readers: queries.Readers + 1}),
		lake:            l,
		writer:          writer,
		settings:        settings,
		logger:          logger,
		started:         time.Now(),
		lease:           l.Lease("maintenance"),
		leaseKeeperDone: make(chan struct{}),
		ready:           make(chan struct{}),
		stepTurn:        semaphore.NewWeighted(1),
		rollupTurn:      semaphore.NewWeighted(1),
	}
	r.Health = &health.Monitor{Lake: l, Work: r.work, Retention: r.lakeRetention}
	r.compactor = compact.Compactor{Lake: l, Room: r.room, Pause: r.yieldToIngest}
	if settings.Chosen == nil {
		r.resolved.current.Store(&settings)
	}
	if !settings.AwaitsStart {
		close(r.ready)
	}
	r.stopped, r.stop = context.WithCancel(context.Background())
	return r
}

// Close interrupts what is running, and waits for it.
func (r *Runner) Close() error {
	r.stop()
	r.writer.SetGuard(nil)
	r.loops.Wait()
	r.leaseKeeper.Do(func() { close(r.leaseKeeperDone) }) // if it has not started, it never will
	<-r.leaseKeeperDone
	defer r.lease.Release()
	// Requests may hold these. Later ones find the context ended, and never wait for them.
	_ = r.stepTurn.Acquire(context.Background(), 1)
	_ = r.rollupTurn.Acquire(context.Background(), 1)
	return r.Rollups.Close()
}

// Run flushes, then does a task for all that had arrived, and returns when it is done.
func (r *Runner) Run(ctx context.Context, task Task) (result Result, err error) {
	ctx, cancel := r.untilClose(ctx)
	defer cancel()
	flushErr := r.writer.Flush(ctx)
	// On a full disk the flush fails, and the cycle is what makes room for it.
	if task == Flush || flushErr != nil && task != Cycle {
		return result, flushErr
	}
	switch task {
	case Merge:
		err = r.onRequest(ctx, func(ctx context.Context) error { return r.compact(ctx, compact.Merge, &result) })
	case Cycle:
		err = r.onRequest(ctx, func(ctx context.Context) error {
			result.Applied = r.endNotice(ctx) // whoever asks for a cycle means the settings
			return r.cycle(ctx, &result)
		})
	case Rollup:
		_, err = r.rollUp(ctx, rollup.Pass{Ahead: true})
	default:
		return result, errs.BadInput.Errorf("there is no task %q; the tasks are flush, merge, rollup and cycle", task)
	}
	r.record(ctx, task, err)
	if errors.Is(err, lease.ErrNotHeld) {
		err = errNotMaintainer
	}
	return result, err
}

// untilClose is a request's context, which Close ends too.
func (r *Runner) untilClose(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	forget := context.AfterFunc(r.stopped, cancel)
	return ctx, func() { forget(); cancel() }
}

func inTurn(ctx context.Context, turn *semaphore.Weighted, work func() error) error {
	if err := turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer turn.Release(1)
	return work()
}

// inSteps repeats a step until it has no more to do, and returns the last error.
func (r *Runner) inSteps(ctx context.Context, step func() (more bool, err error)) (failure error) {
	for more := true; more; {
		more = false
		r.yieldToIngest(ctx)
		err := inTurn(ctx, r.stepTurn, func() (err error) {
			more, err = step()
			return err
		})
		if err != nil {
			failure = err
		}
	}
	return failure
}

func (r *Runner) compact(ctx context.Context, task compact.Task, result *Result) error {
	arrivedBy := time.Now()
	first := true
	return r.inSteps(ctx, func() (bool, error) {
		if first && task == compact.Cycle {
			r.compactor.RetryUnreadable()
		}
		first = false
		r.compactor.Retention = r.inForce().Retention
		defer func() { r.unreadable.Store(int64(r.compactor.Unreadable())) }()
		return r.compactor.Step(ctx, task, arrivedBy, &result.Merged)
	})
}

func (r *Runner) retain(ctx context.Context, result *Result) error {
	change := r.inForce().change()
	tables, listErr := r.lake.AllParts(ctx, catalog.AllTime.To)
	if needsMergeToFit(tables, change.From.MaxBytes) {
		_ = r.compact(ctx, compact.Cycle, result) // whatever it fails at, the limit must hold
		tables, listErr = r.lake.AllParts(ctx, catalog.AllTime.To)
	}
	now := time.Now()
	due, _ := change.Plan(tables, now)
	if len(due) == 0 {
		return listErr
	}
	r.logRemovals(zap.InfoLevel, "Retention is about to remove rows.", due)
	defer func() {
		if removed := result.Removed; removed.RowsDropped > 0 {
			r.logger.Info("Retention removed rows.", zap.Int64("rows", removed.RowsDropped), zap.Int64("files", removed.FilesDropped))
		}
	}()
	return r.inSteps(ctx, func() (more bool, err error) {
		err = r.lake.Directory().WithReserve(func() error {
			more, err = change.Step(ctx, r.lake, now, &result.Removed)
			return err
		})
		return more, err
	})
}

func (r *Runner) cleanUp(ctx context.Context, result *Result) error {
	keepSince := time.Now().Add(-r.inForce().meanwhile().KeepSnapshots)
	if !r.lake.IsShared() && r.checkFloor() != nil { // a shared lake's snapshots take nothing of this disk
		keepSince = time.Now()
	}
	return inTurn(ctx, r.stepTurn, func() error {
		return r.lake.Directory().WithReserve(func() error {
			return retention.CleanUp(ctx, r.lake, keepSince, r.Rollups.Coverage().Cursor, &result.Removed)
		})
	})
}

// cycle goes on past a failure, since the later stages may be what cures it.
func (r *Runner) cycle(ctx context.Context, result *Result) error {
	defer func() {
		for _, path := range result.Removed.OrphansSetAside {
			r.logger.Warn("A file that the catalog does not know was moved to quarantine. "+
				"If the catalog is an old copy, move the file back and run `tarn repair rebuild-catalog`.", zap.String("path", path))
		}
	}()
	retainErr := r.retain(ctx, result)
	compactErr := r.compact(ctx, compact.Cycle, result)
	cleanUpErr := r.cleanUp(ctx, result)
	tidyErr := inTurn(ctx, r.stepTurn, func() error {
		sweepErr := retention.Sweep(ctx, r.lake, time.Now(), &result.Removed)
		sampleErr := r.Health.Sample(ctx, time.Now())
		shrinkErr := r.lake.ShrinkCatalog(ctx, "cleanup")
		return errors.Join(sweepErr, sampleErr, shrinkErr)
	})
	return errors.Join(retainErr, compactErr, cleanUpErr, tidyErr)
}

func (r *Runner) rollUp(ctx context.Context, pass rollup.Pass) (unfinished bool, err error) {
	err = inTurn(ctx, r.rollupTurn, func() error {
		flushed, err := r.lake.FlushedUpTo(ctx, r.writer.FlushedUpTo())
		if err != nil {
			return err
		}
		pass.Reach = flushed.Add(-r.settings.RollupLag)
		unfinished, err = r.Rollups.Update(ctx, pass)
		return err
	})
	return unfinished, err
}

// yieldToIngest waits while flushes are behind, but not for long: files that are never merged slow everything.
func (r *Runner) yieldToIngest(ctx context.Context) {
	const poll = 50 * time.Millisecond
	const longest = 2 * time.Second
	for range longest / poll {
		if !r.writer.Pressed() || !sleep(ctx, poll) {
			return
		}
	}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
