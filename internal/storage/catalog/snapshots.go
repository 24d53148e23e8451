package catalog

import (
	"context"
	"time"
)

// snapshotRange is SnapshotRange's answer at one Version. It is kept because every query begins by asking for it.
type snapshotRange struct{ version, oldest, newest int64 }

// SnapshotRange returns the oldest and newest snapshot.
func (c *Catalog) SnapshotRange(ctx context.Context) (oldest, newest int64, err error) {
	version, known := c.Version(ctx)
	last := c.lastRange.Load()
	if known && last != nil && last.version == version {
		return last.oldest, last.newest, ctx.Err()
	}
	err = c.reader.QueryRowContext(ctx, `SELECT (SELECT min(snapshot_id) FROM ducklake_snapshot),
		(SELECT max(snapshot_id) FROM ducklake_snapshot)`).Scan(&oldest, &newest)
	if err == nil && known {
		c.lastRange.Store(&snapshotRange{version, oldest, newest})
	}
	return oldest, newest, err
}

// HasSnapshot reports whether a snapshot exists and has not expired.
func (c *Catalog) HasSnapshot(ctx context.Context, id int64) (bool, error) {
	var n int
	err := c.reader.QueryRowContext(ctx, "SELECT count(*) FROM ducklake_snapshot WHERE snapshot_id = $1", id).Scan(&n)
	return n > 0, err
}

// SnapshotAt returns the snapshot that was the newest at a time, or the oldest.
func (c *Catalog) SnapshotAt(ctx context.Context, at time.Time) (id int64, err error) {
	err = c.reader.QueryRowContext(ctx, `SELECT coalesce(
		(SELECT snapshot_id FROM ducklake_snapshot WHERE snapshot_time <= $1 ORDER BY snapshot_id DESC LIMIT 1),
		(SELECT min(snapshot_id) FROM ducklake_snapshot))`, formatTime(at)).Scan(&id)
	return id, err
}

// KeptSnapshot is a state of the lake that can still be read.
type KeptSnapshot struct {
	ID   int64     `json:"id"`
	Time time.Time `json:"time"`
}

// SpreadSnapshots lists up to limit snapshots, newest first, at even steps over those that are kept.
func (c *Catalog) SpreadSnapshots(ctx context.Context, limit int64) ([]KeptSnapshot, error) {
	oldest, newest, err := c.SnapshotRange(ctx)
	if err != nil {
		return nil, err
	}
	type stored struct {
		id   int64
		time string
	}
	rows, err := collect(ctx, c.reader, func(s *stored) []any { return []any{&s.id, asTimeText{&s.time}} },
		`SELECT snapshot_id, snapshot_time FROM ducklake_snapshot
		WHERE snapshot_id <= $1 AND ($1 - snapshot_id) % $2 = 0 ORDER BY 1 DESC`, newest, (newest-oldest)/limit+1)
	kept := make([]KeptSnapshot, len(rows))
	for i, row := range rows {
		// DuckDB leaves out the zeros that end a fraction.
		at, err := time.Parse("2006-01-02 15:04:05.999999-07", row.time)
		if err != nil {
			return nil, err
		}
		kept[i] = KeptSnapshot{row.id, at.UTC()}
	}
	return kept, err
}
