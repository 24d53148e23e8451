package metrics

import (
	"context"
	"sync"
)

// budget is the memory that the running queries share.
type budget struct {
	mu   sync.Mutex
	free int
	// grown is signalled when memory is given back. At most one query waits for it: see Store.read.
	grown chan struct{}
}

func newBudget(bytes int) *budget { return &budget{free: bytes, grown: make(chan struct{}, 1)} }

func (b *budget) tryTake(bytes int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if bytes > b.free {
		return false
	}
	b.free -= bytes
	return true
}

func (b *budget) take(ctx context.Context, bytes int) error {
	for !b.tryTake(bytes) {
		select {
		case <-b.grown:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (b *budget) give(bytes int) {
	b.mu.Lock()
	b.free += bytes
	b.mu.Unlock()
	select {
	case b.grown <- struct{}{}:
	default:
	}
}

// heldAnswers is the memory of the answers that one request has yet to send.
type heldAnswers struct {
	releases []func()
}

type heldAnswersKey struct{}

// HoldAnswers is for a caller that sends whole answers to a client, who may be slow. The answers that it gets with
// the new context, one at a time, count against the running queries' memory until it calls release.
func HoldAnswers(ctx context.Context) (_ context.Context, release func()) {
	held := &heldAnswers{}
	return context.WithValue(ctx, heldAnswersKey{}, held), func() {
		for _, release := range held.releases {
			release()
		}
	}
}
