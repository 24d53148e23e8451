package rows

import (
	"encoding/hex"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/otlp/record"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// These tests drive the builder as a wire decoder does. Those of table/pdatarows have each repair.

var (
	arrival = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	sentAt  = uint64(arrival.UnixNano())
)

// build wraps records in one resource and one scope.
func build(b *Builder, table *schema.Table, records func()) *Batch {
	b.Begin(table, arrival)
	resource := b.NewResource()
	resource.Attributes.AddString("service.name", "cart")
	b.BeginResource(resource)
	b.BeginScope(b.NewScope())
	records()
	b.EndScope()
	b.EndResource()
	return b.Finish()
}

func addEveryKind(to *record.Values) {
	to.AddString("s", `a "b"`)
	outer := to.BeginMap("m")
	to.AddBool("z", true)
	inner := to.BeginArray("list")
	to.AddInt("", 1)
	to.End(to.BeginMap(""))
	to.AddEmpty("")
	to.End(inner)
	to.End(outer)
	to.AddDouble("d", 2)
	to.AddBytes("b", someBytes)
}

var someBytes = []byte{0xff, 0}

func TestValuesAreStoredAsSortedJSON(t *testing.T) {
	var b Builder
	batch := build(&b, schema.Logs.Table, func() {
		for range 2 { // the second has a known shape
			log := b.NewLog()
			log.Time = sentAt
			addEveryKind(&log.Attributes)
			b.AddLog(log)
		}
	})
	require.Equal(t, 2, batch.Len)
	for index := range int32(2) {
		row := Row{batch, index}
		require.Equal(t, `{"b":"/wA=","d":2.0,"m":{"list":[1,{},null],"z":true},"s":"a \"b\""}`, row.View(schema.Logs.Attributes))
		require.False(t, row.Has(schema.Logs.Repairs))
		require.False(t, row.Has(schema.Logs.Body))
	}
}

func TestTheSameKeysAtOtherDepthsAreAnotherShape(t *testing.T) {
	var b Builder
	batch := build(&b, schema.Logs.Table, func() {
		for _, nest := range []bool{false, true, false} {
			log := b.NewLog()
			outer := log.Attributes.BeginMap("a")
			log.Attributes.AddInt("b", 1)
			if nest {
				log.Attributes.End(outer)
			}
			b.AddLog(log)
		}
	})
	for index, want := range []string{`{"a":{},"b":1}`, `{"a":{"b":1}}`, `{"a":{},"b":1}`} {
		require.Equal(t, want, Row{batch, int32(index)}.View(schema.Logs.Attributes))
	}
}

func TestADecoderMayReuseItsBuffer(t *testing.T) {
	var b Builder
	buffer := make([]byte, 2)
	batch := build(&b, schema.Logs.Table, func() {
		for _, text := range []string{"ak", "bk"} { // their shapes share a slot
			copy(buffer, text)
			log := b.NewLog()
			log.Body.AddString("", asString(buffer))
			log.Attributes.AddString(asString(buffer), asString(buffer))
			b.AddLog(log)
		}
	})
	clear(buffer)
	require.Equal(t, "ak", Row{batch, 0}.View(schema.Logs.Body))
	require.Equal(t, `{"ak":"ak"}`, Row{batch, 0}.View(schema.Logs.Attributes))
	require.Equal(t, `{"bk":"bk"}`, Row{batch, 1}.View(schema.Logs.Attributes))
}

func TestWhatADecoderAbandonsLeavesNoTrace(t *testing.T) {
	addPlainSpan := func(b *Builder) {
		span := b.NewSpan()
		span.Start, span.End = sentAt, sentAt
		span.AddEvent()
		b.AddSpan(span)
	}
	var fresh, used Builder
	want := build(&fresh, schema.Spans.Table, func() { addPlainSpan(&fresh) })

	used.Begin(schema.Spans.Table, arrival)
	used.BeginResource(used.NewResource()) // which notes a missing service
	used.BeginScope(used.NewScope())
	used.AddSpan(used.NewSpan())
	got := build(&used, schema.Spans.Table, func() {
		abandoned := used.NewSpan()
		abandoned.Name = "abandoned"
		abandoned.Attributes.BeginMap("open")
		abandoned.AddEvent().Attributes.AddInt("n", 1)
		abandoned.AddLink()
		addPlainSpan(&used)
	})
	require.Equal(t, want.AppendBinary(nil), got.AppendBinary(nil))
	require.Zero(t, used.Repairs)
}

func TestAWarmBuilderAllocatesNothing(t *testing.T) {
	var b Builder
	for table, add := range map[*schema.Table]func(){
		schema.Spans.Table: func() {
			span := b.NewSpan()
			span.Start, span.End = sentAt, sentAt
			span.TraceID[0] = 1
			addEveryKind(&span.Attributes)
			addEveryKind(&span.AddEvent().Attributes)
			addEveryKind(&span.AddLink().Attributes)
			b.AddSpan(span)
		},
		schema.Logs.Table: func() {
			log := b.NewLog()
			log.ObservedTime = sentAt // the commonest repair
			log.SeverityText = "WARNING"
			body := log.Body.BeginMap("")
			addEveryKind(&log.Body)
			log.Body.End(body)
			b.AddLog(log)
		},
		schema.Metrics.Table: func() {
			metric := b.NewMetric()
			metric.Type = record.Histogram
			b.BeginMetric(metric)
			point := b.NewPoint()
			point.Time = sentAt
			point.Bounds = append(point.Bounds, 1)
			point.Counts = append(point.Counts, 2, 3)
			addEveryKind(&point.AddExemplar().Attributes)
			b.AddPoint(point)
			b.EndMetric()
		},
	} {
		request := func() {
			build(&b, table, func() {
				for range 100 {
					add()
				}
			})
		}
		require.Zero(t, testing.AllocsPerRun(5, request), table.Name)
		require.Equal(t, 100, b.batch.Len)
	}
}

func TestAServiceThatIsNoStringIsSpeltOut(t *testing.T) {
	for f, want := range map[float64]string{2: "2", 0.5: "0.5", 1e-7: "1e-7", 1e-10: "1e-10", 1e21: "1e+21"} {
		var resource record.Values
		resource.AddDouble("service.name", f)
		require.Equal(t, want, serviceName(&resource.List[0]))
	}
}

func TestIDsAreLowercaseHex(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for range 200 {
		var id record.TraceID
		_, _ = random.Read(id[:])
		require.Equal(t, hex.EncodeToString(id[:]), string(appendHex(nil, id[:])))
	}
}

func TestEveryRepairHasANameAndIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/schema.md")
	require.NoError(t, err)
	for repair := range repairKinds {
		require.NotEmpty(t, repair.String(), "repair %d", repair)
		require.True(t, strings.Contains(string(page), "\n| `"+repair.String()+"` |"), "docs/schema.md has no row for %s", repair)
	}
}

// depguard sees only direct imports.
func TestNoImportLeadsToTheCollector(t *testing.T) {
	packages, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	require.Contains(t, string(packages), "internal/table/schema")
	require.NotContains(t, string(packages), "go.opentelemetry.io")
}
