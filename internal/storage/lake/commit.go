package lake

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/tarnhq/tarn/internal/db/lease"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/table/schema"
)

const (
	// unknownOutcomeTimeout is how long a commit whose reply was lost waits for the catalog to come back and say.
	unknownOutcomeTimeout = time.Minute
	unknownOutcomePause   = 100 * time.Millisecond
)

// Commit makes a snapshot through the gate. See catalog.Catalog.Commit for commitID. If the reply is lost, it
// commits again until it knows; an error that still has catalog.ErrUnknownOutcome means that it never learned.
//
// change runs inside the gate, perhaps more than once. It must only call the Change's methods: files are read and written before.
func (l *Lake) Commit(ctx context.Context, caller Caller, commitID string, change func(*catalog.Change) error) (snapshot int64, err error) {
	// An attempt runs change only after it has seen that no earlier attempt was committed.
	var ranChange bool
	attempt := func() error {
		ranChange = false
		return l.gate.pass(ctx, caller, func() (err error) {
			snapshot, err = l.catalog.Commit(ctx, commitID, func(c *catalog.Change) error {
				ranChange = true
				return change(c)
			})
			return err
		})
	}
	err = attempt()
	deadline := time.Now().Add(unknownOutcomeTimeout)
	for errors.Is(err, catalog.ErrUnknownOutcome) && time.Now().Before(deadline) && ctx.Err() == nil {
		time.Sleep(unknownOutcomePause)
		retryErr := attempt()
		switch {
		case errors.Is(retryErr, catalog.ErrCommitted):
			return snapshot, nil // it was committed, so many snapshots ago that its id is forgotten
		case retryErr == nil, ranChange:
			err = retryErr // the earlier outcome is known now, and this attempt's is the one that counts
		case errors.Is(retryErr, lease.ErrNotHeld):
			return snapshot, err // no later attempt can look either
		}
	}
	return snapshot, err
}

// Update changes the catalog through the gate without making a snapshot. update is bound by the same rule as Commit's change.
func (l *Lake) Update(ctx context.Context, caller Caller, update func(*catalog.Tx) error) error {
	return l.gate.pass(ctx, caller, func() error { return l.catalog.Update(ctx, update) })
}

// ShrinkCatalog returns the catalog's free pages to the disk, in steps.
func (l *Lake) ShrinkCatalog(ctx context.Context, caller Caller) (err error) {
	for more := true; more && err == nil; {
		err = l.gate.pass(ctx, caller, func() (err error) {
			more, err = l.catalog.Shrink(ctx)
			return err
		})
	}
	return err
}

// EnsureTable finds a table, and creates its tenant if that is new.
func (l *Lake) EnsureTable(ctx context.Context, caller Caller, tenant string, table *schema.Table) (catalog.Table, error) {
	found, exists, err := l.catalog.Table(ctx, tenant, table)
	if exists || err != nil {
		return found, err
	}
	if _, err := l.Commit(ctx, caller, uuid.NewString(), func(c *catalog.Change) error { return c.CreateTenant(tenant) }); err != nil {
		return found, err
	}
	found, _, err = l.catalog.Table(ctx, tenant, table)
	return found, err
}
