package catalog

import (
	"context"
	"time"
)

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
