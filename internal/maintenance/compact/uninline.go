package compact

import (
	"context"
	"errors"
	"time"

	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

// maxUninlineRounds is far more than the flushes that can be under way when inlining is paused.
const maxUninlineRounds = 16

// Uninline makes a snapshot in which a table has no inlined rows. It is for the few that a Merge has just left.
//
// Its merges are like any other: they read and encode outside the gate, and their transaction checks that the inputs
// are still live. Under steady ingest the next flush would then always have inlined more, so the table's inlining is
// paused meanwhile. Only flushes that were encoded before the pause can add slices, and a further round takes those.
// If they never end, it gives up without an error, and can be called again.
func (c *Compactor) Uninline(ctx context.Context, table catalog.Table) (err error) {
	if err := c.Lake.PauseInlining(ctx, lake.Caller(Merge), table); err != nil {
		return err
	}
	defer func() {
		// Should this fail, the next Step does it.
		resuming, cancel := context.WithTimeout(context.WithoutCancel(ctx), catalog.ReadTimeout)
		defer cancel()
		err = errors.Join(err, c.Lake.ResumeInlining(resuming, lake.Caller(Merge)))
	}()
	for range maxUninlineRounds {
		done, err := c.uninlineNewest(ctx, table)
		if done || err != nil && !errors.Is(err, catalog.ErrNotLive) {
			return err
		}
	}
	return nil
}

// uninlineNewest moves the slices of the newest snapshot to files. It reports done if there were none.
func (c *Compactor) uninlineNewest(ctx context.Context, table catalog.Table) (done bool, err error) {
	snapshot, err := c.Lake.Pin(ctx, lake.Newest)
	if err != nil {
		return false, err
	}
	defer snapshot.Release()
	parts := catalog.Parts{Table: table}
	parts.Slices, err = snapshot.Slices(ctx, table)
	if err != nil {
		return false, err
	}
	if len(parts.Slices) == 0 {
		return true, nil
	}
	parts.Files, _, err = snapshot.Files(ctx, table, catalog.AllTime)
	if err != nil {
		return false, err
	}

	var merges []catalog.Merge
	for _, day := range parts.ByDay() {
		for _, inputs := range mergeable(catalog.Parts{Table: table, Slices: day.Slices}, c.Retention.For(table)) {
			started := time.Now()
			output, err := c.merge(ctx, job{inputs: inputs, day: day})
			if err != nil {
				c.discard(ctx, merges)
				return false, err
			}
			merges = append(merges, catalog.Merge{Inputs: inputs, Output: output, Task: string(Merge), Took: time.Since(started)})
		}
	}
	return false, c.commit(ctx, Merge, merges)
}
