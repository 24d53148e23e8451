package schedule

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/db/lease"
	"github.com/tarnhq/tarn/internal/maintenance/health"
	"github.com/tarnhq/tarn/internal/maintenance/retention"
)

// statusTimeout bounds the reads of what another node has left in the catalog.
const statusTimeout = 5 * time.Second

// outcomes is how each task last ended. mu guards both maps.
type outcomes struct {
	mu        sync.Mutex
	succeeded map[Task]time.Time
	failures  map[Task]string
}

// record logs when a task begins and ceases to fail, and not each time.
func (r *Runner) record(ctx context.Context, task Task, err error) {
	if ctx.Err() != nil {
		return
	}
	o := &r.outcomes
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.failures == nil {
		o.succeeded = map[Task]time.Time{}
		o.failures = map[Task]string{}
	}
	if errors.Is(err, lease.ErrNotHeld) {
		delete(o.failures, task)
		return
	}
	_, wasFailing := o.failures[task]
	if err == nil {
		o.succeeded[task] = time.Now().UTC()
		delete(o.failures, task)
		if wasFailing {
			r.logger.Info("A maintenance task works again.", zap.String("task", string(task)))
		}
		return
	}
	o.failures[task] = string(task) + ": " + err.Error()
	if !wasFailing {
		r.logger.Error("A maintenance task failed, and will be tried again.", zap.String("task", string(task)), zap.Error(err))
	}
}

func (r *Runner) work() health.Work {
	_, total, _ := r.lake.Directory().Space() // the status reports a failure
	coverage := r.Rollups.Coverage()
	ctx, cancel := context.WithTimeout(r.stopped, statusTimeout)
	defer cancel()
	settings, _ := r.lakeSettings(ctx) // the same
	w := health.Work{
		WALBytes:         r.writer.LogSize(),
		BufferBytes:      r.writer.Backlog(),
		MaxBytes:         settings.Retention.MaxBytes,
		MinFreeBytes:     r.settings.floor(total),
		RollupReach:      ifSet(coverage.Reach),
		RollupFrom:       ifSet(coverage.From),
		RollupLagSeconds: time.Since(r.started).Seconds(),
	}
	if w.RollupReach != nil {
		w.RollupLagSeconds = time.Since(coverage.Reach).Seconds()
	}
	if err := r.writer.Accepting(); err != nil {
		w.Refusing = err.Error()
	}
	own := r.ownOutcomes()
	all := r.maintainersOutcomes(ctx, own)
	w.LastMerge = all.LastMerge
	w.LastCycle = all.LastCycle
	w.UnreadableFiles = all.UnreadableFiles
	w.LastError = all.LastError
	if own.LastError != all.LastError {
		w.LastError = strings.TrimSpace(all.LastError + "\n" + own.LastError)
	}
	return w
}

func (r *Runner) lakeRetention(ctx context.Context) (retention.Policy, *time.Time, error) {
	settings, err := r.lakeSettings(ctx)
	return settings.Retention, settings.waitsUntil(), err
}

func (r *Runner) ownOutcomes() summary {
	o := &r.outcomes
	o.mu.Lock()
	defer o.mu.Unlock()
	return summary{
		LastMerge:       ifSet(o.succeeded[Merge]),
		LastCycle:       ifSet(o.succeeded[Cycle]),
		UnreadableFiles: r.unreadable.Load(),
		LastError:       strings.Join(slices.Sorted(maps.Values(o.failures)), "\n"),
	}
}

func ifSet(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}
