package schedule

import (
	"context"
	"encoding/json"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/db/lease"
)

const outcomesKey = "maintenance_outcomes"

var errNotMaintainer = errs.Conflict.Errorf("another node maintains this lake; ask the one that the catalog's tarn_lease table names")

// summary is how maintenance is going, which nodes that do none report too.
type summary struct {
	LastMerge       *time.Time `json:"last_merge"`
	LastCycle       *time.Time `json:"last_cycle"`
	UnreadableFiles int64      `json:"unreadable_files"`
	LastError       string     `json:"last_error"`
}

// keepLease renews the lease in the background, or competes for it, from its first call until Close.
func (r *Runner) keepLease() {
	r.leaseKeeper.Do(func() {
		go func() {
			defer close(r.leaseKeeperDone)
			r.lease.Keep(r.stopped)
		}()
	})
}

// onRequest takes the lease if it is free, and keeps it while work runs.
func (r *Runner) onRequest(ctx context.Context, work func(context.Context) error) error {
	if r.settings.RollupsOnly {
		return lease.ErrNotHeld
	}
	if err := r.awaitReady(ctx); err != nil {
		return err
	}
	if err := r.lease.Renew(ctx); err != nil {
		return err
	}
	r.keepLease()
	return r.asMaintainer(ctx, work)
}

// shareOutcomes leaves the maintainer's summary in the catalog, for the other nodes to report.
func (r *Runner) shareOutcomes() {
	if !r.lake.IsShared() {
		return
	}
	text, _ := json.Marshal(r.ownOutcomes()) // it has only times, a number and text
	// If this fails, the others see maintenance as stalled, which it is.
	_ = r.lease.Do(r.stopped, func(ctx context.Context) error {
		return setMetadata(ctx, r.lake, "health", outcomesKey, string(text))
	})
}

func (r *Runner) maintainersOutcomes(ctx context.Context, own summary) (theirs summary) {
	if r.lease.IsHeld() {
		return own
	}
	text, _ := r.lake.Metadata(ctx, outcomesKey) // the status reports a failure
	_ = json.Unmarshal([]byte(text), &theirs)    // there is none before the first merge
	return theirs
}
