package senders

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/otlp/record"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

var local = Origin{Protocol: "otlp/http", Address: netip.MustParseAddr("127.0.0.1"), UserAgent: "test"}

// resource is some logs of a service. A zero time needs a repair.
type resource struct {
	service string
	logs    int
	at      time.Time
}

type built struct {
	batch   *rows.Batch
	repairs *rows.RepairCounts
}

func build(resources ...resource) built {
	builder := &rows.Builder{}
	builder.Begin(schema.Logs.Table, time.Now())
	for _, r := range resources {
		heading := builder.NewResource()
		heading.Attributes.List = append(heading.Attributes.List, record.Value{Key: "service.name", Kind: record.StringValue, Text: r.service})
		builder.BeginResource(heading)
		builder.BeginScope(builder.NewScope())
		for range r.logs {
			log := builder.NewLog()
			if !r.at.IsZero() {
				log.Time = uint64(r.at.UnixNano())
			}
			builder.AddLog(log)
		}
		builder.EndScope()
		builder.EndResource()
	}
	return built{builder.Finish(), &builder.Repairs}
}

func (b built) write(ctx context.Context, r *Registry, tenant string, repeat bool, failure error) {
	tally := r.Tally(ctx, tenant)
	tally.Count(ctx, b.batch, b.repairs, time.Now())
	tally.Settle(repeat, failure)
}

func store(r *Registry, tenant string, resources ...resource) {
	build(resources...).write(r.Begin(context.Background(), local), r, tenant, false, nil)
}

func hear(r *Registry, tenant, service string) {
	Note(r.Begin(context.Background(), local), Subject{Tenant: tenant, Service: service}, Empty, "")
}

func summary(list SenderList) (lines []string) {
	for _, s := range list.Senders {
		line := fmt.Sprintf("%s stored=%d repeats=%d", s.Service, s.Stored.Logs, s.Repeats)
		for _, p := range s.Problems {
			line += fmt.Sprintf(" %s=%d/%d", p.Kind, p.Requests, p.Records)
		}
		lines = append(lines, line)
	}
	return lines
}

func TestEachServiceOfARequestHasItsOwnCounts(t *testing.T) {
	r, now := New(), time.Now()
	store(r, "main",
		resource{"sound", 3, now}, resource{"untimed", 2, time.Time{}}, resource{"sound", 4, now}, resource{"untimed", 1, now},
		resource{"fast", 1, now.Add(time.Hour)}, resource{"very fast", 2, now.Add(72 * time.Hour)}, resource{"slow", 1, now.Add(-3 * time.Hour)},
		resource{"long", 1, now.Add(-3 * time.Hour)}, resource{"long", 1, now})
	list := r.List("main", true)
	require.Equal(t, []string{
		"fast stored=1 repeats=0 clock_ahead=1/0", "long stored=2 repeats=0", "slow stored=1 repeats=0 clock_behind=1/0", "sound stored=7 repeats=0",
		"untimed stored=3 repeats=0 missing_time=1/2", "very fast stored=2 repeats=0 future_time=1/2 clock_ahead=1/0",
	}, summary(list))
	require.Contains(t, list.Senders[0].Problems[0].Detail, "60 minutes ahead")
	require.Contains(t, list.Senders[2].Problems[0].Detail, "3 hours old")
}

func TestOnlyWhatIsStoredCountsAsStored(t *testing.T) {
	r, logs := New(), build(resource{"a", 5, time.Time{}})
	logs.write(r.Begin(t.Context(), local), r, "main", true, nil)
	refused, busy := r.Begin(t.Context(), local), errs.Throttled.Errorf("full")
	logs.write(refused, r, "main", false, busy)
	Refuse(refused, Subject{}, busy) // as the receiver does next
	require.Equal(t, []string{"a stored=0 repeats=1 busy=1/5"}, summary(r.List("main", true)))
}

