package lake

import (
	"context"
	"strconv"

	"github.com/tarnhq/tarn/internal/storage/catalog"
)

// inliningPausedKey holds the id of the table whose flushes write files however few their rows are, or nothing.
// It is in the catalog so that the writers on every node see it. It changes only where rows are put, so a flush
// that asked just before it was set may still inline, and one that a crash left set costs only some small files.
const inliningPausedKey = "inlining_paused"

// MayInline reports that a flush may put a few rows of a table in the catalog itself.
func (l *Lake) MayInline(ctx context.Context, table catalog.Table) bool {
	ctx, cancel := context.WithTimeout(ctx, catalog.ReadTimeout)
	defer cancel()
	paused, _ := l.catalog.Metadata(ctx, inliningPausedKey) // a catalog that fails will fail the flush's commit too
	return paused != strconv.FormatInt(table.ID, 10)
}

// PauseInlining makes MayInline false for a table, until ResumeInlining. It is for the maintainer, and one table at a time.
func (l *Lake) PauseInlining(ctx context.Context, caller Caller, table catalog.Table) error {
	return l.setInliningPaused(ctx, caller, strconv.FormatInt(table.ID, 10))
}

// ResumeInlining ends a pause, whichever process began it. If there is none, it writes nothing.
func (l *Lake) ResumeInlining(ctx context.Context, caller Caller) error {
	paused, err := l.catalog.Metadata(ctx, inliningPausedKey)
	if err != nil || paused == "" {
		return err
	}
	return l.setInliningPaused(ctx, caller, "")
}

func (l *Lake) setInliningPaused(ctx context.Context, caller Caller, tableID string) error {
	return l.Update(ctx, caller, func(tx *catalog.Tx) error {
		tx.Set(inliningPausedKey, tableID)
		return nil
	})
}
