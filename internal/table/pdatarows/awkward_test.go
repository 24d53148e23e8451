package pdatarows_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/otlp/record"
	"github.com/tarnhq/tarn/internal/table/pdatarows"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

var (
	sentAt  = pcommon.NewTimestampFromTime(telemetrytest.Epoch)
	arrival = telemetrytest.Epoch.Add(time.Hour)
	logs    = schema.Logs
)

// middle converts three records, and returns the second once it has found its neighbours untouched.
func middle(t *testing.T, request otlpdata.Request) rows.Row {
	t.Helper()
	var builder rows.Builder
	batch := pdatarows.Convert(&builder, request, arrival)
	require.Equal(t, 3, batch.Len)
	requireValidJSON(t, batch)
	for _, index := range []int32{0, 2} {
		neighbour := rows.Row{Batch: batch, Index: index}
		require.False(t, neighbour.Has(batch.Table.Repairs), neighbour.View(batch.Table.Repairs))
		require.Equal(t, telemetrytest.Epoch.UnixMicro(), neighbour.Word(batch.Table.Time))
	}
	row := rows.Row{Batch: batch, Index: 1}
	for repair, count := range builder.Repairs {
		noted := strings.Contains(row.View(batch.Table.Repairs), fmt.Sprintf(`"repair":"%s"`, rows.Repair(repair)))
		require.Equal(t, rows.BoolWord(noted), int64(count), "the count of %s", rows.Repair(repair))
	}
	return row
}

func logRow(t *testing.T, change func(plog.LogRecord)) rows.Row {
	t.Helper()
	request := telemetrytest.NamedLogs("cart", 3, telemetrytest.Epoch)
	change(request.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(1))
	return middle(t, request)
}

func spanRow(t *testing.T, change func(ptrace.Span)) rows.Row {
	t.Helper()
	traces := ptrace.NewTraces()
	resource := traces.ResourceSpans().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.name", "cart")
	spans := resource.ScopeSpans().AppendEmpty().Spans()
	for range 3 {
		span := spans.AppendEmpty()
		span.SetStartTimestamp(sentAt)
		span.SetEndTimestamp(sentAt + 5)
	}
	change(spans.At(1))
	return middle(t, otlpdata.FromTraces(traces))
}

func pointRow(t *testing.T, change func(pmetric.NumberDataPoint)) rows.Row {
	t.Helper()
	metrics := pmetric.NewMetrics()
	resource := metrics.ResourceMetrics().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.name", "cart")
	points := resource.ScopeMetrics().AppendEmpty().Metrics().AppendEmpty().SetEmptyGauge().DataPoints()
	for range 3 {
		points.AppendEmpty().SetTimestamp(sentAt)
	}
	change(points.At(1))
	return middle(t, otlpdata.FromMetrics(metrics))
}

func requireRepairs(t *testing.T, row rows.Row, want string) {
	t.Helper()
	require.Equal(t, want, row.View(row.Batch.Table.Repairs))
}

func TestMissingTime(t *testing.T) {
	const missing = `[{"repair":"missing_time","field":"time"}]`
	row := logRow(t, func(r plog.LogRecord) { r.SetTimestamp(0); r.SetObservedTimestamp(sentAt + 1234) })
	require.Equal(t, []int64{telemetrytest.Epoch.UnixMicro() + 1, 234}, []int64{row.Word(logs.Time), row.Word(logs.TimeNanos)})
	requireRepairs(t, row, missing)

	for _, row := range []rows.Row{
		logRow(t, func(r plog.LogRecord) { r.SetTimestamp(0) }),
		spanRow(t, func(s ptrace.Span) { s.SetStartTimestamp(0) }),
		pointRow(t, func(p pmetric.NumberDataPoint) { p.SetTimestamp(0) }),
	} {
		require.Equal(t, arrival.UnixMicro(), row.Word(row.Batch.Table.Time))
		require.Contains(t, row.View(row.Batch.Table.Repairs), strings.Trim(missing, "[]"))
	}
}

func TestFutureAndOldTimes(t *testing.T) {
	limit := pcommon.NewTimestampFromTime(arrival.Add(24 * time.Hour))
	for _, future := range []pcommon.Timestamp{limit + 1, math.MaxInt64 + 1, math.MaxUint64} {
		row := logRow(t, func(r plog.LogRecord) { r.SetTimestamp(future) })
		require.Equal(t, arrival.UnixMicro(), row.Word(logs.Time))
		requireRepairs(t, row, fmt.Sprintf(`[{"repair":"future_time","field":"time","original":%d}]`, future))

		row = logRow(t, func(r plog.LogRecord) { r.SetTimestamp(0); r.SetObservedTimestamp(future) })
		require.Equal(t, arrival.UnixMicro(), row.Word(logs.Time))
	}
	for _, kept := range []pcommon.Timestamp{limit, sentAt - 1e18} {
		row := logRow(t, func(r plog.LogRecord) { r.SetTimestamp(kept) })
		require.Equal(t, int64(kept/1000), row.Word(logs.Time))
		requireRepairs(t, row, "")
	}
}

