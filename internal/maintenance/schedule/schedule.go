package schedule

import (
	"context"
	"errors"
	"time"

	"github.com/tarnhq/tarn/internal/base/cores"
	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/db/lease"
	"github.com/tarnhq/tarn/internal/maintenance/compact"
	"github.com/tarnhq/tarn/internal/query/rollup"
)

const (
	// overdueCycle lets a start settle before a cycle that came due while Tarn was stopped.
	overdueCycle = time.Minute
	// cleanUpInterval is the longest that replaced files outstay their snapshots.
	cleanUpInterval = time.Minute
	sampleInterval  = 10 * time.Minute
	watchInterval   = time.Second

	// The rollups replace whole minutes, so under heavy load a pass every few seconds would read the newest
	// many times over. They rest this many times as long as a pass took, but at most maxRollupRest.
	rollupRest    = 10
	maxRollupRest = time.Minute
	// rollupBudget keeps the newest minutes current during a rebuild.
	rollupBudget = 3 * time.Second
)

// The work that is only ever scheduled.
const (
	cleanUp Task = "cleanup"
	sample  Task = "health"
	watch   Task = "space"
)

// GuardDisk has ingest respect the free-disk floor, until Close.
func (r *Runner) GuardDisk() { r.writer.SetGuard(r.checkFloor) }

// Start stores the settings, and runs the tasks on their schedules until Close. It is called once.
func (r *Runner) Start() {
	s := r.settings
	if s.AwaitsStart {
		defer close(r.ready)
	}
	r.loops.Go(r.keepRollingUp)
	if s.RollupsOnly {
		return
	}
	_ = r.lease.Renew(r.stopped) // so that the first tasks find it held
	// Before any request can read them. After a failure, the next task tries again.
	_ = r.asMaintainer(r.stopped, r.storeSettings)
	r.keepLease()
	r.every(Merge, s.MergeInterval, s.MergeInterval, func(ctx context.Context) error {
		return errors.Join(r.compact(ctx, compact.Merge, &Result{}), r.uninlineForOthers(ctx))
	})
	r.every(Cycle, r.untilFirstCycle(), s.CycleInterval, func(ctx context.Context) error { return r.cycle(ctx, &Result{}) })
	kept, _ := r.lakeSettings(r.stopped) // after a failure, clean-up has its usual pace
	if s.Chosen != nil {
		kept.Kept = s.Chosen.apply(kept.Kept)
	}
	interval := min(cleanUpInterval, max(kept.KeepSnapshots, time.Second))
	r.every(cleanUp, interval, interval, func(ctx context.Context) error { return r.cleanUp(ctx, &Result{}) })
	relievePressure := r.relievePressure()
	r.every(watch, 0, watchInterval, func(ctx context.Context) error { return errors.Join(r.applyAfterNotice(ctx), relievePressure(ctx)) })
	r.every(sample, 0, sampleInterval, func(ctx context.Context) error {
		return errors.Join(r.storeSettings(ctx), r.Health.Sample(ctx, time.Now()))
	})
}

func (r *Runner) isReady() bool {
	select {
	case <-r.ready:
		return true
	default:
		return false
	}
}

func (r *Runner) awaitReady(ctx context.Context) error {
	select {
	case <-r.ready:
		return nil
	case <-r.stopped.Done():
		return errs.TryAgain.Errorf("maintenance has stopped")
	case <-ctx.Done():
		return ctx.Err()
	}
}

// untilFirstCycle counts from the last one, or a Tarn that restarts often would never have one.
func (r *Runner) untilFirstCycle() time.Duration {
	last, _ := r.lake.LastSwept(r.stopped) // if that is unknown, it is overdue
	return min(r.settings.CycleInterval, max(overdueCycle, time.Until(last.Add(r.settings.CycleInterval))))
}

// every runs work under the lease, after first and then after each interval, until Close.
func (r *Runner) every(task Task, first, interval time.Duration, work func(context.Context) error) {
	r.loops.Go(func() {
		if task == Merge || task == Cycle {
			cores.GiveWay()
		}
		for wait := first; sleep(r.stopped, wait); {
			err := r.asMaintainer(r.stopped, work)
			r.record(r.stopped, task, err)
			if errors.Is(err, lease.ErrNotHeld) {
				wait = min(interval, overdueCycle) // a node that takes over catches up soon
			} else {
				wait = interval
			}
			if task == Merge {
				r.shareOutcomes()
			}
		}
	})
}

func (r *Runner) keepRollingUp() {
	cores.GiveWay()
	for wait := time.Duration(0); sleep(r.stopped, wait); {
		wait = r.settings.RollupInterval
		if r.room() <= 0 {
			continue // they must not take the room that retention needs
		}
		started := time.Now()
		unfinished, err := r.rollUp(r.stopped, rollup.Pass{Budget: rollupBudget})
		r.record(r.stopped, Rollup, err)
		took := time.Since(started)
		wait = max(r.settings.RollupInterval, min(rollupRest*took, maxRollupRest))
		if unfinished {
			wait = min(r.settings.RollupInterval, took/2)
		}
	}
}
