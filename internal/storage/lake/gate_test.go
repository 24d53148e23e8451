package lake

import (
	"context"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/meter"
	"github.com/tarnhq/tarn/internal/testkit/metertest"
)

func (g *gate) awaitWaiting(n int) {
	for waiting := -1; waiting != n; runtime.Gosched() {
		g.mu.Lock()
		waiting = len(g.flushes) + len(g.other)
		g.mu.Unlock()
	}
}

func TestFlushesGoFirstAndOthersInOrder(t *testing.T) {
	registry := meter.NewRegistry(nil)
	g := newGate(registry)
	var order []Caller
	var callers sync.WaitGroup
	require.NoError(t, g.pass(t.Context(), "holder", func() error {
		for i, caller := range []Caller{"merge", "retention", Flush} {
			callers.Go(func() {
				_ = g.pass(t.Context(), caller, func() error { order = append(order, caller); return nil })
			})
			g.awaitWaiting(i + 1)
		}
		return nil
	}))
	callers.Wait()
	require.Equal(t, []Caller{Flush, "merge", "retention"}, order)
	require.Len(t, metertest.Lines(registry, "tarn_gate_wait_seconds_count"), 4, "a series for each caller")
}

func TestCallersThatGiveUpLeaveTheGateUsable(t *testing.T) {
	g := newGate(nil)
	for range 200 {
		ctx, cancel := context.WithCancel(t.Context())
		var waiter sync.WaitGroup
		require.NoError(t, g.pass(t.Context(), Flush, func() error {
			waiter.Go(func() { _ = g.pass(ctx, "merge", func() error { return nil }) })
			g.awaitWaiting(1)
			go cancel() // it races with the hand-over
			return nil
		}))
		waiter.Wait()
		require.False(t, g.held)
	}
}
