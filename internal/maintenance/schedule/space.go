package schedule

import (
	"context"
	"errors"
	"math"

	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
)

// checkFloor says why nothing more may be stored. A disk that cannot be asked is left to fail by itself.
func (r *Runner) checkFloor() error {
	free, total, err := r.lake.Directory().Space()
	floor := r.settings.floor(total)
	if err == nil && free < floor {
		return errs.TryAgain.Errorf("the disk has less than the %s free that retention.min_free_bytes asks for; "+
			"free some space, or lower retention's max_age or max_bytes", bytesize.Size(floor))
	}
	return nil
}

// room lets a merge use half of the floor, so that a disk near it can still be compacted.
func (r *Runner) room() int64 {
	free, total, err := r.lake.Directory().Space()
	if err != nil {
		return math.MaxInt64
	}
	return free - r.settings.floor(total)/2
}

// relievePressure returns work that applies retention at once when the disk is at its floor or the lake
// is over max_bytes. Under load, the next cycle would be gigabytes too late.
func (r *Runner) relievePressure() func(context.Context) error {
	var measured int64 // the snapshot at which the lake was last within max_bytes
	return func(ctx context.Context) error {
		reserveErr := r.lake.Directory().FillReserve()
		if r.checkFloor() != nil {
			var result Result
			return errors.Join(r.retain(ctx, &result), r.cleanUp(ctx, &result))
		}
		_, newest, err := r.lake.SnapshotRange(ctx)
		limit := r.inForce().meanwhile().Retention.MaxBytes
		if err != nil || limit == 0 || newest == measured {
			return errors.Join(reserveErr, err)
		}
		tables, err := r.lake.Usage(ctx)
		var live int64
		for _, table := range tables {
			live += table.Bytes
		}
		if live > limit {
			return r.retain(ctx, &Result{})
		}
		measured = newest
		return err
	}
}

// needsMergeToFit reports that the lake is over max_bytes largely through rows that no merge has
// compressed yet, as after an import. Removing rows first would remove some that fit.
func needsMergeToFit(tables []catalog.Parts, limit int64) bool {
	var live, unmerged int64
	for _, table := range tables {
		_, all := table.Totals()
		_, fresh := table.Where(func(e datafile.Extent) bool { return !e.IsMerged() }).Totals()
		live += all
		unmerged += fresh
	}
	return limit > 0 && live > limit && unmerged > limit/4
}