func TestSpanThatEndsBeforeItStartsOrNever(t *testing.T) {
	for _, end := range []pcommon.Timestamp{0, sentAt - 1, math.MaxUint64} {
		row := spanRow(t, func(s ptrace.Span) { s.SetEndTimestamp(end) })
		require.Zero(t, row.Word(schema.Spans.Duration))
		requireRepairs(t, row, fmt.Sprintf(`[{"repair":"invalid_end","field":"duration_ns","original":%d}]`, end))
	}
}

func TestUnknownEnum(t *testing.T) {
	row := spanRow(t, func(s ptrace.Span) { s.SetKind(99) })
	require.Equal(t, "unspecified", row.View(schema.Spans.Kind))
	requireRepairs(t, row, `[{"repair":"unknown_enum","field":"kind","original":99}]`)
}

func TestMissingServiceIsNeverANeighbours(t *testing.T) {
	all := plog.NewLogs()
	for _, name := range []string{"cart", "nameless", "payment"} {
		telemetrytest.NamedLogs(name, 1, telemetrytest.Epoch).Logs.ResourceLogs().MoveAndAppendTo(all.ResourceLogs())
	}
	all.ResourceLogs().At(1).Resource().Attributes().Clear()
	row := middle(t, otlpdata.FromLogs(all))
	require.Equal(t, "unknown_service", row.View(logs.Service))
	require.Equal(t, "{}", row.View(logs.Resource))
	requireRepairs(t, row, `[{"repair":"missing_service","field":"service"}]`)
}

func TestInvalidUTF8(t *testing.T) {
	row := logRow(t, func(r plog.LogRecord) {
		r.Body().SetStr("a\xffb")
		r.SetSeverityText("\xc3")
		r.Attributes().PutEmptyMap("k\xfe").PutEmptySlice("in").AppendEmpty().SetStr("\xed\xa0\x80")
	})
	require.Equal(t, "a\ufffdb", row.View(logs.Body))
	require.Equal(t, "\ufffd", row.View(logs.SeverityText))
	require.Equal(t, "{\"k\ufffd\":{\"in\":[\"\ufffd\"]}}", row.View(logs.Attributes))
	require.Contains(t, row.View(logs.Repairs), `{"repair":"invalid_utf8","field":"body","original":"Yf9i"}`)
	require.True(t, utf8.ValidString(row.View(logs.Repairs)))

	const valid = "\x00\x1b\"'\\\n\u2028 日本"
	row = logRow(t, func(r plog.LogRecord) { r.Body().SetStr(valid); r.Attributes().PutStr("k", valid) })
	require.Equal(t, valid, row.View(logs.Body))
	require.Equal(t, valid, gjson.Get(row.View(logs.Attributes), "k").Str)
	requireRepairs(t, row, "")
}

func TestJSONTyping(t *testing.T) {
	row := logRow(t, func(r plog.LogRecord) {
		require.NoError(t, r.Attributes().FromRaw(map[string]any{
			"a.b": 9007199254740993, "a_b": 2.0, "A.b": "n/a", "a": map[string]any{"b": 0.5}, "": nil,
			"bytes": []byte{0xff, 0}, "odd": []any{math.NaN(), math.Inf(1), math.Inf(-1), 1e21, true},
		}))
	})
	require.Equal(t, `{"":null,"A.b":"n/a","a":{"b":0.5},"a.b":9007199254740993,"a_b":2.0,"bytes":"/wA=",`+
		`"odd":["NaN","Infinity","-Infinity",1e+21,true]}`, row.View(logs.Attributes))
	requireRepairs(t, row, "")
}

