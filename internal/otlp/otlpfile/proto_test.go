package otlpfile

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

func oneSpan() (otlpdata.Request, ptrace.Span) {
	traces := ptrace.NewTraces()
	return otlpdata.FromTraces(traces), traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans().AppendEmpty()
}

func oneLog() (otlpdata.Request, plog.LogRecord) {
	logs := plog.NewLogs()
	return otlpdata.FromLogs(logs), logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty()
}

func oneMetric() (otlpdata.Request, pmetric.Metric) {
	metrics := pmetric.NewMetrics()
	return otlpdata.FromMetrics(metrics), metrics.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
}

// marshalAsSDKsDo leaves out the empty ids that pdata writes, and which help detection.
func marshalAsSDKsDo(t *testing.T, request otlpdata.Request) []byte {
	generated := map[otlpdata.Signal]proto.Message{
		otlpdata.Traces:  new(tracepb.TracesData),
		otlpdata.Logs:    new(logspb.LogsData),
		otlpdata.Metrics: new(metricspb.MetricsData),
	}[request.Signal]
	require.NoError(t, proto.Unmarshal(marshal(t, request), generated))
	message, err := proto.Marshal(generated)
	require.NoError(t, err)
	return message
}

func TestGaugeWhoseNamePassesForATraceID(t *testing.T) {
	request, metric := oneMetric()
	metric.SetName("system.cpu.load1")
	metric.SetDescription("CPU load")
	metric.SetEmptyGauge().DataPoints().AppendEmpty().SetIntValue(1)
	message := marshal(t, request)

	_, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(message)
	require.NoError(t, err, "the message must also be a valid trace")
	assert.Equal(t, otlpdata.Metrics, mustRead(t, message)[0].Signal)
	assert.Equal(t, otlpdata.Metrics, mustRead(t, message, AssumeSignal(otlpdata.Traces))[0].Signal)
}

func TestAmbiguousSignal(t *testing.T) {
	request, record := oneLog()
	record.SetSeverityText("INFO")
	message := marshalAsSDKsDo(t, request)

	_, err := read(bytes.NewReader(message))
	require.ErrorIs(t, err, ErrAmbiguous)
	assert.ErrorContains(t, err, "traces or logs")
	assert.Equal(t, contents(t, []otlpdata.Request{request}), contents(t, mustRead(t, message, AssumeSignal(otlpdata.Logs))))
}

func TestResourcesWithoutRecordsAreSkipped(t *testing.T) {
	logs := plog.NewLogs()
	logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().Scope().SetName("idle")
	assert.Empty(t, mustRead(t, framed(marshal(t, otlpdata.FromLogs(logs)))))
}

// The length after a message's first byte runs through white space, brackets and braces.
func TestBareProtobufIsNotTakenForJSON(t *testing.T) {
	for size := range 300 {
		request, record := oneLog()
		record.Body().SetStr(strings.Repeat("x", size))
		assert.Equal(t, contents(t, []otlpdata.Request{request}), contents(t, mustRead(t, marshal(t, request))))
	}
}

