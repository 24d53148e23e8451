package alert

import (
	"context"
	"sync"
	"time"

	"github.com/tarnhq/tarn/internal/base/panics"
)

// lanes keep rules from taking every reader, and slow rules from holding up the others. Each lane is a semaphore. A query
// that runs longer than slowAfter gives up its place in the fast lane at once, and its rule takes the slow lane until it is quick again.
type lanes struct {
	fast, slow chan struct{}
	slowAfter  time.Duration
	// tenantQueues has a second semaphore for each tenant and lane, which a rule takes first. It lets no more of a tenant's
	// rules queue for a lane than the lane has places, so a tenant with many rules cannot starve the others.
	tenantQueues *sync.Map
}

type tenantQueue struct {
	lane   chan struct{}
	tenant string
}

func newLanes() lanes {
	return lanes{fast: make(chan struct{}, 2), slow: make(chan struct{}, 1), slowAfter: 3 * time.Second, tenantQueues: &sync.Map{}}
}

// enter waits for a place in a lane. It is safe to call leave more than once.
func (l lanes) enter(ctx context.Context, lane chan struct{}, tenant string) (leave func(), err error) {
	found, _ := l.tenantQueues.LoadOrStore(tenantQueue{lane, tenant}, make(chan struct{}, cap(lane)))
	own := found.(chan struct{})
	select {
	case own <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case lane <- struct{}{}:
		return sync.OnceFunc(func() { <-lane; <-own }), nil
	case <-ctx.Done():
		<-own
		return nil, ctx.Err()
	}
}

func (w *ruleRunner) readInLane(ctx context.Context, at time.Time) (_ []reading, err error) {
	defer panics.Contain(&err, panics.ErrInternal) // a rule is stored, so it would end every later process too
	lane := w.lanes.fast
	if w.slow {
		lane = w.lanes.slow
	}
	leave, err := w.lanes.enter(ctx, lane, w.rule.tenant)
	if err != nil {
		return nil, err
	}
	defer leave()
	started := time.Now()
	if !w.slow {
		defer time.AfterFunc(w.lanes.slowAfter, leave).Stop()
	}
	defer func() { w.slow = time.Since(started) >= w.lanes.slowAfter }()
	ctx, cancel := context.WithTimeout(ctx, w.options.Timeout)
	defer cancel()
	return w.rule.source.read(ctx, w.data, w.rule, []time.Time{at})
}
