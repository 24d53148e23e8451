package otlpdecode_test

import (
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
	budget := otlpdecode.Budget{ForPdata: byPdata, Reserve: func(total int64) error {
		reserved = max(reserved, total)
		return nil
	}}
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
		batch = rowsOfPdata(sink.Request)
	} else {
		builder.Begin(pdatarows.TableOf(signal), arrival)
		_, _ = request.Decode(builder, budget)
		held = live() - before
		batch = builder.Finish()
	}
	logged := batch.AppendBinary(nil)
	held = max(held, live()-before)
	runtime.KeepAlive([]any{body, sent, request, builder, sink, batch, logged})
	return reserved, held
}

func TestWhatIsReservedCoversTheDensestRequests(t *testing.T) {
	const n = 20_000
	many := func(part string) string { return strings.Repeat(part, n) }
	one := func(member ...string) string { return field(1, field(2, field(2, member...))) }
	for name, c := range map[string]struct {
		signal otlpdata.Signal
		body   string
	}{
		"resources":  {otlpdata.Logs, many(field(1, field(2, field(2))))},
		"spans":      {otlpdata.Traces, field(1, field(2, many(field(2))))},
		"events":     {otlpdata.Traces, one(many(field(11)))},
		"links":      {otlpdata.Traces, one(many(field(13)))},
		"odd ids":    {otlpdata.Logs, field(1, field(2, many(field(2, field(9, "x"), field(10, "y")))))},
		"attributes": {otlpdata.Logs, one(many(field(6)))},
		"elements":   {otlpdata.Logs, one(field(5, field(5, many(field(1)))))},
		"entities":   {otlpdata.Logs, field(1, field(1, many(field(3))), field(2, field(2)))},
		"metrics":    {otlpdata.Metrics, field(1, field(2, many(field(2, field(10, field(1))))))},
		"exemplars":  {otlpdata.Metrics, one(field(5, field(1, many(field(5)))))},
		"buckets":    {otlpdata.Metrics, one(field(10, field(1, field(8, field(2, many("\x01\x01\x01"))))))},
		"counts":     {otlpdata.Metrics, one(field(9, field(1, field(6, many("1234567812345678")))))},
		"quantiles":  {otlpdata.Metrics, one(field(11, field(1, many(field(6)))))},
		"text":       {otlpdata.Logs, one(field(6, pair("k", field(1, many("plain text, as most of it is; ")))))},
		"JSON spans": {otlpdata.Traces, wrap(otlpdata.Traces, many("{},")+"{}")},
		"JSON words": {otlpdata.Logs, wrap(otlpdata.Logs, `{"body":[`+many("1,")+`1]}`)},
		"JSON names": {otlpdata.Logs, wrap(otlpdata.Logs, `{`+many(`"a":1,`)+`"a":1}`)},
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