func TestAFloodOfNamesPushesOutNobodyElse(t *testing.T) {
	r := New()
	hear(r, "quiet", "once")
	hear(r, "noisy", "regular")
	time.Sleep(time.Microsecond)
	hear(r, "noisy", "regular")
	Refuse(r.Begin(t.Context(), Origin{Address: netip.MustParseAddr("192.0.2.1")}), Subject{}, errors.New("first"))

	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before, long := heap(), strings.Repeat("x", 32<<10)
	for i := range 5000 {
		text := fmt.Sprint(i, long)
		origin := Origin{Address: local.Address, UserAgent: text}
		Refuse(r.Begin(t.Context(), origin), Subject{Tenant: "noisy", Service: text}, errors.New(text))
		Refuse(r.Begin(t.Context(), origin), Subject{Service: text}, errors.New(text))
	}
	require.Less(t, heap()-before, int64(4<<20))

	noisy := r.List("noisy", false)
	require.Len(t, noisy.Senders, maxPerTenant)
	require.EqualValues(t, 5001-maxPerTenant, noisy.Forgotten)
	require.Equal(t, "regular", noisy.Senders[maxPerTenant-1].Service)
	require.Len(t, noisy.Senders[0].Service, maxService+len("..."))
	require.Len(t, r.List("quiet", false).Senders, 1)
	require.Len(t, r.List("absent", true).Senders, 2, "one for each address")
}

func TestTheLargestTenantGivesWay(t *testing.T) {
	r := New()
	hear(r, "quiet", "once")
	for tenant := range 6 {
		for i := range maxPerTenant {
			hear(r, fmt.Sprint("t", tenant), fmt.Sprint(i))
		}
	}
	total := len(r.List("quiet", false).Senders)
	require.Equal(t, 1, total)
	for tenant := range 6 {
		kept := len(r.List(fmt.Sprint("t", tenant), false).Senders)
		require.InDelta(t, maxSenders/6, kept, 2)
		total += kept
	}
	require.Equal(t, maxSenders, total)
}

func TestOneRequestAddsOnlySoManyServices(t *testing.T) {
	r := New()
	var resources []resource
	for i := range 3000 {
		resources = append(resources, resource{fmt.Sprint("s", i), 1, time.Now()})
	}
	store(r, "main", resources...)
	lines := summary(r.List("main", true))
	require.Len(t, lines, maxShares+1)
	require.Equal(t, "(other services) stored=2500 repeats=0", lines[0])
}

func TestWritersAndReadersAtOnce(t *testing.T) {
	r := New()
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			for range 50 {
				store(r, "main", resource{"a", 2, time.Now()})
				r.List("main", true)
			}
		})
	}
	writers.Wait()
	require.Equal(t, []string{"a stored=800 repeats=0"}, summary(r.List("main", true)))
}

func TestEveryRepairHasAdvice(t *testing.T) {
	for repair := range len(rows.RepairCounts{}) {
		name := rows.Repair(repair).String()
		require.Equal(t, Repaired, explanations[Kind(name)].effect, name)
	}
}

// The race detector makes pools drop what they are given, so this keeps one tally's memory itself.
func TestAKnownSenderAllocatesNothing(t *testing.T) {
	r, logs := New(), build(resource{"a", 5, time.Now()}, resource{"untimed", 5, time.Time{}}, resource{"slow", 5, time.Now().Add(-time.Hour)})
	ctx := r.Begin(t.Context(), local)
	tally := r.Tally(ctx, "main")
	require.Zero(t, testing.AllocsPerRun(100, func() {
		tally.Count(ctx, logs.batch, logs.repairs, time.Now())
		for i := range tally.shares {
			tally.storeLocked(&tally.shares[i])
		}
	}))
}

func BenchmarkTally(b *testing.B) {
	for _, shape := range []struct{ services, logs int }{{1, 1}, {1, 1000}, {20, 5}} {
		b.Run(fmt.Sprintf("%d services of %d logs", shape.services, shape.logs), func(b *testing.B) {
			var resources []resource
			for i := range shape.services {
				resources = append(resources, resource{fmt.Sprint("service-", i), shape.logs, time.Now()})
			}
			r, logs := New(), build(resources...)
			ctx := r.Begin(b.Context(), local)
			b.ReportAllocs()
			for b.Loop() {
				logs.write(ctx, r, "main", false, nil)
			}
		})
	}
}
