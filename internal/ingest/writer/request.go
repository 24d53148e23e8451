package writer

import (
	"encoding/binary"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/ingest/quota"
	"github.com/tarnhq/tarn/internal/storage/wal"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// A request's record is what the write-ahead log stores and also what the buffer
// holds, so live and replayed rows take one path. docs/format.md specifies it.
const (
	recordVersion  = wal.RecordVersion
	arrivalAt      = 1
	ingestIDAt     = arrivalAt + 8
	identityAt     = ingestIDAt + 8
	recordFixedEnd = identityAt + identitySize
)

// request is one export request, repaired and in columns.
type request struct {
	record  []byte
	tenant  string
	table   *schema.Table
	rows    int
	batchAt int // where the rows start in record

	identity rows.Identity
	// newAsOf is the version of the history that was found not to have it.
	newAsOf int64
	// repeat means that the lake has its rows already.
	repeat bool

	writer   string
	sequence uint64
	accepted time.Time
	// done gets the sender's answer. It is nil once the sender has been acknowledged.
	done chan outcome
	// followers are the senders of repeats, who wait for that answer. Both are guarded by the Writer's mu.
	followers []chan<- error
	// charges are settled when it is closed, since only its flush knows for certain that it is no repeat.
	charges quota.Charges
}

// outcome is what a sender is told.
type outcome struct {
	failure error
	repeat  bool
}

// newRequest takes the batch that the builder has just finished.
func newRequest(tenant string, builder *rows.Builder, batch *rows.Batch, arrival time.Time) *request {
	record := records.Get(recordFixedEnd + 2 + len(tenant) + len(batch.Table.Name) + batch.BinarySize())[:recordFixedEnd]
	clear(record)
	record[0] = recordVersion
	binary.LittleEndian.PutUint64(record[arrivalAt:], uint64(arrival.UnixMicro()))
	for _, name := range []string{tenant, batch.Table.Name} {
		record = append(append(record, byte(len(name))), name...)
	}
	r := &request{tenant: tenant, table: batch.Table, rows: batch.Len, batchAt: len(record), done: make(chan outcome, 1)}
	r.record, r.identity = builder.AppendIdentified(record, tenant)
	copy(r.record[identityAt:], r.identity[:])
	return r
}

// parseRequest checks a whole record, so that a flush never meets one that it cannot read.
func parseRequest(record []byte) (*request, error) {
	r := &request{record: record, batchAt: recordFixedEnd}
	switch {
	case len(record) == 0:
	case record[0] == 1: // it has no identity
		r.batchAt = identityAt
	case record[0] != recordVersion:
		return nil, errs.Conflict.Errorf("it has version %d, which needs a newer Tarn", record[0])
	case len(record) >= recordFixedEnd:
		r.identity = rows.Identity(record[identityAt:])
	}
	var names [2]string
	for i := range names {
		if r.batchAt >= len(record) || r.batchAt+1+int(record[r.batchAt]) > len(record) {
			return nil, errs.Damaged.Errorf("it is too short")
		}
		start := r.batchAt + 1
		r.batchAt = start + int(record[r.batchAt])
		names[i] = string(record[start:r.batchAt])
	}
	r.tenant = names[0]
	r.table = schema.TableNamed(names[1])
	if r.table == nil {
		return nil, errs.Conflict.Errorf("it is for the table %q, which needs a newer Tarn", names[1])
	}
	if err := schema.CheckTenant(r.tenant); err != nil {
		return nil, errs.Damaged.Wrap(err)
	}
	batch := borrowBatch(r.table)
	defer returnBatch(batch)
	err := r.addTo(batch)
	r.rows = batch.Len
	return r, err
}

// recycle follows the commit of a request that newRequest made.
func (r *request) recycle() {
	records.Put(r.record)
	r.record = nil
}

// size is the memory that the request holds.
func (r *request) size() int64 {
	const bookkeeping = 384
	return int64(cap(r.record)) + bookkeeping
}

func (r *request) identified() bool { return r.identity != rows.Identity{} }

// arrival is in Unix microseconds.
func (r *request) arrival() int64 { return int64(binary.LittleEndian.Uint64(r.record[arrivalAt:])) }

func (r *request) firstIngestID() int64 {
	return int64(binary.LittleEndian.Uint64(r.record[ingestIDAt:]))
}

// lastIngestID is 0 for anything but logs.
func (r *request) lastIngestID() int64 {
	if r.table != schema.Logs.Table {
		return 0
	}
	return r.firstIngestID() + int64(r.rows) - 1
}

// numberAfter gives logs their ingest ids, and returns the highest id now in use.
// Ids keep up with the clock in microseconds, so they stay unique if the catalog is rolled back.
func (r *request) numberAfter(lastID, firstID int64) int64 {
	if r.table == schema.Logs.Table {
		binary.LittleEndian.PutUint64(r.record[ingestIDAt:], uint64(max(lastID+1, firstID+r.arrival())))
	}
	return max(lastID, r.lastIngestID())
}

func (r *request) addTo(batch *rows.Batch) error {
	if err := batch.ReadBinary(r.record[r.batchAt:]); err != nil {
		return err
	}
	if r.table == schema.Logs.Table {
		batch.NumberLogs(r.firstIngestID())
	}
	return nil
}

// answerLocked tells the sender the outcome, and those of its repeats, unless that has been done.
func (r *request) answerLocked(failure error) {
	if r.done == nil {
		return
	}
	r.done <- outcome{failure, r.repeat}
	for _, follower := range r.followers {
		follower <- failure
	}
	r.done = nil
	r.followers = nil
}

// Logged is a request from the write-ahead log.
type Logged struct {
	Tenant string
	Table  *schema.Table
	// Arrival is in Unix microseconds.
	Arrival  int64
	Identity rows.Identity
	AddTo    func(*rows.Batch) error
}

// ParseLogged reads a record.
func ParseLogged(record []byte) (Logged, error) {
	r, err := parseRequest(record)
	if err != nil {
		return Logged{}, err
	}
	return Logged{r.tenant, r.table, r.arrival(), r.identity, r.addTo}, nil
}