// Sparse records are the ones that several signals can decode.
func TestSparseRecordsAreNeverMisread(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func() string {
		return []string{"a", "ms", "8 bytes.", "sixteen.bytes.id", "GET /", "(x", "2"}[random.IntN(7)]
	}
	const now = pcommon.Timestamp(1_700_000_000_123_456_789)
	traceID, spanID := pcommon.TraceID{0: 0xa1, 15: 1}, pcommon.SpanID{0: 0xb2, 7: 1}
	// some applies about half of the setters, and reports whether the first was among them.
	some := func(setters ...func()) (first bool) {
		for i, set := range setters {
			if random.IntN(2) == 0 {
				set()
				first = first || i == 0
			}
		}
		return first
	}
	check := func(request otlpdata.Request, timed bool) {
		t.Helper()
		for _, message := range [][]byte{marshal(t, request), marshalAsSDKsDo(t, request)} {
			got, err := read(bytes.NewReader(message))
			if err != nil && !timed {
				require.ErrorIs(t, err, ErrAmbiguous, "%q", message)
				got, err = read(bytes.NewReader(message), AssumeSignal(request.Signal))
			}
			require.NoError(t, err, "%q", message)
			require.Equal(t, contents(t, []otlpdata.Request{request}), contents(t, got))
		}
	}

	for range 2000 {
		request, span := oneSpan()
		check(request, some(
			func() { span.SetStartTimestamp(now) },
			func() { span.SetTraceID(traceID) },
			func() { span.SetSpanID(spanID) },
			func() { span.SetName(text()) },
			func() { span.TraceState().FromRaw(text()) },
			func() { span.Attributes().PutStr(text(), text()) },
		))

		request, record := oneLog()
		check(request, some(
			func() { record.SetObservedTimestamp(now) },
			func() { record.Body().SetStr(text()) },
			func() { record.SetSeverityText(text()) },
			func() { record.SetTraceID(traceID) },
			func() { record.SetEventName(text()) },
			func() { record.Attributes().PutStr(text(), text()) },
		))

		request, metric := oneMetric()
		var point pmetric.NumberDataPoint
		if random.IntN(2) == 0 {
			point = metric.SetEmptyGauge().DataPoints().AppendEmpty()
		} else {
			point = metric.SetEmptySum().DataPoints().AppendEmpty()
		}
		metric.SetName(text())
		check(request, some(
			func() { point.SetTimestamp(now) },
			func() { point.SetDoubleValue(1.5) },
			func() { metric.SetDescription(text()) },
			func() { metric.SetUnit(text()) },
		))
	}
}

func TestLargeBareProtobufComesInParts(t *testing.T) {
	request, record := oneLog()
	record.Body().SetStr(strings.Repeat("x", 1<<20))
	var counts []int
	for _, part := range mustRead(t, slices.Repeat(marshal(t, request), 20)) {
		counts = append(counts, part.Records())
	}
	assert.Equal(t, []int{16, 4}, counts)
}

func TestTheSignalIsFoundDespiteOddRecords(t *testing.T) {
	const now, hexText = 1_700_000_000_000_000_000, "c0ffee00c0ffee00c0ffee00c0ffee00"
	spans := func(each ...*tracepb.Span) proto.Message {
		return &tracepb.TracesData{ResourceSpans: []*tracepb.ResourceSpans{{ScopeSpans: []*tracepb.ScopeSpans{{Spans: each}}}}}
	}
	check := func(request proto.Message, signal otlpdata.Signal, wantRejected int) {
		t.Helper()
		message, err := proto.Marshal(request)
		require.NoError(t, err)
		rejected := 0
		got := mustRead(t, message, OnRejection(func(records int, _ []*Error) { rejected += records }))
		require.Len(t, got, 1)
		assert.Equal(t, []int{int(signal), 1, wantRejected}, []int{int(got[0].Signal), got[0].Records(), rejected})
	}
	check(spans(&tracepb.Span{TraceId: []byte(hexText), StartTimeUnixNano: now}), otlpdata.Traces, 0)
	check(spans(&tracepb.Span{TraceId: []byte(hexText), SpanId: []byte(hexText[:16]), Name: "untimed"}), otlpdata.Traces, 0)
	check(spans(&tracepb.Span{TraceId: []byte("bad")}, &tracepb.Span{StartTimeUnixNano: now}), otlpdata.Traces, 1)
	check(&logspb.LogsData{ResourceLogs: []*logspb.ResourceLogs{{ScopeLogs: []*logspb.ScopeLogs{{
		LogRecords: []*logspb.LogRecord{{TimeUnixNano: now, TraceId: []byte(hexText)}},
	}}}}}, otlpdata.Logs, 0)
	check(&metricspb.MetricsData{ResourceMetrics: []*metricspb.ResourceMetrics{{ScopeMetrics: []*metricspb.ScopeMetrics{{
		Metrics: []*metricspb.Metric{{Name: "8 bytes.", Data: &metricspb.Metric_Gauge{Gauge: &metricspb.Gauge{
			DataPoints: []*metricspb.NumberDataPoint{{TimeUnixNano: now, Exemplars: []*metricspb.Exemplar{{TraceId: []byte(hexText)}}}},
		}}}},
	}}}}}, otlpdata.Metrics, 0)
}
