package catalog

import (
	"context"
	"time"
)

// Each transaction here is bounded, so that it holds the gate for milliseconds.
const (
	snapshotsPerStep = 5000
	partsPerStep     = 200
	// commitIDsKept outlive their snapshots, for a writer that is still retrying one.
	commitIDsKept = 1000
)

// Hold keeps a snapshot, and all later ones, until a time. It reports whether the snapshot exists.
func (tx *Tx) Hold(snapshot int64, until time.Time) bool {
	return tx.exec("INSERT INTO tarn_hold SELECT snapshot_id, $2 FROM ducklake_snapshot WHERE snapshot_id = $1", snapshot, micros(until)) > 0
}

// OldestNeeded lowers a snapshot to the oldest that is held, or that a node may be reading.
func (tx *Tx) OldestNeeded(snapshot int64) int64 {
	tx.exec("DELETE FROM tarn_hold WHERE expires < $1", micros(time.Now()))
	tx.get("SELECT snapshot_id FROM tarn_hold WHERE snapshot_id < $1 ORDER BY 1 LIMIT 1", []any{snapshot}, &snapshot)
	for _, node := range tx.Evict() {
		snapshot = min(snapshot, node.OldestSnapshot)
	}
	return snapshot
}

// ExpireSnapshots removes some of the snapshots before one that exists, and reports whether more remain.
func (tx *Tx) ExpireSnapshots(before int64) (more bool) {
	tx.mendGuard() // first, since an audit needs rows that go here
	var oldest int64
	tx.get("SELECT min(snapshot_id) FROM ducklake_snapshot", nil, &oldest)
	end := min(before, oldest+snapshotsPerStep)
	if tx.shared { // as with commit ids, a tail may be a little behind
		tx.exec("DELETE FROM tarn_arrival WHERE snapshot_id < (SELECT max(snapshot_id) FROM tarn_arrival WHERE snapshot_id < $1)", end-commitIDsKept)
	}
	tx.exec("DELETE FROM ducklake_snapshot WHERE snapshot_id < $1", end)
	// What another program changed stays on record, so that Tarn goes on refusing that table.
	tx.exec("DELETE FROM ducklake_snapshot_changes WHERE snapshot_id < $1 AND author = $2", end, author)
	tx.exec("DELETE FROM tarn_commit WHERE snapshot_id < $1", end-commitIDsKept)
	return end < before && tx.err == nil
}

// endedForAll is the condition that no snapshot has a row of table $1.
const endedForAll = "table_id = $1 AND end_snapshot <= (SELECT min(snapshot_id) FROM ducklake_snapshot)"

// ForgetEnded removes some of the table's files and slices that no snapshot has, schedules
// the files for deletion, and reports whether more may remain.
func (tx *Tx) ForgetEnded(table Table) (more bool) {
	files := collectInTx(tx, func(f *File) []any { return []any{&f.ID, &f.Key} },
		"SELECT data_file_id, path FROM ducklake_data_file WHERE "+endedForAll+" LIMIT $2", table.ID, partsPerStep)
	for _, file := range files {
		tx.insert("ducklake_files_scheduled_for_deletion", file.ID, table.Prefix()+file.Key, true, formatTime(time.Now()))
		for _, name := range []string{"ducklake_data_file", "ducklake_file_column_stats", "ducklake_file_partition_value", "tarn_file"} {
			tx.exec("DELETE FROM "+name+" WHERE data_file_id = $1", file.ID)
		}
	}
	slices := collectInTx(tx, func(s *Slice) []any { return []any{&s.ID, &s.firstRowID, &s.Rows} },
		"SELECT slice_id, row_id_start, record_count FROM tarn_inlined_slice WHERE "+endedForAll+" LIMIT $2", table.ID, partsPerStep)
	for _, slice := range slices {
		tx.exec("DELETE FROM "+table.inlinedTable+" WHERE row_id >= $1 AND row_id < $2", slice.firstRowID, slice.firstRowID+slice.Rows)
		tx.exec("DELETE FROM tarn_inlined_slice WHERE slice_id = $1", slice.ID)
	}
	return tx.err == nil && max(len(files), len(slices)) == partsPerStep
}

// HasEnded reports that ForgetEnded has work.
func (c *Catalog) HasEnded(ctx context.Context, table Table) (has bool, err error) {
	err = c.reader.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM ducklake_data_file WHERE "+endedForAll+
		") OR EXISTS (SELECT 1 FROM tarn_inlined_slice WHERE "+endedForAll+")", table.ID).Scan(&has)
	return has, err
}

// Scheduled lists the table's files that await deletion, with only their ids and keys.
func (c *Catalog) Scheduled(ctx context.Context, table Table) ([]File, error) {
	return collect(ctx, c.reader, func(f *File) []any { return []any{&f.ID, &f.Key} },
		"SELECT data_file_id, path FROM ducklake_files_scheduled_for_deletion WHERE substr(path, 1, $1) = $2 AND path NOT LIKE '%..%'",
		len(table.Prefix()), table.Prefix())
}

// Unschedule records that scheduled files have been deleted.
func (tx *Tx) Unschedule(files []File) {
	for _, file := range files {
		tx.exec("DELETE FROM ducklake_files_scheduled_for_deletion WHERE data_file_id = $1", file.ID)
	}
}

// KnownKeys lists every file of the table that some snapshot has or that awaits deletion, as of one moment.
func (c *Catalog) KnownKeys(ctx context.Context, table Table) ([]string, error) {
	return collect(ctx, c.reader, func(key *string) []any { return []any{key} },
		"SELECT $2 || path FROM ducklake_data_file WHERE table_id = $1 UNION ALL SELECT path FROM ducklake_files_scheduled_for_deletion",
		table.ID, table.Prefix())
}

// KeepOnlyNewest forgets every snapshot but the newest, and all files that it does not have. It is for a copy of the catalog.
func (c *Catalog) KeepOnlyNewest(ctx context.Context) error {
	tables, err := c.Tables(ctx)
	if err != nil {
		return err
	}
	_, newest, err := c.SnapshotRange(ctx)
	if err != nil {
		return err
	}
	return c.Update(ctx, func(tx *Tx) error {
		for more := true; more; {
			more = tx.ExpireSnapshots(newest)
		}
		for _, table := range tables {
			for more := true; more; {
				more = tx.ForgetEnded(table)
			}
		}
		tx.exec("DELETE FROM ducklake_files_scheduled_for_deletion")
		tx.exec("DELETE FROM tarn_hold")
		return nil
	})
}
