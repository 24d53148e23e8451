package lake

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tarnhq/tarn/internal/base/meter"
)

// Caller names who wants the write gate, in its metrics.
type Caller string

// Flush is the caller that goes first.
const Flush Caller = "flush"

// gate admits one catalog transaction at a time.
//
// Every change to the lake follows the same steps:
//
//  1. Outside the gate: encode, write and publish files. They are durable, and no snapshot names them.
//  2. Inside: one transaction checks the change's premises, adds the files, and makes one snapshot.
//  3. Outside: release what the snapshot made redundant, such as write-ahead log segments.
//
// A crash before step 2 ends leaves only orphans; one after it, only garbage. The gate is
// held for step 2 alone. Flushes wait ahead of everything else, so maintenance delays a
// flush by one transaction at most. SQLite's own lock would also serialise writers,
// but by polling, in no order, and with no record of who waited. Among the nodes that share a
// catalog, each has a gate of its own, and PostgreSQL admits one of their transactions at a time.
type gate struct {
	// mu guards the fields up to totals. It is never held during a transaction.
	mu   sync.Mutex
	held bool
	// flushes and other are the queues of those who wait. Closing a channel hands its owner the gate, which stays held.
	flushes, other []chan struct{}
	totals         map[Caller]GateTime

	waits, holds *meter.Timer
}

func newGate(registry *meter.Registry) *gate {
	buckets := meter.Buckets{First: 0.0001, Factor: 4, Count: 10}
	return &gate{
		totals: map[Caller]GateTime{},
		waits:  registry.Timer("tarn_gate_wait_seconds", "Time spent waiting for the write gate.", buckets, "caller"),
		holds:  registry.Timer("tarn_gate_hold_seconds", "Time spent holding the write gate.", buckets, "caller"),
	}
}

// pass runs work while holding the gate.
func (g *gate) pass(ctx context.Context, caller Caller, work func() error) error {
	asked := time.Now()
	if err := g.enter(ctx, caller); err != nil {
		return err
	}
	entered := time.Now()
	defer func() {
		g.leave()
		g.count(caller, entered.Sub(asked), time.Since(entered))
	}()
	return work()
}

// GateTime is one caller's use of the write gate since the start.
type GateTime struct {
	Caller             Caller  `json:"caller"`
	Passes             int64   `json:"passes"`
	WaitSeconds        float64 `json:"wait_seconds"`
	HoldSeconds        float64 `json:"hold_seconds"`
	LongestHoldSeconds float64 `json:"longest_hold_seconds"`
}

func (g *gate) count(caller Caller, waited, held time.Duration) {
	g.waits.Observe(waited, string(caller))
	g.holds.Observe(held, string(caller))
	g.mu.Lock()
	defer g.mu.Unlock()
	sum := g.totals[caller]
	sum.Caller = caller
	sum.Passes++
	sum.WaitSeconds += waited.Seconds()
	sum.HoldSeconds += held.Seconds()
	sum.LongestHoldSeconds = max(sum.LongestHoldSeconds, held.Seconds())
	g.totals[caller] = sum
}

// GateTimes lists the callers by name.
func (l *Lake) GateTimes() []GateTime {
	l.gate.mu.Lock()
	defer l.gate.mu.Unlock()
	return slices.SortedFunc(maps.Values(l.gate.totals), func(a, b GateTime) int { return cmp.Compare(a.Caller, b.Caller) })
}

func (g *gate) enter(ctx context.Context, caller Caller) error {
	g.mu.Lock()
	if !g.held {
		g.held = true
		g.mu.Unlock()
		return nil
	}
	turn := make(chan struct{})
	queue := &g.other
	if caller == Flush {
		queue = &g.flushes
	}
	*queue = append(*queue, turn)
	g.mu.Unlock()

	select {
	case <-turn:
		return nil
	case <-ctx.Done():
	}
	g.mu.Lock()
	at := slices.Index(*queue, turn)
	if at >= 0 {
		*queue = slices.Delete(*queue, at, at+1)
	}
	g.mu.Unlock()
	if at < 0 {
		g.leave() // the turn came just as the caller gave up
	}
	return ctx.Err()
}

func (g *gate) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, queue := range []*[]chan struct{}{&g.flushes, &g.other} {
		if len(*queue) > 0 {
			close((*queue)[0])
			*queue = (*queue)[1:]
			return
		}
	}
	g.held = false
}
