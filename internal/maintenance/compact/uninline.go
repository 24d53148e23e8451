package compact

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

// longestStall is how long Uninline may keep every other commit waiting for its files.
const longestStall = 2 * time.Second

var errNothingDone = errors.New("no rows were moved")

// Uninline makes a snapshot in which a table has no inlined rows. It writes its files inside the gate, or the
// next flush could always come first. So it is for the few rows that a Merge has just left.
// If the store is too slow it does nothing, and can be called again.
func (c *Compactor) Uninline(ctx context.Context, table catalog.Table) error {
	if c.unreadable == nil {
		c.forgetUnlessLive(nil)
	}
	var written []catalog.NewFile
	defer func() { c.Lake.Settle(written...) }() // the sweep takes those that no commit did
	_, err := c.Lake.Commit(ctx, lake.Caller(Merge), uuid.NewString(), func(change *catalog.Change) error {
		jobs, err := c.planUninlining(ctx, table)
		if err != nil {
			return err
		}
		brief, cancel := context.WithTimeout(ctx, longestStall)
		defer cancel()
		for _, j := range jobs {
			started := time.Now()
			output, err := c.merge(brief, j)
			if err != nil && brief.Err() != nil {
				return errNothingDone
			} else if err != nil {
				return err
			}
			written = append(written, output)
			if err := change.Merge(catalog.Merge{Inputs: j.inputs, Output: output, Task: string(Merge), Took: time.Since(started)}); err != nil {
				return err
			}
		}
		return nil
	})
	if errors.Is(err, errNothingDone) {
		return nil
	}
	return err
}

// planUninlining needs no pin, since nothing expires while it holds the gate.
func (c *Compactor) planUninlining(ctx context.Context, table catalog.Table) (jobs []job, err error) {
	parts := catalog.Parts{Table: table}
	_, newest, err := c.Lake.SnapshotRange(ctx)
	if err == nil {
		parts.Files, _, err = c.Lake.DataFiles(ctx, table, newest, catalog.AllTime)
	}
	if err == nil {
		parts.Slices, err = c.Lake.Slices(ctx, table, newest)
	}
	if err == nil && len(parts.Slices) == 0 {
		err = errNothingDone
	}
	for _, day := range parts.ByDay() {
		for _, inputs := range mergeable(catalog.Parts{Table: table, Slices: day.Slices}, c.Retention.For(table)) {
			jobs = append(jobs, job{inputs, day})
		}
	}
	return jobs, err
}
