package otlpdecode_test

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/otlp/otlpdecode"
	"github.com/tarnhq/tarn/internal/table/pdatarows"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// measure returns the most that a request reserved, and what it holds once its record of the log is made.
func measure(t *testing.T, signal otlpdata.Signal, body string, isJSON, byPdata bool) (reserved, held int64) {
	reserve := func(total int64) error {
		reserved = max(reserved, total)
		return nil
	}
	budget := otlpdecode.Budget{ForPdata: byPdata, Reserve: reserve}
	live := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // a pool keeps what earlier work left in it through one
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := live()
	sent := []byte(body)
	request := otlpdecode.FromProto(signal, sent)
	var err error
	if isJSON {
		request, err = otlpdecode.FromJSON(signal, sent, budget)
		require.NoError(t, err)
	}
	builder, sink := new(rows.Builder), otlpdata.NewSink(signal)
	var batch *rows.Batch
	if byPdata {
		_, _ = request.Decode(sink, budget)
		payload := pdatarows.Payload{Request: sink.Request, Budget: rows.Budget{Reserve: reserve, Estimate: reserved, Body: int64(request.WireSize())}}
		batch, err = payload.Build(builder, arrival)
	} else {
		builder.Begin(pdatarows.TableOf(signal), arrival)
		builder.Charge(rows.Budget{Reserve: reserve, Body: int64(request.WireSize())})
		_, _ = request.Decode(builder, otlpdecode.Budget{Reserve: builder.Estimate})
		held = live() - before
		batch = builder.Finish()
		err = builder.EndCharge()
	}
	require.NoError(t, err)
	require.Positive(t, batch.Len)
	logged := batch.AppendBinary(nil)
	held = max(held, live()-before)
	runtime.KeepAlive([]any{body, sent, request, builder, sink, batch, logged})
	return reserved, held
}

func numbered(n int, part func(i int) string) string {
	var all strings.Builder
	for i := range n {
		all.WriteString(part(i))
	}
	return all.String()
}

// withSharedNotes has a resource with many long notes, and logs that each have another note of their own.
func withSharedNotes(logs int) string {
	resource := numbered(62, func(i int) string {
		return field(1, pair(fmt.Sprint(strings.Repeat("k", 250), i/2), field(1, strings.Repeat("v", 250))))
	})
	return field(1, field(1, resource), field(2, numbered(logs, func(i int) string { return field(2, fixed(1, uint64(1772445600000+i))) })))
}

func TestSharedNotesAreShortAndKeepEachKind(t *testing.T) {
	requireCells(t, otlpdecode.FromProto(otlpdata.Logs, []byte(withSharedNotes(1))), cells{
		"repairs": notes(note("repeated_key", "resource"), note("missing_service", "service"), note("time_unit", "time", `"original":1772445600000`)),
	})
}

func TestRowsPastTheBudgetAreNotBuilt(t *testing.T) {
	const limit = 20 << 20
	refusal := errors.New("no more")
	reserve := func(total int64) error {
		if total > limit {
			return refusal
		}
		return nil
	}
	request := wrapProto(otlpdata.Logs, field(6, pair("k", field(1, strings.Repeat("\x01", 4_000_000)))))
	builder := new(rows.Builder)
	builder.Charge(rows.Budget{Reserve: reserve})
	builder.Begin(pdatarows.TableOf(otlpdata.Logs), arrival)
	_, _ = request.Decode(builder, otlpdecode.Budget{Reserve: builder.Estimate})
	require.Less(t, builder.Finish().MemorySize(), 1<<10)
	require.ErrorIs(t, builder.EndCharge(), refusal)

	builder.Begin(pdatarows.TableOf(otlpdata.Logs), arrival)
	_, err := wrapProto(otlpdata.Logs, field(6, pair("k", field(1, "\n")))).Decode(builder, otlpdecode.Budget{})
	require.NoError(t, err)
	require.JSONEq(t, `{"k":"\n"}`, cell(builder.Finish(), 0, "attributes"), "the next request is whole")
}

