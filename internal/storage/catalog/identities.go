package catalog

import (
	"context"
	"database/sql"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// RetryWindow is how long the identity of a committed request is remembered, at least.
const RetryWindow = 30 * time.Minute

const (
	// A flush has one row for all its requests, so their number costs the gate next to nothing.
	identityColumns = "snapshot_id! writer_id:text committed identities:bytes"
	identitySize    = len(rows.Identity{})
	// packsPerTrim bounds how long a trim holds the gate.
	packsPerTrim = 128
)

// IdentityPack is the identities of the requests that one flush committed.
type IdentityPack struct {
	Snapshot int64
	Writer   string
	// Age is by the catalog's clock, in whole seconds, and never more than the truth.
	Age        time.Duration
	Identities []rows.Identity
}

// unixSecondsSQL reads the catalog's own clock, so that those of the nodes need not agree.
func unixSecondsSQL(shared bool) string {
	if shared {
		return "CAST(floor(extract(epoch FROM clock_timestamp())) AS BIGINT)"
	}
	return "unixepoch()"
}

// AddIdentities records that this snapshot holds the requests. It is for a change that adds rows, and at most once.
func (c *Change) AddIdentities(writer string, identities []rows.Identity) {
	if len(identities) == 0 {
		return
	}
	packed := make([]byte, 0, len(identities)*identitySize)
	for _, id := range identities {
		packed = append(packed, id[:]...)
	}
	c.exec("INSERT INTO tarn_identity VALUES ($1, $2, "+unixSecondsSQL(c.shared)+" + 1, $3)", c.Snapshot, writer, packed)
}

// TrimIdentities removes some of the oldest packs, if they are past the RetryWindow.
func (tx *Tx) TrimIdentities() {
	tx.exec("DELETE FROM tarn_identity WHERE snapshot_id IN (SELECT snapshot_id FROM tarn_identity ORDER BY snapshot_id LIMIT $1) "+
		"AND committed < "+unixSecondsSQL(tx.shared)+" - $2", packsPerTrim, int64(RetryWindow/time.Second))
}

// EachIdentityPack visits the packs from a snapshot on, oldest first.
func (c *Catalog) EachIdentityPack(ctx context.Context, from int64, visit func(IdentityPack)) error {
	return c.within(ctx, ReadTimeout, func(ctx context.Context) error { return eachIdentityPack(ctx, c.reader, c.shared, from, visit) })
}

// EachIdentityPack is the same inside a transaction, where no other writer can add one.
func (tx *Tx) EachIdentityPack(from int64, visit func(IdentityPack)) {
	tx.flush()
	if tx.err == nil {
		tx.err = eachIdentityPack(tx.ctx, tx.sql, tx.shared, from, visit)
	}
}

// eachIdentityPack holds one pack at a time, since all together have no bound.
func eachIdentityPack(ctx context.Context, db querier, shared bool, from int64, visit func(IdentityPack)) error {
	result, err := db.QueryContext(ctx, "SELECT snapshot_id, writer_id, "+unixSecondsSQL(shared)+" - committed, identities "+
		"FROM tarn_identity WHERE snapshot_id >= $1 ORDER BY snapshot_id", from)
	if err != nil {
		return err
	}
	defer result.Close()
	for result.Next() {
		pack, err := scanIdentityPack(result)
		if err != nil {
			return err
		}
		visit(pack)
	}
	return result.Err()
}

func scanIdentityPack(result *sql.Rows) (pack IdentityPack, err error) {
	var seconds int64
	var packed []byte
	if err := result.Scan(&pack.Snapshot, &pack.Writer, &seconds, &packed); err != nil {
		return pack, err
	}
	if len(packed)%identitySize != 0 {
		return pack, errs.Damaged.Errorf("the catalog's identities of snapshot %d are cut short", pack.Snapshot)
	}
	pack.Age = time.Duration(max(seconds, 0)) * time.Second
	pack.Identities = make([]rows.Identity, len(packed)/identitySize)
	for i := range pack.Identities {
		pack.Identities[i] = rows.Identity(packed[i*identitySize:])
	}
	return pack, nil
}
