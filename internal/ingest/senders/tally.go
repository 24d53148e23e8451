package senders

import (
	"context"
	"sync"
	"time"

	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

const (
	// A sender's newest record may be this far from its arrival before its clock is in doubt.
	// Records wait in batches and retries, and a span has the time of its start, so the past gets more room.
	maxAhead  = 5 * time.Minute
	maxBehind = 15 * time.Minute

	// maxShares bounds the services that one request can add. The others are counted together.
	maxShares     = 500
	otherServices = "(other services)"
)

// Tally is one write's rows by service, from when they are built until their outcome is known.
// One goroutine uses it, and must call Settle. For senders that are known it allocates nothing.
type Tally struct {
	registry *Registry
	request  *Request // nil for another receiver's
	origin   Origin
	tenant   string
	table    *schema.Table
	arrival  time.Time

	shares  []share
	indexOf map[*sender]int
}

// share is the rows of one service.
type share struct {
	sender  *sender
	rows    int
	newest  int64 // in Unix microseconds
	repairs rows.RepairCounts
}

var tallies = sync.Pool{New: func() any { return &Tally{indexOf: map[*sender]int{}} }}

// Tally begins to count a write.
func (r *Registry) Tally(ctx context.Context, tenant string) *Tally {
	t := tallies.Get().(*Tally)
	t.registry = r
	t.request = requestOf(ctx)
	t.tenant = tenant
	return t
}

// Count takes the rows, and their repairs in all. It keeps no reference to the batch.
func (t *Tally) Count(ctx context.Context, batch *rows.Batch, repairs *rows.RepairCounts, arrival time.Time) {
	t.table = batch.Table
	t.arrival = arrival
	if t.request != nil {
		t.origin = t.request.origin
	} else {
		t.registry.mu.Lock()
		t.origin = t.registry.otherOriginLocked(ctx, batch.Table.Name)
		t.registry.mu.Unlock()
	}
	repaired := *repairs != rows.RepairCounts{}
	for from := 0; from < batch.Len; {
		run := batch.ServiceRun(from)
		from = run.To
		records := run.To - run.From - batch.CountMetadataAlone(run)
		if records == 0 {
			continue
		}
		s := t.shareOf(run.Service)
		s.rows += records
		s.newest = max(s.newest, run.Newest)
		switch {
		case run.To-run.From == batch.Len:
			s.repairs = *repairs
		case repaired:
			batch.CountRepairs(run, &s.repairs)
		}
	}
}

func (t *Tally) shareOf(service string) *share {
	t.registry.mu.Lock()
	defer t.registry.mu.Unlock()
	if len(t.shares) >= maxShares {
		service = otherServices
	}
	s := t.registry.hearLocked(t.tenant, service, t.origin, t.arrival)
	index, found := t.indexOf[s]
	if !found {
		index = len(t.shares)
		t.indexOf[s] = index
		t.shares = append(t.shares, share{sender: s})
	}
	return &t.shares[index]
}

// Settle counts the outcome, and ends the tally. The text of a failure must be fit for the tenant to read.
func (t *Tally) Settle(repeat bool, failure error) {
	var kind Kind
	var detail string
	if failure != nil {
		kind, detail = kindOf(failure), failure.Error()
	}

	t.registry.mu.Lock()
	for i := range t.shares {
		s := &t.shares[i]
		switch {
		case failure != nil:
			s.sender.note(kind, s.rows, detail, t.origin, t.arrival)
		case repeat:
			s.sender.repeats++
		default:
			t.storeLocked(s)
		}
	}
	t.registry.mu.Unlock()
	if t.request != nil {
		t.request.markWritten(t.tenant, failure != nil && len(t.shares) > 0)
	}

	clear(t.shares)
	clear(t.indexOf)
	*t = Tally{shares: t.shares[:0], indexOf: t.indexOf}
	tallies.Put(t)
}

func (t *Tally) storeLocked(s *share) {
	s.sender.stored.add(t.table, s.rows)
	for repair, records := range s.repairs {
		if records > 0 {
			s.sender.note(Kind(rows.Repair(repair).String()), records, "", t.origin, t.arrival)
		}
	}

	offset := time.UnixMicro(s.newest).Sub(t.arrival)
	switch {
	case s.repairs[rows.FutureTime] > 0: // the rows have lost that time
		s.sender.note(ClockAhead, 0, "records were more than a day ahead of this node's clock", t.origin, t.arrival)
	case offset > maxAhead:
		s.sender.note(ClockAhead, 0, "", t.origin, t.arrival).offset = offset
	case offset < -maxBehind:
		s.sender.note(ClockBehind, 0, "", t.origin, t.arrival).offset = offset
	}
}
