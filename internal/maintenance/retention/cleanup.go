package retention

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

const (
	cleanupCaller lake.Caller = "cleanup"
	// maxUnfolded is how many snapshots' dirty entries wait for rollups that have stalled.
	maxUnfolded = 100_000
)

// CleanUp expires the snapshots that were replaced before a time and that no reader has pinned, and
// deletes what only they had. rolledUp is the last snapshot whose dirty entries the rollups have read.
func CleanUp(ctx context.Context, l CleanUpLake, keepSince time.Time, rolledUp int64, result *Removed) error {
	err := expireSnapshots(ctx, l, keepSince, rolledUp, result)
	tables, listErr := l.Tables(ctx)
	for _, table := range tables {
		// A table that another program changed is left as it is, for the operator to rebuild.
		if checkErr := l.CheckUnchanged(ctx, table); checkErr != nil {
			if errs.KindOf(checkErr) != errs.Conflict {
				err = errors.Join(err, checkErr)
			}
			continue
		}
		err = errors.Join(err, forgetEnded(ctx, l, table))
		err = errors.Join(err, deleteScheduled(ctx, l, table, result))
	}
	return errors.Join(err, listErr)
}

func expireSnapshots(ctx context.Context, l CleanUpLake, keepSince time.Time, rolledUp int64, result *Removed) error {
	oldest, _, err := l.SnapshotRange(ctx)
	if err != nil {
		return err
	}
	wanted, err := l.SnapshotAt(ctx, keepSince)
	if wanted <= oldest || err != nil {
		return err
	}
	err = l.Heartbeat(ctx) // so that this node's own row asks for no more than it needs
	for more := true; more && err == nil; {
		// A pin also keeps every later snapshot, which is what a backup relies on.
		err = l.WithPinned(func(pinned []int64) error {
			wanted = slices.Min(append(pinned, wanted))
			return l.Update(ctx, cleanupCaller, func(tx *catalog.Tx) error {
				wanted = tx.OldestNeeded(wanted)
				more = tx.ExpireSnapshots(wanted)
				return nil
			})
		})
	}
	if err != nil {
		return err
	}
	result.SnapshotsExpired += max(0, wanted-oldest)
	return l.Update(ctx, cleanupCaller, func(tx *catalog.Tx) error {
		tx.FoldDirty(max(min(wanted, rolledUp), wanted-maxUnfolded))
		return nil
	})
}

func forgetEnded(ctx context.Context, l CleanUpLake, table catalog.Table) error {
	more, err := l.HasEnded(ctx, table)
	for more && err == nil {
		err = l.Update(ctx, cleanupCaller, func(tx *catalog.Tx) error {
			more = tx.ForgetEnded(table)
			return ctx.Err()
		})
	}
	return err
}

func deleteScheduled(ctx context.Context, l CleanUpLake, table catalog.Table, result *Removed) error {
	scheduled, err := l.Scheduled(ctx, table)
	for files := range slices.Chunk(scheduled, partsPerStep) {
		// A file that cannot be deleted stays scheduled, for the next time.
		var deleted []catalog.File
		for _, file := range files {
			if deleteErr := l.Delete(ctx, file.Key); deleteErr != nil {
				err = errors.Join(err, deleteErr)
				continue
			}
			deleted = append(deleted, file)
		}
		result.FilesDeleted += int64(len(deleted))
		err = errors.Join(err, l.Update(ctx, cleanupCaller, func(tx *catalog.Tx) error {
			tx.Unschedule(deleted)
			return nil
		}))
	}
	return err
}
