package worker

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// waiter is a claim in the pool's queue, where urgent ones come first and the rest in the order of arrival.
//
// One that needs the whole pool stops the queue until the running queries have ended. Two rules keep that from holding
// everyone up. If it waits long, it lends the free parts, and takes them back as soon as it could start.
// And once it runs, any query that has waited long may displace it.
type waiter struct {
	Claim
	parts int
	// lends says that those behind it may use the free parts meanwhile.
	lends bool
	// lender is the waiter whose part this one was given, if any.
	lender *waiter
}

// awaitTurnLocked returns when the claim may take its parts. At each third of the time to its deadline, it displaces whom it may.
func (p *Pool) awaitTurnLocked(ctx context.Context, claim *waiter) error {
	place := len(p.queue)
	for claim.Urgent && place > 0 && !p.queue[place-1].Urgent {
		place--
	}
	p.queue = slices.Insert(p.queue, place, claim)
	defer func() {
		p.queue = slices.DeleteFunc(p.queue, func(other *waiter) bool { return other == claim })
		p.signalLocked()
	}()
	var overdue <-chan time.Time
	if deadline, found := ctx.Deadline(); found {
		overdue = time.Tick(time.Until(deadline) / 3)
	}
	alarms := 0
	for !p.closed && !p.mayStartLocked(claim) {
		if err := ctx.Err(); err != nil {
			return fmt.Errorf("waiting behind %d other queries: %w", len(p.busy), err)
		}
		p.recallLocked(claim)
		if p.awaitChangeLocked(ctx, overdue) {
			alarms++
			p.displaceLocked(claim, alarms > 1)
		}
	}
	if p.queue[0] != claim {
		claim.lender = p.queue[0]
	}
	return nil
}

func (p *Pool) mayStartLocked(claim *waiter) bool {
	if p.freeLocked() < claim.parts {
		return false
	}
	first := p.queue[0]
	if first == claim {
		return true
	}
	nextSmall := slices.IndexFunc(p.queue, func(other *waiter) bool { return other.parts == 1 })
	return first.lends && nextSmall == slices.Index(p.queue, claim) && p.isHeldUpLocked(first)
}

// isHeldUpLocked reports that a query runs on a part that the claim has not lent.
func (p *Pool) isHeldUpLocked(claim *waiter) bool {
	return slices.ContainsFunc(p.busy, func(w *Worker) bool { return w.lender != claim && w.process.isAlive() })
}

// recallLocked takes back what the claim has lent, if it waits for nothing else.
func (p *Pool) recallLocked(claim *waiter) {
	if p.isHeldUpLocked(claim) {
		return
	}
	for _, w := range p.busy {
		if !w.streaming {
			w.process.kill(ErrDisplaced)
		}
	}
}

// awaitChangeLocked gives up the lock while it waits.
func (p *Pool) awaitChangeLocked(ctx context.Context, alarm <-chan time.Time) (alarmed bool) {
	changed := p.changed
	p.mu.Unlock()
	defer p.mu.Lock()
	select {
	case <-alarm:
		return true
	case <-changed:
	case <-ctx.Done():
	}
	return false
}

func (p *Pool) signalLocked() {
	close(p.changed)
	p.changed = make(chan struct{})
}

// displaceLocked stops a query for each part that the claim needs, beginning with those that have least to lose:
// the newest that is not urgent, then the oldest urgent one, which may be stuck, and last one that cannot start again.
func (p *Pool) displaceLocked(claim *waiter, isLate bool) {
	var ordinary, urgent, streaming []*Worker
	for _, w := range p.busy {
		hogsThePool := claim.parts == 1 && w.parts > 1 && !w.urgent
		switch {
		case !w.process.isAlive(), !claim.Urgent && !hogsThePool:
		case w.streaming:
			streaming = append(streaming, w)
		case w.urgent:
			urgent = append(urgent, w)
		default:
			ordinary = append(ordinary, w)
		}
	}
	slices.Reverse(ordinary)
	victims := ordinary
	if isLate {
		victims = slices.Concat(ordinary, urgent, streaming)
	}
	for _, w := range victims[:min(len(victims), claim.parts)] {
		w.process.kill(ErrDisplaced)
	}
}
