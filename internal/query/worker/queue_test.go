package worker

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// enqueue returns once the claim is in the queue.
func enqueue(t *testing.T, p *Pool, take func(context.Context, Claim) (*Worker, error)) <-chan *Worker {
	waiting := func() int {
		p.mu.Lock()
		defer p.mu.Unlock()
		return len(p.queue)
	}
	before := waiting()
	taken := make(chan *Worker, 1)
	go func() {
		w, err := take(t.Context(), Claim{Tenant: "main"})
		assert.NoError(t, err)
		taken <- w
	}()
	require.Eventually(t, func() bool { return waiting() > before }, time.Minute, time.Millisecond)
	return taken
}

func TestNothingPassesALargerClaim(t *testing.T) {
	t.Parallel()
	p := newPool(t, 2, time.Hour)
	p.lendAfter = time.Hour
	running := acquire(t, p, "main")
	larger := enqueue(t, p, p.AcquireLarger)
	later := enqueue(t, p, p.Acquire)
	running.Release()
	whole := <-larger
	require.Equal(t, p.options.MemoryBytes, whole.process.memoryBytes)
	require.Empty(t, later)
	whole.Release()
	require.NotNil(t, <-later)
}

func TestALargerClaimHoldsNobodyUpForLong(t *testing.T) {
	t.Parallel()
	p := newPool(t, 2, time.Hour)
	p.lendAfter = time.Millisecond
	running := acquire(t, p, "main")
	larger := enqueue(t, p, p.AcquireLarger)
	borrower := acquire(t, p, "main")
	require.True(t, running.process.isAlive())

	running.Release()
	whole := <-larger
	require.ErrorIs(t, borrower.BeginStreaming(), ErrDisplaced)

	_, err := p.Acquire(soonDue{t.Context()}, Claim{Tenant: "main"})
	require.NoError(t, err)
	require.ErrorIs(t, whole.BeginStreaming(), ErrDisplaced)
}

func TestAnUrgentLargerClaimDisplacesAll(t *testing.T) {
	t.Parallel()
	p := newPool(t, 2, time.Hour)
	others := []*Worker{acquire(t, p, "main"), acquire(t, p, "main")}
	whole, err := p.AcquireLarger(soonDue{t.Context()}, Claim{Tenant: "main", Urgent: true})
	require.NoError(t, err)
	require.Equal(t, p.options.MemoryBytes, whole.process.memoryBytes)
	for _, w := range others {
		require.ErrorIs(t, w.BeginStreaming(), ErrDisplaced)
	}
}

func TestAStreamingWorkerIsDisplacedLast(t *testing.T) {
	t.Parallel()
	p := newPool(t, 2, time.Hour)
	older := acquire(t, p, "main")
	streaming := acquire(t, p, "main")
	require.NoError(t, streaming.BeginStreaming())
	rule := &waiter{Claim: Claim{Urgent: true}, parts: 1}
	survivors := func(isLate bool) []bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.displaceLocked(rule, isLate)
		return []bool{older.process.isAlive(), streaming.process.isAlive()}
	}
	require.Equal(t, []bool{false, true}, survivors(true))
	require.Equal(t, []bool{false, true}, survivors(false))
	require.Equal(t, []bool{false, false}, survivors(true))
}
