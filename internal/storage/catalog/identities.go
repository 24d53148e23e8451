package catalog

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// RetryWindow is how long the identity of a committed request is remembered, at least.
const RetryWindow = 30 * time.Minute

const (
	// A flush has one row for all its requests, so their number costs the gate next to nothing.
	identityColumns = "snapshot_id! writer_id:text committed places:text identities:bytes"
	identitySize    = len(rows.Identity{})
	// packsPerTrim bounds how long a trim holds the gate.
	packsPerTrim = 128
	// quarantineWriter is the writer of the empty pack that says that earlier ones have lost identities.
	quarantineWriter = "quarantine"
)

// IdentityPack is the identities of the requests that one flush committed.
type IdentityPack struct {
	Snapshot int64
	Writer   string
	// Age is by the catalog's clock, in whole seconds, and never more than the truth.
	Age        time.Duration
	Identities []rows.Identity
}

// Revokes reports that identities were taken out of earlier packs, so whoever has read those must read them again.
func (p IdentityPack) Revokes() bool { return p.Writer == quarantineWriter }

// Place is where the rows of some of a flush's requests went. The zero value is anywhere.
type Place struct {
	Table int64 `json:"table_id"`
	// First and Last are the range of sequences that their files and slices cover.
	First    uint64   `json:"first"`
	Last     uint64   `json:"last"`
	FirstDay rows.Day `json:"first_day"`
	LastDay  rows.Day `json:"last_day"`
}

// placeRun says where the next Count identities of a pack belong.
type placeRun struct {
	Place
	Count int `json:"count"`
}

// unixSecondsSQL reads the catalog's own clock, so that those of the nodes need not agree.
func unixSecondsSQL(shared bool) string {
	if shared {
		return "CAST(floor(extract(epoch FROM clock_timestamp())) AS BIGINT)"
	}
	return "unixepoch()"
}

// AddIdentities records that this snapshot holds the requests. It is for a change that adds rows, and at most once.
func (c *Change) AddIdentities(writer string, byPlace map[Place][]rows.Identity) {
	var runs []placeRun
	var packed []byte
	for place, identities := range byPlace {
		runs = append(runs, placeRun{place, len(identities)})
		for _, id := range identities {
			packed = append(packed, id[:]...)
		}
	}
	if len(packed) > 0 {
		c.addPack(writer, runs, packed)
	}
}

func (c *Change) addPack(writer string, runs []placeRun, packed []byte) {
	c.exec("INSERT INTO tarn_identity VALUES ($1, $2, "+unixSecondsSQL(c.shared)+" + 1, $3, $4)", c.Snapshot, writer, asJSON[[]placeRun]{&runs}, packed)
}

// placedPack is a pack without its identities.
type placedPack struct {
	snapshot int64
	writer   string
	runs     []placeRun
}

// forgetIdentities lets the requests that had rows in a lost file be stored again. It is called at most once in a change.
func (c *Change) forgetIdentities(table Table, file File) error {
	cover := datafile.CoverOf(file.Ranges)
	day := rows.DayOf(file.MinTime)
	packs := collectInTx(c.Tx, func(p *placedPack) []any { return []any{&p.snapshot, &p.writer, asJSON[[]placeRun]{&p.runs}} },
		"SELECT snapshot_id, writer_id, places FROM tarn_identity")
	forgot := false
	for _, pack := range packs {
		isLost := func(run placeRun) bool {
			requests := []datafile.Range{{Writer: pack.writer, First: run.First, Last: run.Last}}
			return run.Place == Place{} || run.Table == table.ID && run.FirstDay <= day && day <= run.LastDay && cover.Overlaps(requests)
		}
		if !slices.ContainsFunc(pack.runs, isLost) {
			continue
		}
		if err := c.removeRuns(pack, isLost); err != nil {
			return err
		}
		forgot = true
	}
	if forgot {
		c.addPack(quarantineWriter, []placeRun{}, []byte{})
	}
	return nil
}

func (c *Change) removeRuns(pack placedPack, isLost func(placeRun) bool) error {
	var rest []byte
	c.get("SELECT identities FROM tarn_identity WHERE snapshot_id = $1", []any{pack.snapshot}, &rest)
	keptRuns := []placeRun{}
	kept := []byte{}
	for _, run := range pack.runs {
		size := run.Count * identitySize
		if size < 0 || size > len(rest) {
			return cutShort(pack.snapshot)
		}
		if !isLost(run) {
			keptRuns = append(keptRuns, run)
			kept = append(kept, rest[:size]...)
		}
		rest = rest[size:]
	}
	c.exec("UPDATE tarn_identity SET places = $1, identities = $2 WHERE snapshot_id = $3", asJSON[[]placeRun]{&keptRuns}, kept, pack.snapshot)
	return nil
}

func cutShort(snapshot int64) error {
	return errs.Damaged.Errorf("the catalog's identities of snapshot %d are cut short", snapshot)
}

// TrimIdentities removes some of the oldest packs, if they are past the RetryWindow and no open log needs them.
func (tx *Tx) TrimIdentities() {
	tx.abandonLogs()
	const unneeded = "SELECT snapshot_id FROM tarn_identity WHERE NOT EXISTS " +
		"(SELECT 1 FROM tarn_open_log WHERE committed BETWEEN needs_from AND needs_until) ORDER BY snapshot_id LIMIT $1"
	tx.exec("DELETE FROM tarn_identity WHERE snapshot_id IN ("+unneeded+") AND committed < "+unixSecondsSQL(tx.shared)+" - $2",
		packsPerTrim, wholeSeconds(RetryWindow))
}

func wholeSeconds(d time.Duration) int64 { return int64(d / time.Second) }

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
		return pack, cutShort(pack.Snapshot)
	}
	pack.Age = time.Duration(max(seconds, 0)) * time.Second
	pack.Identities = make([]rows.Identity, len(packed)/identitySize)
	for i := range pack.Identities {
		pack.Identities[i] = rows.Identity(packed[i*identitySize:])
	}
	return pack, nil
}
