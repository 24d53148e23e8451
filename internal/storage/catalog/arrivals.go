package catalog

import (
	"context"

	"github.com/tarnhq/tarn/internal/base/intervals"
)

// maxArrivalSpans bounds the condition that a tail puts to DuckDB.
const maxArrivalSpans = 100

// NoteArrival records which logs this snapshot adds. With several writers, ids alone do not tell which came first.
func (c *Change) NoteArrival(ingestIDs intervals.Span) {
	if c.shared && ingestIDs.To > 0 {
		c.insert("tarn_arrival", c.Snapshot, ingestIDs.From, ingestIDs.To)
	}
}

// LastArrival names the last log that a snapshot has. In a catalog that is not shared it may name
// a later one, and the ids alone then tell which logs came after it.
func (c *Catalog) LastArrival(ctx context.Context, snapshot int64) (id int64, err error) {
	if !c.shared {
		return c.LastIngestID(ctx)
	}
	err = c.reader.QueryRowContext(ctx, "SELECT coalesce((SELECT last_ingest_id FROM tarn_arrival WHERE snapshot_id <= $1 ORDER BY snapshot_id DESC LIMIT 1), 0)", snapshot).Scan(&id)
	return id, err
}

// ArrivalsAfter lists the ids of the logs that were committed after one, in that order, and reports whether there are
// more. In a shared catalog it reaches back only as far as the snapshots that are kept.
func (c *Catalog) ArrivalsAfter(ctx context.Context, id int64) (spans []intervals.Span, more bool, err error) {
	if !c.shared {
		last, err := c.LastIngestID(ctx)
		if last <= id {
			return nil, false, err
		}
		return []intervals.Span{{From: id + 1, To: last}}, false, nil
	}
	spans, err = collect(ctx, c.reader, func(s *intervals.Span) []any { return []any{&s.From, &s.To} },
		`SELECT CASE WHEN $1 BETWEEN first_ingest_id AND last_ingest_id THEN $1 + 1 ELSE first_ingest_id END, last_ingest_id FROM tarn_arrival
		WHERE last_ingest_id <> $1 AND snapshot_id >= coalesce((
			SELECT CASE WHEN first_ingest_id <= $1 THEN snapshot_id END FROM tarn_arrival WHERE last_ingest_id >= $1 ORDER BY last_ingest_id LIMIT 1), 0)
		ORDER BY snapshot_id LIMIT $2`, id, maxArrivalSpans)
	return spans, len(spans) == maxArrivalSpans, err
}
