package writer

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/wal"
)

const (
	// flushRetry is the pause after a failed flush.
	flushRetry = time.Second
	// idleTidy is how often an idle writer removes what is left of its log.
	idleTidy = time.Minute
	// trimEvery is how many flushes share one trim of the catalog's identities, which removes far more packs than they add.
	trimEvery = 16
)

// flusher is the state of stage 3.
type flusher struct {
	running sync.Mutex
	// Guarded by running.
	failed    *flush // acknowledged requests whose flush must be tried again
	committed uint64 // this writer's last committed sequence
	leftovers []*wal.Leftover
	doubt     *doubt
	// cuts counts the flushes that were begun.
	cuts int
	// logRenewed is when the catalog last heard that this writer has a log.
	logRenewed time.Time

	// Guarded by the Writer's mu.
	lastStart time.Time
	retryAt   time.Time // zero unless failed is set
	hurry     bool
	oldest    time.Time // the arrival of the first request of the flush that is running or has failed
}

func (w *Writer) runFlusher() {
	defer close(w.flusherDone)
	for {
		wait, stopping := w.untilFlush()
		if stopping {
			return
		}
		if wait > 0 {
			select {
			case <-w.wakeFlusher:
				continue
			case <-time.After(wait):
			}
		}
		_ = w.Flush(context.Background()) // it logs its failure
	}
}

func (w *Writer) untilFlush() (wait time.Duration, stopping bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case !w.flusher.retryAt.IsZero():
		wait = time.Until(w.flusher.retryAt)
	case len(w.pending) == 0:
		wait = idleTidy
	case w.flusher.hurry || w.pendingIsLargeLocked():
	case w.settings.Ack == AckCommit:
		// Senders are waiting, so the interval only spaces the commits.
		wait = time.Until(w.flusher.lastStart.Add(w.settings.FlushInterval))
	default:
		wait = time.Until(w.pending[0].accepted.Add(w.settings.FlushInterval))
	}
	return wait, w.stopping
}

// pendingIsLargeLocked starts a flush while most of the buffer is still free for what arrives during it.
func (w *Writer) pendingIsLargeLocked() bool {
	return w.pendingRows >= w.settings.FlushRows || w.pendingBytes >= w.settings.MaxBufferBytes/4
}

// Flush commits every request that was acknowledged, or awaited its commit, before the call.
func (w *Writer) Flush(ctx context.Context) error {
	w.flusher.running.Lock()
	defer w.flusher.running.Unlock()
	// Once begun, a flush is everyone's, so one caller's leaving must not end it.
	ctx = context.WithoutCancel(ctx)
	w.renewLog(ctx)
	if w.flusher.failed != nil {
		if err := w.run(ctx, w.flusher.failed); err != nil {
			return err
		}
	}
	// The logs of earlier writers come first, each in a snapshot of its own.
	for f := w.cut(); f != nil; f = w.cut() {
		if err := w.run(ctx, f); err != nil {
			return err
		}
		if !f.replay {
			break
		}
	}
	w.tidy(ctx)
	return nil
}

// cut takes the oldest writer's pending requests.
func (w *Writer) cut() *flush {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.flusher.hurry = false
	if len(w.pending) == 0 {
		return nil
	}
	n := slices.IndexFunc(w.pending, func(r *request) bool { return r.writer != w.pending[0].writer })
	if n < 0 {
		n = len(w.pending)
	}
	taken := w.pending[:n]
	w.pending = slices.Clone(w.pending[n:])
	for _, r := range taken {
		w.pendingRows -= r.rows
		w.pendingBytes -= r.size()
	}
	w.flusher.lastStart = time.Now()
	w.flusher.oldest = time.UnixMicro(taken[0].arrival())
	f := newFlush(taken, w.settings.InlineRows)
	f.replay = f.covers.Writer != w.id
	f.trim = w.flusher.cuts%trimEvery == 0
	w.flusher.cuts++
	return f
}

func (w *Writer) run(ctx context.Context, f *flush) error {
	started := time.Now()
	err := w.settleDoubt(ctx)
	if err == nil {
		err = f.attempt(ctx, w.lake, w.history)
	}
	w.flusher.failed = nil
	if err != nil && f.acknowledged() {
		w.flusher.failed = f
	} else {
		if errors.Is(err, catalog.ErrUnknownOutcome) {
			w.flusher.doubt = takeDoubt(f)
		}
		w.release(f.requests, err)
		for _, p := range f.encoded {
			w.lake.Settle(p.files...)
		}
	}
	if err == nil && !f.replay {
		w.flusher.committed = f.covers.Last
		for _, r := range f.requests {
			r.recycle()
		}
	}
	w.recordOutcome(err, time.Since(started))
	return err
}

func (w *Writer) recordOutcome(failure error, took time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case failure != nil && w.flushFailure == nil:
		w.logger.Error("A flush failed. Nothing acknowledged is lost, and flushes are retried.", zap.Error(failure))
	case failure == nil && w.flushFailure != nil:
		w.logger.Info("Flushes work again.")
	}
	w.flushFailure = failure
	w.flusher.retryAt = time.Time{}
	if w.flusher.failed == nil {
		w.flusher.oldest = time.Time{}
	}
	if failure == nil {
		w.metrics.flushes.Observe(took)
		return
	}
	w.metrics.flushFailures.Add(1)
	if w.flusher.failed != nil {
		w.flusher.retryAt = time.Now().Add(flushRetry)
		signal(w.wakeFlusher)
		w.refuseWaitingLocked(failure)
	}
}

// refuseWaitingLocked answers the senders that would wait for a commit behind a failed replay.
func (w *Writer) refuseWaitingLocked(failure error) {
	w.pending = slices.DeleteFunc(w.pending, func(r *request) bool {
		if r.done == nil {
			return false
		}
		w.pendingRows -= r.rows
		w.pendingBytes -= r.size()
		w.buffered -= r.size()
		w.closeLocked(r, w.refuseLocked(failure))
		return true
	})
}

// tidy removes log segments that snapshots have made redundant, and old identities. What fails is tried at the next flush.
func (w *Writer) tidy(ctx context.Context) {
	w.history.forgetOld()
	_ = w.settleDoubt(ctx)
	err := w.log.Trim(w.flusher.committed)
	for err == nil && len(w.flusher.leftovers) > 0 {
		if err = w.retire(ctx, w.flusher.leftovers[0]); err == nil {
			w.flusher.leftovers = w.flusher.leftovers[1:]
		}
	}
	if err != nil {
		w.logger.Warn("Could not remove a committed part of the write-ahead log.", zap.Error(err))
	}
}
