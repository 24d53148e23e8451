package writer

import (
	"context"
	"time"
)

// A retry is stored once, because a request with an identity is looked for in three places.
//
//  1. Among this writer's open requests, from their Write to their commit. A repeat waits until the first is durable.
//     If the first fails, the repeat takes its place.
//  2. In the history, which has a request before it stops being open. What is found there counts once the catalog has confirmed it.
//  3. By its flush: in the history again, and then, inside the transaction, in what other writers have committed since.
//
// The first two spare the work and the quota. The third decides, and it alone finds a request that another writer
// took at about the same time, or that lies in an earlier writer's log. Such a repeat is made durable like any request, and then dropped.

// catchUpTimeout bounds how long a sender waits to hear from the catalog whether its request is stored.
const catchUpTimeout = time.Second

// awaitFirst reports a repeat of one of this writer's open requests, once that is durable. Otherwise it makes the request
// an open one, and the caller must see that it is closed.
func (w *Writer) awaitFirst(ctx context.Context, r *request) (repeat bool, err error) {
	if !r.identified() {
		return false, nil
	}
	for {
		outcome := w.openOrFollow(r)
		if outcome == nil {
			return false, nil
		}
		select {
		case err := <-outcome:
			if err == nil {
				return true, nil
			}
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
}

// openOrFollow returns the channel that gets the outcome of an equal request, or nil if there is none.
func (w *Writer) openOrFollow(r *request) <-chan error {
	w.mu.Lock()
	defer w.mu.Unlock()
	first := w.open[r.identity]
	if first == nil {
		w.open[r.identity] = r
		return nil
	}
	outcome := make(chan error, 1)
	if first.done == nil {
		outcome <- nil
	} else {
		first.followers = append(first.followers, outcome)
	}
	return outcome
}

// isStored does not take the history's word for a repeat, since a failover or a quarantine may have lost the first.
// If the catalog cannot be asked, the request goes on as a new one, and its flush decides.
func (w *Writer) isStored(ctx context.Context, r *request) (bool, error) {
	found, err := w.history.has(r)
	return found && w.isInCatalog(ctx, r), err
}

// storedElsewhere asks the catalog about a request that is about to be refused.
// If it cannot, the refusal stands, which does no harm: the sender tries again.
func (w *Writer) storedElsewhere(ctx context.Context, r *request) bool {
	return r.identified() && w.lake.IsShared() && w.isInCatalog(ctx, r)
}

// isInCatalog is false if it cannot tell.
func (w *Writer) isInCatalog(ctx context.Context, r *request) bool {
	ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	known, _, _ := w.history.find(ctx, r)
	return len(known) > 0
}

func (w *Writer) close(r *request, failure error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closeLocked(r, failure)
}

// closeLocked ends a request: it settles the charges, and answers those who still wait. Every request that is
// open or charged comes here, whether or not its sender has left.
func (w *Writer) closeLocked(r *request, failure error) {
	if w.open[r.identity] == r {
		delete(w.open, r.identity)
	}
	if failure == nil && r.repeat {
		r.charges.SettleAsRepeat()
		w.metrics.repeats.Add(1, r.table.Name)
	} else {
		r.charges.Settle(failure == nil || r.done == nil)
	}
	r.charges = nil
	r.answerLocked(failure)
}
