package alert

import (
	"context"
	"sync"
	"time"

	"github.com/tarnhq/tarn/internal/base/panics"
)

// lanes keep rules from taking every reader, and slow rules from holding up the others. A rule that outstays
// slowAfter gives up its place in the fast lane at once, and takes the slow lane until it is quick again.
type lanes struct {
	fast, slow chan struct{}
	slowAfter  time.Duration
	// entrances, by entrance, let no more of a tenant's rules queue for a lane than it has places. So the tenants take turns.
	entrances *sync.Map
}

type entrance struct {
	lane   chan struct{}
	tenant string
}

func newLanes() lanes {
	return lanes{fast: make(chan struct{}, 2), slow: make(chan struct{}, 1), slowAfter: 3 * time.Second, entrances: &sync.Map{}}
}

func (l lanes) enter(ctx context.Context, lane chan struct{}, tenant string) (leave func(), err error) {
	found, _ := l.entrances.LoadOrStore(entrance{lane, tenant}, make(chan struct{}, cap(lane)))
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

func (w *watcher) readInLane(ctx context.Context, at time.Time) (_ []reading, err error) {
	defer panics.Contain(&err, panics.ErrInternal) // a rule is stored, so it would end every later process too
	lane := w.lanes.fast
	if w.slow {
		lane = w.lanes.slow
	}
	leave, err := w.lanes.enter(ctx, lane, w.plan.tenant)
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
	return w.plan.source.read(ctx, w.data, w.plan, []time.Time{at})
}
