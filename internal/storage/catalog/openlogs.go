package catalog

import (
	"context"
	"time"
)

// An open log is the write-ahead log of a writer of a shared lake. It may hold requests that another writer commits too,
// so the identities from a RetryWindow before its oldest request until one after its last renewal stay until it is closed.

// LogRenewal is how often a writer renews its open log.
const LogRenewal = time.Minute

const (
	openLogColumns = "writer_id:text! needs_from needs_until"
	// A dead writer keeps about an hour of identities in the catalog. These bound that for writers that never come back.
	maxLogAbsence = 7 * 24 * time.Hour
	maxAbsentLogs = 32
)

// RenewLog records that a writer is alive, and how long ago the oldest request that it has not committed arrived.
func (c *Catalog) RenewLog(ctx context.Context, writer string, backlog time.Duration) error {
	if !c.shared {
		return nil
	}
	now := unixSecondsSQL(c.shared)
	_, err := c.reader.ExecContext(ctx, "INSERT INTO tarn_open_log VALUES ($1, "+now+" - $2, "+now+" + $3) "+
		"ON CONFLICT (writer_id) DO UPDATE SET needs_from = excluded.needs_from, needs_until = excluded.needs_until",
		writer, wholeSeconds(min(backlog, maxLogAbsence)+RetryWindow), wholeSeconds(2*LogRenewal+RetryWindow))
	return err
}

// CloseLog records that all of a writer's log is committed.
func (c *Catalog) CloseLog(ctx context.Context, writer string) error {
	if !c.shared {
		return nil
	}
	_, err := c.reader.ExecContext(ctx, "DELETE FROM tarn_open_log WHERE writer_id = $1", writer)
	return err
}

// abandonLogs closes the logs that have been absent for too long, and the oldest of too many.
func (tx *Tx) abandonLogs() {
	if !tx.shared {
		return
	}
	now := unixSecondsSQL(tx.shared)
	tx.exec("DELETE FROM tarn_open_log WHERE needs_until < "+now+" - $1 OR writer_id IN "+
		"(SELECT writer_id FROM tarn_open_log WHERE needs_until < "+now+" ORDER BY needs_until DESC OFFSET $2)",
		wholeSeconds(maxLogAbsence), maxAbsentLogs)
}
