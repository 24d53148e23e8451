// Package telemetrytest makes telemetry for tests, and compares what comes back with what was sent.
package telemetrytest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/xpdata/entity"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

// Epoch is where generated times start, unless a Generator is told otherwise.
var Epoch = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// Signals lists every signal.
var Signals = []otlpdata.Signal{otlpdata.Traces, otlpdata.Logs, otlpdata.Metrics}

// Generator makes requests that set every OTLP field, with odd but valid values.
type Generator struct {
	*rand.Rand
	// Records get times from Start until Start+Spread.
	Start  time.Time
	Spread time.Duration
	traces []pcommon.TraceID
}

// NewGenerator spreads its records over three days from Epoch.
func NewGenerator(seed uint64) *Generator {
	return &Generator{Rand: rand.New(rand.NewPCG(seed, 0)), Start: Epoch, Spread: 72 * time.Hour}
}

// Request makes a request of exactly size records.
func (g *Generator) Request(signal otlpdata.Signal, size int) otlpdata.Request {
	switch signal {
	case otlpdata.Traces:
		return otlpdata.FromTraces(g.tracesOf(size))
	case otlpdata.Logs:
		return otlpdata.FromLogs(g.logsOf(size))
	default:
		return otlpdata.FromMetrics(g.metricsOf(size))
	}
}

// Pick returns one of the choices.
func Pick[T any](g *Generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// shares splits total into a few parts, some of them empty.
func (g *Generator) shares(total int) []int {
	parts := make([]int, 1+g.IntN(3))
	for i := range len(parts) - 1 {
		parts[i] = g.IntN(total + 1)
		total -= parts[i]
	}
	parts[len(parts)-1] = total
	return parts
}

func (g *Generator) time() pcommon.Timestamp {
	return pcommon.NewTimestampFromTime(g.Start.Add(time.Duration(g.Int64N(int64(g.Spread)))))
}

// anyTime is for the fields that are stored whatever they hold.
func (g *Generator) anyTime() pcommon.Timestamp {
	return Pick(g, g.time(), g.time(), 0, 1, math.MaxInt64, math.MaxUint64)
}

func (g *Generator) text() string {
	return Pick(g, "", "a", "GET /cart", "it's", `say "hi"`, `back\slash`, "line\nbreak\r\t", "nul\x00\x1f\x7f", "żółć 日本語 🦆",
		"\u2028\ufffd\ufeff", "NULL", "null", "<b>&amp;</b>", "[1, 2]", "{}", " padded ", "0.5", fmt.Sprintf("id-%x", g.Uint32()))
}

func (g *Generator) integer() int64 {
	return Pick(g, 0, 1, -1, 200, 9007199254740993, math.MinInt64, math.MaxInt64, g.Int64N(1000))
}

func (g *Generator) double() float64 {
	return Pick(g, 0, math.Copysign(0, -1), 2, 0.1, -1.5e-9, 1e21, 1e20, math.MaxFloat64, math.SmallestNonzeroFloat64,
		math.NaN(), math.Inf(1), math.Inf(-1), g.NormFloat64())
}

func (g *Generator) count() uint64 { return Pick(g, 0, 1, math.MaxUint64, g.Uint64N(1000)) }

func (g *Generator) smallCount() uint32 { return Pick[uint32](g, 0, 0, 0, 3, math.MaxUint32) }

func (g *Generator) value(into pcommon.Value, depth int) {
	switch g.IntN(9 - 2*min(depth/2, 1)) {
	case 0:
	case 1:
		into.SetInt(g.integer())
	case 2:
		into.SetDouble(g.double())
	case 3:
		into.SetBool(g.IntN(2) == 0)
	case 4:
		into.SetEmptyBytes().FromRaw([]byte(g.text() + Pick(g, "", "\xff")))
	case 7:
		g.oddAttributes(into.SetEmptyMap(), depth+1)
	case 8:
		list := into.SetEmptySlice()
		for range g.IntN(3) {
			g.value(list.AppendEmpty(), depth+1)
		}
	default:
		into.SetStr(g.text())
	}
}

func (g *Generator) oddAttributes(into pcommon.Map, depth int) {
	for range g.IntN(4) {
		g.value(into.PutEmpty(Pick(g, "a.b", "a_b", "A.b", "a", "$x", "/p~0", "mixed", g.text())), depth)
	}
}

// attributes has keys that keep to one type, as most real ones do, beside odd ones.
func (g *Generator) attributes(into pcommon.Map) {
	g.oddAttributes(into, 0)
	if g.IntN(4) > 0 {
		into.PutStr("http.route", Pick(g, "/cart", "/checkout", "/", g.text()))
		into.PutInt("http.response.status_code", Pick(g, 200, 200, 404, 500, g.integer()))
	}
	if g.IntN(2) == 0 {
		into.PutDouble("ratio", float64(g.IntN(8))/4)
		into.PutBool("cached", g.IntN(2) == 0)
	}
}

type level interface{ SetSchemaUrl(string) }

func (g *Generator) resource(at level, into pcommon.Resource) {
	at.SetSchemaUrl(g.text())
	g.oddAttributes(into.Attributes(), 0)
	into.Attributes().PutStr("host.name", Pick(g, "h1", "h2", "h3"))
	if g.IntN(8) > 0 {
		into.Attributes().PutStr("service.name", Pick(g, "cart", "checkout", "payment", "Żółć 'x'"))
	}
	into.SetDroppedAttributesCount(g.smallCount())
	for range Pick(g, 0, 0, 0, 2) {
		ref := entity.ResourceEntityRefs(into).AppendEmpty()
		ref.SetType(g.text())
		ref.SetSchemaUrl(g.text())
		ref.IdKeys().Append(g.text(), g.text())
		ref.DescriptionKeys().Append(g.text())
	}
}

func (g *Generator) scope(at level, into pcommon.InstrumentationScope) {
	at.SetSchemaUrl(g.text())
	into.SetName(g.text())
	into.SetVersion(g.text())
	g.oddAttributes(into.Attributes(), 0)
	into.SetDroppedAttributesCount(g.smallCount())
}

// traceID often repeats a recent id, so that traces span requests.
func (g *Generator) traceID() (id pcommon.TraceID) {
	switch choice := g.IntN(10); {
	case choice == 0:
	case choice < 7 && len(g.traces) > 0:
		id = Pick(g, g.traces[max(0, len(g.traces)-20):]...)
	default:
		g.fill(id[:])
		g.traces = append(g.traces, id)
	}
	return id
}

func (g *Generator) spanID() (id pcommon.SpanID) {
	if g.IntN(10) > 0 {
		g.fill(id[:])
	}
	return id
}

func (g *Generator) fill(id []byte) {
	for i := range id {
		id[i] = byte(g.Uint32())
	}
}
