package writer

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/base/memory"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// history is this process's copy of the identities in the catalog: the requests that any writer has committed lately.
// It may be behind the catalog, so only a commit can be sure that a request is new. It is safe for concurrent use.
type history struct {
	lake   Lake
	logger *zap.Logger
	set    *identitySet

	// version rises once the set has gained requests that were not this writer's own live ones.
	// Until it does, a request that was new is still new.
	version atomic.Int64
	// own is the last pack that this process committed, which the set has already.
	own atomic.Pointer[packName]

	// turn is a lock that a caller can give up waiting for. It is held for a whole catchUp, and guards the rest.
	turn chan struct{}
	// last is the last pack that was read.
	last packName
	// caughtUp is when the last reading began that went to the end.
	caughtUp time.Time
}

// packName tells a pack from any that a catalog which has gone back holds in its place. The zero value is none.
type packName struct {
	snapshot int64
	writer   string
}

func newHistory(l Lake, logger *zap.Logger) *history {
	set := newIdentitySet(l.Directory().Staging(), int(memory.Buffer.Size()/4))
	h := &history{lake: l, logger: logger, set: set, turn: make(chan struct{}, 1)}
	h.own.Store(&packName{})
	h.version.Store(1) // zero is that of a request that was never looked up
	return h
}

// catchUp learns all that was committed before the call, and returns the snapshot of the last pack. Callers that wait together share one reading.
func (h *history) catchUp(ctx context.Context) (snapshot int64, err error) {
	called := time.Now()
	select {
	case h.turn <- struct{}{}:
		defer func() { <-h.turn }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	if h.caughtUp.After(called) {
		return h.last.snapshot, nil
	}
	began := time.Now()
	continuous, err := h.readOn(ctx)
	if err == nil && !continuous {
		// Either the last pack was trimmed, and all before it are past the window too, or the catalog has gone back,
		// as after a failover. Requests that it has lost must be stored when they come again.
		h.set.clear()
		h.last = packName{}
		h.own.Store(&packName{})
		_, err = h.readOn(ctx)
	}
	if err != nil {
		return 0, fmt.Errorf("reading the identities of recent requests: %w", err)
	}
	h.caughtUp = began
	return h.last.snapshot, nil
}

// readOn learns the packs after the last one. It reports whether the catalog still has that, and this process's own.
func (h *history) readOn(ctx context.Context) (continuous bool, err error) {
	own := *h.own.Load()
	foundOwn := own.snapshot <= h.last.snapshot
	foundLast := h.last == packName{}
	err = h.lake.EachIdentityPack(ctx, h.last.snapshot, func(pack catalog.IdentityPack) {
		name := packName{pack.Snapshot, pack.Writer}
		switch {
		case !foundLast:
			foundLast = name == h.last
			return
		case name == own:
			foundOwn = true
		default:
			h.add(pack.Identities, time.Now().Add(-pack.Age))
			h.version.Add(1)
		}
		h.last = name
	})
	return foundLast && foundOwn, err
}

// addOwn takes what this process has just committed. The name comes first, so that a catchUp that clears the set clears that too.
func (h *history) addOwn(name packName, identities []rows.Identity, replayed bool) {
	if len(identities) == 0 {
		return
	}
	h.own.Store(&name)
	h.add(identities, time.Now())
	if replayed {
		h.version.Add(1)
	}
}

func (h *history) add(identities []rows.Identity, committed time.Time) {
	if err := h.set.add(identities, committed); err != nil {
		h.logger.Warn("Could not move the identities of recent requests to disk, so they stay in memory.", zap.Error(err))
	}
}

// has reports that a request is known to be committed. It looks again only if the answer can have changed.
func (h *history) has(r *request) (bool, error) {
	version := h.version.Load()
	if !r.identified() || r.newAsOf == version {
		return false, nil
	}
	found, err := h.set.has(r.identity)
	if !found && err == nil {
		r.newAsOf = version
	}
	return found, err
}

// forgetOld drops what is past the window.
func (h *history) forgetOld() { h.set.forget(time.Now().Add(-catalog.RetryWindow)) }
