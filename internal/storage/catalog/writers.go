package catalog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/tarnhq/tarn/internal/storage/datafile"
)

// CommittedSequence returns the last of a writer's requests that a snapshot holds, or 0.
func (c *Catalog) CommittedSequence(ctx context.Context, writer string) (sequence uint64, err error) {
	err = c.reader.QueryRowContext(ctx, "SELECT committed_sequence FROM tarn_writer WHERE writer_id = $1", writer).Scan(&sequence)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return sequence, err
}

// LastIngestID returns the highest ingest id that a snapshot has held.
func (c *Catalog) LastIngestID(ctx context.Context) (id int64, err error) {
	err = c.reader.QueryRowContext(ctx, "SELECT coalesce(max(last_ingest_id), 0) FROM tarn_writer").Scan(&id)
	return id, err
}

// ErrCommitted means that an earlier snapshot holds the requests.
var ErrCommitted = errors.New("committed already")

// AdvanceWriter records that this snapshot holds a run of requests. It fails if any of them is committed already.
func (c *Change) AdvanceWriter(requests datafile.Range, lastIngestID int64) error {
	advanced := c.exec(`INSERT INTO tarn_writer VALUES ($1, $2, $3, $4) ON CONFLICT (writer_id) DO UPDATE
		SET committed_sequence = $2,
			last_ingest_id = CASE WHEN tarn_writer.last_ingest_id > $3 THEN tarn_writer.last_ingest_id ELSE $3 END
		WHERE tarn_writer.committed_sequence < $5`, requests.Writer, requests.Last, lastIngestID, false, requests.First)
	if advanced == 0 {
		return fmt.Errorf("request %d of writer %s is %w", requests.First, requests.Writer, ErrCommitted)
	}
	return nil
}

// RetireWriter records that nothing more will come from a writer.
func (tx *Tx) RetireWriter(writer string) {
	tx.exec("INSERT INTO tarn_writer VALUES ($1, 0, 0, $2) ON CONFLICT (writer_id) DO UPDATE SET stopped = $2", writer, true)
}