func TestWhatIsReservedCoversTheDensestRequests(t *testing.T) {
	const n = 20_000
	many := func(part string) string { return strings.Repeat(part, n) }
	one := func(member ...string) string { return field(1, field(2, field(2, member...))) }
	for name, c := range map[string]struct {
		signal otlpdata.Signal
		body   string
	}{
		"resources":    {otlpdata.Logs, many(field(1, field(2, field(2))))},
		"spans":        {otlpdata.Traces, field(1, field(2, many(field(2))))},
		"events":       {otlpdata.Traces, one(many(field(11)))},
		"links":        {otlpdata.Traces, one(many(field(13)))},
		"odd ids":      {otlpdata.Logs, field(1, field(2, many(field(2, field(9, "x"), field(10, "y")))))},
		"attributes":   {otlpdata.Logs, one(many(field(6)))},
		"elements":     {otlpdata.Logs, one(field(5, field(5, many(field(1)))))},
		"entities":     {otlpdata.Logs, field(1, field(1, many(field(3))), field(2, field(2)))},
		"metrics":      {otlpdata.Metrics, field(1, field(2, many(field(2, field(10, field(1))))))},
		"exemplars":    {otlpdata.Metrics, one(field(1, "m"), field(5, field(1, many(field(5)))))},
		"buckets":      {otlpdata.Metrics, one(field(10, field(1, field(8, field(2, many("\x01\x01\x01"))))))},
		"counts":       {otlpdata.Metrics, one(field(9, field(1, field(6, many("1234567812345678")))))},
		"quantiles":    {otlpdata.Metrics, one(field(11, field(1, many(field(6)))))},
		"text":         {otlpdata.Logs, one(field(6, pair("k", field(1, many("plain text, as most of it is; ")))))},
		"shared notes": {otlpdata.Logs, withSharedNotes(n)},
		"own notes": {otlpdata.Logs, field(1, field(2, numbered(n/20, func(i int) string {
			return field(2, strings.Repeat(field(6, pair(fmt.Sprint(strings.Repeat("\x01", 240), i))), 8))
		})))},
		"escapes":      {otlpdata.Logs, one(field(6, pair("k", field(1, many(strings.Repeat("\x01", 20))))))},
		"escaped keys": {otlpdata.Logs, one(numbered(n/20, func(i int) string { return field(6, pair(fmt.Sprint(strings.Repeat("\x01", 400), i))) }))},
		"nulls": {otlpdata.Logs, field(1, field(2, numbered(n/20, func(i int) string {
			return field(2, field(5, field(5, strings.Repeat(field(1), 500+i%2))))
		})))},
		"JSON spans": {otlpdata.Traces, wrap(otlpdata.Traces, many("{},")+"{}")},
		"JSON words": {otlpdata.Logs, wrap(otlpdata.Logs, `{"body":[`+many("1,")+`1]}`)},
		"JSON names": {otlpdata.Logs, wrap(otlpdata.Logs, `{`+many(`"a":1,`)+`"flags":1}`)},
	} {
		for _, byPdata := range []bool{false, true} {
			reserved, held := measure(t, c.signal, c.body, c.body[0] == '{', byPdata)
			assert.GreaterOrEqual(t, reserved, held, "%s, by pdata: %t", name, byPdata)
		}
	}
}

func TestWhatOrdinaryRequestsReserveIsNear(t *testing.T) {
	for _, signal := range telemetrytest.Signals {
		body, _ := encode(t, telemetrytest.NewGenerator(1).Request(signal, 5_000))
		for _, byPdata := range []bool{false, true} {
			reserved, held := measure(t, signal, string(body), false, byPdata)
			require.GreaterOrEqual(t, reserved, held, signal)
			require.Less(t, reserved, 3*held, signal)
		}
	}
}
