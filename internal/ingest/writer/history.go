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
// It may be behind the catalog, so only a commit can be sure that a request is new, and only find that one is stored.
// It is safe for concurrent use.
type history struct {
	lake   Lake
	logger *zap.Logger
	set    *identitySet

	// version rises once the set has gained requests that were not this writer's own live ones.
	// Until it does, a request that was new is still new.
	version atomic.Int64
	// own is the last pack that this process committed, which the set has already.
	own atomic.Pointer[packName]

	// turn is a lock that a caller can give up waiting for. It is held for a whole find, and guards the rest.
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

// find learns all that was committed before the call, and returns those of the requests that are among it, and the snapshot
// of the last pack. Callers that wait together share one reading.
func (h *history) find(ctx context.Context, requests ...*request) (known []*request, snapshot int64, err error) {
	called := time.Now()
	select {
	case h.turn <- struct{}{}:
		defer func() { <-h.turn }() // until then nobody can clear the set
	case <-ctx.Done():
		return nil, 0, ctx.Err()
	}
	if !h.caughtUp.After(called) {
		if err := h.catchUp(ctx); err != nil {
			return nil, 0, fmt.Errorf("reading the identities of recent requests: %w", err)
		}
	}
	for _, r := range requests {
		found, err := h.has(r)
		if err != nil {
			return nil, 0, err
		}
		if found {
			known = append(known, r)
		}
	}
	return known, h.last.snapshot, nil
}

// findAtAnyAge is find for requests that have waited so long that the set may have forgotten their repeats.
// It reads all the packs, among them those that the catalog has kept for an open log.
func (h *history) findAtAnyAge(ctx context.Context, requests ...*request) (known []*request, snapshot int64, err error) {
	if _, _, err := h.find(ctx); err != nil { // the commit that follows would hide the loss of this writer's last
		return nil, 0, err
	}
	stored := make(map[rows.Identity]bool, len(requests))
	for _, r := range requests {
		stored[r.identity] = false
	}
	err = h.lake.EachIdentityPack(ctx, 0, func(pack catalog.IdentityPack) {
		snapshot = pack.Snapshot
		for _, id := range pack.Identities {
			if _, isWanted := stored[id]; isWanted {
				stored[id] = true
			}
		}
	})
	if err != nil {
		return nil, 0, fmt.Errorf("reading the identities of earlier requests: %w", err)
	}
	for _, r := range requests {
		if stored[r.identity] {
			known = append(known, r)
		}
	}
	return known, snapshot, nil
}

func (h *history) catchUp(ctx context.Context) error {
	began := time.Now()
	continuous, err := h.readOn(ctx)
	if err == nil && !continuous {
		// Either the last pack was trimmed, and all before it are past the window too, or the catalog has lost
		// requests, in a failover or a quarantine. Those must be stored when they come again.
		h.startOver()
		_, err = h.readOn(ctx)
	}
	if err == nil {
		h.caughtUp = began
	}
	return err
}

func (h *history) startOver() {
	h.set.clear()
	h.last = packName{}
	h.own.Store(&packName{})
	h.caughtUp = time.Time{}
}

// readOn learns the packs after the last one. It reports whether the catalog still has that, and this process's own,
// and has revoked nothing.
func (h *history) readOn(ctx context.Context) (continuous bool, err error) {
	own := *h.own.Load()
	foundOwn := own.snapshot <= h.last.snapshot
	foundLast := h.last == packName{}
	revoked := false
	err = h.lake.EachIdentityPack(ctx, h.last.snapshot, func(pack catalog.IdentityPack) {
		name := packName{pack.Snapshot, pack.Writer}
		switch {
		case !foundLast:
			foundLast = name == h.last
			return
		case name == own:
			foundOwn = true
		case pack.Revokes():
			revoked = true
		case pack.Age <= catalog.RetryWindow:
			h.add(pack.Identities, time.Now().Add(-pack.Age))
			h.version.Add(1)
		}
		h.last = name
	})
	if err != nil && revoked { // the next reading would begin past the news
		h.startOver()
	}
	return foundLast && foundOwn && !revoked, err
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
