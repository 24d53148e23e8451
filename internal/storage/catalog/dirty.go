package catalog

import (
	"context"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// Dirty says at which times a snapshot added rows to a table, or removed them. Merges leave no
// entry. Entries outlive snapshots, so all of them together cover every row that the lake has held.
type Dirty struct {
	Snapshot, TableID int64
	Times             intervals.Set
	Removed           bool
}

type dirtyKey struct {
	tableID int64
	removed bool
}

type dirtyTimes map[dirtyKey][]intervals.Span

func (c *Change) touch(table Table, times []intervals.Span, removed bool) {
	if c.touched == nil {
		c.touched = dirtyTimes{}
	}
	key := dirtyKey{table.ID, removed}
	c.touched[key] = append(c.touched[key], times...)
}

func (tx *Tx) writeDirty(snapshot int64, touched dirtyTimes) {
	for key, spans := range touched {
		times := intervals.Of(spans...)
		tx.insert("tarn_dirty", snapshot, key.tableID, asJSON[intervals.Set]{&times}, key.removed)
	}
}

func readDirty(ctx context.Context, db querier, after, upTo int64) ([]Dirty, error) {
	return collect(ctx, db, func(d *Dirty) []any {
		return []any{&d.Snapshot, &d.TableID, asJSON[intervals.Set]{&d.Times}, &d.Removed}
	},
		"SELECT snapshot_id, table_id, times, removed FROM tarn_dirty WHERE snapshot_id > $1 AND snapshot_id <= $2", after, upTo)
}

// DirtyAfter returns the entries of the snapshots after a cursor. Folding can only add to what it returns.
func (c *Catalog) DirtyAfter(ctx context.Context, cursor int64) ([]Dirty, error) {
	return readDirty(ctx, c.reader, cursor, AllTime.To)
}

// FoldDirty joins the entries up to a snapshot into two for each table, of whole days. A reader
// whose cursor is before that snapshot then does all those days again.
func (tx *Tx) FoldDirty(upTo int64) {
	tx.flush()
	if tx.err != nil {
		return
	}
	var entries []Dirty
	entries, tx.err = readDirty(tx.ctx, tx.sql, -1, upTo)
	folded := dirtyTimes{}
	var newest int64
	for _, entry := range entries {
		key := dirtyKey{entry.TableID, entry.Removed}
		folded[key] = append(folded[key], entry.Times.Widen(rows.MicrosPerDay)...)
		newest = max(newest, entry.Snapshot)
	}
	if len(entries) > len(folded) {
		tx.exec("DELETE FROM tarn_dirty WHERE snapshot_id <= $1", upTo)
		tx.writeDirty(newest, folded)
	}
}
