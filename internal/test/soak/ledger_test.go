package soak

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// ledger has every request that was ever sent, however often.
type ledger struct {
	// maxAge has every tenant. Zero is for ever.
	maxAge map[string]time.Duration
	grace  time.Duration

	mu      sync.Mutex
	entries map[string]*entry
}

type place struct {
	tenant string
	signal otlpdata.Signal
}

type entry struct {
	place
	name  string
	first int64
	count int
	sent  time.Time

	// kept is when it was acknowledged, or else first seen in the lake. From then on it must stay.
	kept         time.Time
	acknowledged bool
	// refused is a reply that says that nothing was stored.
	refused bool
	// seen and expired are what audits of the live lake have found.
	seen    bool
	expired time.Time
}

func newLedger(maxAge map[string]time.Duration, grace time.Duration) *ledger {
	return &ledger{maxAge: maxAge, grace: grace, entries: map[string]*entry{}}
}

// open comes before a request is sent. All names are of one length.
func (l *ledger) open(to place, first int64, count int) *entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := &entry{place: to, name: fmt.Sprintf("request-%09d", len(l.entries)), first: first, count: count, sent: time.Now()}
	l.entries[e.name] = e
	return e
}

func (e *entry) request() otlpdata.Request { return records(e.signal, e.name, e.first, e.count) }

func (l *ledger) settle(e *entry, result outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e.acknowledged, e.refused = result == acknowledged, result == shed
	if e.acknowledged && e.kept.IsZero() {
		e.kept = time.Now()
	}
}

// mayExpire is the documented rule. A request arrived no earlier than it was sent.
func (l *ledger) mayExpire(e *entry, by time.Time) bool {
	age := l.maxAge[e.tenant]
	return age > 0 && by.Sub(time.UnixMicro(e.first)) > age && by.Sub(e.sent) > l.grace
}

// holding is what a table has under one request's name.
type holding struct {
	place
	Name                   string
	Rows, Distinct, Intact int
	First, Last            int64
}

// contents is a whole lake, each table as it was at some moment from began to ended.
type contents struct {
	began, ended time.Time
	holdings     []holding
}

func (l *ledger) read(t *testing.T, admin *tarntest.Caller) (holdings []holding) {
	for tenant := range l.maxAge {
		for _, signal := range telemetrytest.Signals {
			sql := fmt.Sprintf(`SELECT {name: resource_schema_url, rows: count(*), "distinct": bit_count(bitstring_agg(us %% %d, 0, %[1]d)),
				intact: count(*) FILTER (%s), first: min(us), last: max(us)} FROM (SELECT *, epoch_us(time) AS us FROM %s) GROUP BY resource_schema_url`,
				maxRecords, isIntact[signal], telemetrytest.TableOf(signal).Name)
			var result struct {
				Rows      [][1]holding
				Truncated bool
			}
			require.NoError(t, json.Unmarshal([]byte(admin.With("Tarn-Tenant", tenant).Expect(tarntest.Query(sql), http.StatusOK, "").Body), &result))
			require.False(t, result.Truncated)
			for _, row := range result.Rows {
				row[0].place = place{tenant, signal}
				holdings = append(holdings, row[0])
			}
		}
	}
	return holdings
}

// audit checks a running server, while requests go on, and notes what it has seen and what has expired.
func (l *ledger) audit(t *testing.T, admin *tarntest.Caller) []string {
	lake := contents{began: time.Now()}
	admin.Expect(`POST /api/v1/maintenance/run {"task": "flush"}`, http.StatusOK, "")
	lake.holdings = l.read(t, admin)
	lake.ended = time.Now()
	faults, found := l.compare(lake)
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		if found[e] && e.kept.IsZero() {
			e.kept = lake.ended
		}
		e.seen = e.seen || found[e]
		if !found[e] && e.wasKept(lake.began) && e.expired.IsZero() {
			e.expired = lake.ended
		}
	}
	return faults
}

func (e *entry) wasKept(by time.Time) bool { return !e.kept.IsZero() && e.kept.Before(by) }

func (l *ledger) compare(lake contents) (faults []string, found map[*entry]bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	found = map[*entry]bool{}
	for _, h := range lake.holdings {
		e := l.entries[h.Name]
		found[e] = true
		if fault := l.judge(e, h, lake); fault != "" {
			faults = append(faults, fmt.Sprintf("%s: %+v, sent as %+v", fault, h, e))
		}
	}
	for _, e := range l.entries {
		if !found[e] && e.wasKept(lake.began) && !l.mayExpire(e, lake.ended) {
			faults = append(faults, fmt.Sprintf("lost: %+v", e))
		}
	}
	return faults, found
}

func (l *ledger) judge(e *entry, h holding, lake contents) (fault string) {
	switch {
	case e == nil:
		return "never sent"
	case e.place != h.place:
		return "misplaced"
	case e.refused:
		return "refused but stored"
	case !e.expired.IsZero() && e.expired.Before(lake.began):
		return "revived"
	case h.Distinct != h.Rows:
		return "repeated"
	case h.Intact != h.Rows || h.First < e.first || h.Last >= e.first+int64(e.count):
		return "altered"
	case h.Rows != e.count && !l.mayExpire(e, lake.ended):
		return "partial"
	}
	return ""
}

// totals count requests, but for rows.
type totals struct {
	acknowledged, rows, expired, expiredUnseen, refused, unanswered int
}

func (l *ledger) totals() (sum totals) {
	l.mu.Lock()
	defer l.mu.Unlock()
	count := func(n *int, holds bool) {
		if holds {
			*n++
		}
	}
	for _, e := range l.entries {
		count(&sum.acknowledged, e.acknowledged)
		if e.acknowledged {
			sum.rows += e.count
		}
		count(&sum.expired, !e.expired.IsZero())
		count(&sum.expiredUnseen, !e.expired.IsZero() && !e.seen)
		count(&sum.refused, e.refused)
		count(&sum.unanswered, !e.acknowledged && !e.refused)
	}
	return sum
}