func TestRepeatedKeyLastWins(t *testing.T) {
	decoded, err := new(plog.JSONUnmarshaler).UnmarshalLogs([]byte(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"attributes":[
		{"key":"k","value":{"intValue":"1"}}, {"key":"z","value":{}}, {"key":"k","value":{"intValue":"2"}}]}]}]}]}`))
	require.NoError(t, err)
	row := logRow(t, func(r plog.LogRecord) {
		decoded.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0).Attributes().MoveTo(r.Attributes())
	})
	require.Equal(t, `{"k":2,"z":null}`, row.View(logs.Attributes))
	requireRepairs(t, row, `[{"repair":"repeated_key","field":"attributes","key":"k","original":1}]`)
}

func TestBodiesAreDistinguishable(t *testing.T) {
	for _, c := range []struct {
		body       any
		text, kind string
	}{
		{nil, "", ""}, {"", "", "string"}, {"{}", "{}", "string"},
		{map[string]any{}, "{}", "map"}, {[]any{"x", 1}, `["x",1]`, "array"}, {1, "1", "int"}, {1.0, "1.0", "double"},
	} {
		row := logRow(t, func(r plog.LogRecord) { require.NoError(t, r.Body().FromRaw(c.body)) })
		require.Equal(t, []any{c.body != nil, c.text, c.kind}, []any{row.Has(logs.Body), row.View(logs.Body), row.View(logs.BodyType)})
	}
}

func TestLevel(t *testing.T) {
	for _, c := range []struct {
		number      int64
		text, level string
	}{
		{17, "503", "error"}, {0, "Error", "error"}, {9, "FATAL", "info"}, {0, " warning ", "warn"}, {0, "DEBUG3", "debug"},
		{1, "", "trace"}, {24, "", "fatal"}, {25, "", ""}, {0, "503", ""}, {0, "", ""},
	} {
		row := logRow(t, func(r plog.LogRecord) { r.SetSeverityNumber(plog.SeverityNumber(c.number)); r.SetSeverityText(c.text) })
		require.Equal(t, []any{c.level != "", c.level, c.number, c.text},
			[]any{row.Has(logs.Level), row.View(logs.Level), row.Word(logs.SeverityNumber), row.View(logs.SeverityText)})
	}
}

func TestNoRecordedValueIsAGap(t *testing.T) {
	row := pointRow(t, func(p pmetric.NumberDataPoint) {
		p.SetIntValue(0)
		p.SetFlags(pmetric.DefaultDataPointFlags.WithNoRecordedValue(true))
	})
	require.False(t, row.Has(schema.Metrics.Value) || row.Has(schema.Metrics.ValueInt))
	require.EqualValues(t, 1, row.Word(schema.Metrics.Flags))
	requireRepairs(t, row, `[{"repair":"no_recorded_value","field":"value_int","original":0}]`)

	request, m := telemetrytest.NewGenerator(3).Request(otlpdata.Metrics, 0), schema.Metrics
	gap, metrics := pmetric.DefaultDataPointFlags.WithNoRecordedValue(true), request.Metrics.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics()
	histogram := metrics.AppendEmpty().SetEmptyHistogram().DataPoints().AppendEmpty()
	histogram.SetFlags(gap)
	histogram.BucketCounts().Append(0, 0)
	metrics.AppendEmpty().SetEmptyExponentialHistogram().DataPoints().AppendEmpty().SetFlags(gap)
	metrics.AppendEmpty().SetEmptySummary().DataPoints().AppendEmpty().SetFlags(gap)
	batch := telemetrytest.BatchOf(request)
	for _, c := range []*schema.Column{m.Count, m.Sum, m.Counts, m.ZeroCount, m.PositiveCounts, m.NegativeCounts, m.QuantileValues} {
		require.True(t, batch.Vector(c).AllNull(), c.Name)
	}
	require.Contains(t, rows.Row{Batch: batch}.View(m.Repairs), `"field":"counts","original":[0,0]}`)
}

func TestLimits(t *testing.T) {
	for over := range 2 {
		repairs := func(note string) string { return strings.Repeat(note, over) }
		row := logRow(t, func(r plog.LogRecord) { r.Body().SetStr(strings.Repeat("x", rows.MaxTextBytes-2+over) + "é") })
		require.Len(t, row.View(logs.Body), rows.MaxTextBytes-over)
		requireRepairs(t, row, repairs(`[{"repair":"too_long","field":"body","original":4194305}]`))

		raw := map[string]any{}
		for i := range rows.MaxKeys + over {
			raw[fmt.Sprint("k", i)] = i
		}
		row = logRow(t, func(r plog.LogRecord) { require.NoError(t, r.Attributes().FromRaw(raw)) })
		require.Len(t, gjson.Parse(row.View(logs.Attributes)).Map(), rows.MaxKeys)
		requireRepairs(t, row, repairs(`[{"repair":"too_many_keys","field":"attributes","original":10001}]`))

		row = logRow(t, func(r plog.LogRecord) {
			for value, depth := r.Body(), 0; depth < record.MaxDepth+1000*over; depth++ {
				value = value.SetEmptySlice().AppendEmpty()
			}
		})
		require.Equal(t, record.MaxDepth, strings.Count(row.View(logs.Body), "["))
		requireRepairs(t, row, repairs(`[{"repair":"too_deep","field":"body"}]`))
	}
}

func TestNotesAreBoundedButNameEveryRepair(t *testing.T) {
	row := logRow(t, func(r plog.LogRecord) {
		for i := range 1000 {
			r.Attributes().PutStr(fmt.Sprint("k", i), "\xff")
		}
		r.SetEventName(strings.Repeat("x", rows.MaxTextBytes+1))
	})
	require.Len(t, gjson.Parse(row.View(logs.Repairs)).Array(), 33)
	require.Contains(t, row.View(logs.Repairs), "too_long")
}
