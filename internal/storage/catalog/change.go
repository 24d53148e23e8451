package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
)

// Change is a transaction that makes one snapshot. Each of its methods checks its own premises inside
// that transaction, such as that a merge's inputs are still live, so a plan that has gone stale cannot commit.
type Change struct {
	*Tx
	// Snapshot is the id of the snapshot being made.
	Snapshot int64

	// These become the snapshot's row in ducklake_snapshot.
	time          string
	schemaVersion int64
	nextCatalogID int64
	nextFileID    int64

	// changes is its changes_made. If that stays empty, there is no snapshot.
	changes []string
	touched dirtyTimes
	// inserted is by tenant.
	inserted map[string]Activity
	// checkedNode is the last node that checkWriter looked up.
	checkedNode string
}

// Commit makes a snapshot of what change does, and returns its id. If change does
// nothing that DuckLake records, there is no new snapshot and the newest is returned.
//
// commitID makes it idempotent: after an error the outcome may be unknown, and a
// second call with the same id finds the first one's snapshot if it was made.
func (c *Catalog) Commit(ctx context.Context, commitID string, change func(*Change) error) (snapshot int64, err error) {
	err = c.Update(ctx, func(tx *Tx) error {
		if tx.get("SELECT snapshot_id FROM tarn_commit WHERE commit_id = $1", []any{commitID}, &snapshot) {
			return nil
		}
		newest := &Change{Tx: tx}
		found := tx.get(`SELECT snapshot_id, snapshot_time, schema_version, next_catalog_id, next_file_id
			FROM ducklake_snapshot ORDER BY snapshot_id DESC LIMIT 1`, nil,
			&newest.Snapshot, asTimeText{&newest.time}, &newest.schemaVersion, &newest.nextCatalogID, &newest.nextFileID)
		if !found {
			return errs.Damaged.Errorf("the catalog has no snapshot")
		}
		next := newest.following()
		if err := change(next); err != nil {
			return err
		}
		snapshot = newest.Snapshot
		if len(next.changes) > 0 {
			next.writeSnapshot()
			tx.insert("tarn_commit", commitID, next.Snapshot)
			snapshot = next.Snapshot
		}
		return nil
	})
	return snapshot, err
}

// following begins the snapshot after this one.
func (c *Change) following() *Change {
	next := *c
	next.Snapshot++
	next.changes = nil
	next.touched = nil
	next.inserted = nil
	return &next
}

func (c *Change) writeSnapshot() {
	// Travel by timestamp needs times that never fall, whatever the clock does.
	now := time.Now()
	c.time = max(c.time, formatTime(now))
	c.insert("ducklake_snapshot", c.Snapshot, c.time, c.schemaVersion, c.nextCatalogID, c.nextFileID)
	c.insert("ducklake_snapshot_changes", c.Snapshot, strings.Join(c.changes, ","), author, nil, nil)
	c.writeDirty(c.Snapshot, c.touched)
	c.writeHistory(now)
}

// note adds to changes_made, which takes only the words that DuckLake defines.
func (c *Change) note(word string, subject any) {
	entry := fmt.Sprintf("%s:%v", word, subject)
	if !slices.Contains(c.changes, entry) {
		c.changes = append(c.changes, entry)
	}
}

func (c *Change) takeCatalogID() int64 {
	c.nextCatalogID++
	return c.nextCatalogID - 1
}

// takeFileID also serves inlined slices: readers cache table statistics until next_file_id rises.
func (c *Change) takeFileID() int64 {
	c.nextFileID++
	return c.nextFileID - 1
}

// takeRowIDs returns the first of count new row ids. record_count counts the rows ever
// inserted, as DuckDB expects.
func (c *Change) takeRowIDs(table Table, count, fileBytes int64) int64 {
	var next int64
	hasStats := c.get(`UPDATE ducklake_table_stats SET record_count = record_count + $2, next_row_id = next_row_id + $2,
		file_size_bytes = file_size_bytes + $3 WHERE table_id = $1 RETURNING next_row_id`, []any{table.ID, count, fileBytes}, &next)
	if !hasStats {
		c.insert("ducklake_table_stats", table.ID, count, count, fileBytes)
		return 0
	}
	return next - count
}
