package soak

import (
	"encoding/binary"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

// A request's records are a microsecond apart, from a multiple of maxRecords. Each one's content
// follows from its time, so SQL can check it. The request's name is its resource's schema URL,
// which every table has, and which makes no new metric series.
const maxRecords = 10_000

// isIntact repeats the arithmetic of the functions below.
var isIntact = map[otlpdata.Signal]string{
	otlpdata.Traces:  `duration_ns = us % 1000003 AND (attributes->>'user') = 'u' || us % 9973`,
	otlpdata.Logs:    `body = 'order ' || us % 1000003 || ' was handled' AND (attributes->>'user') = 'u' || us % 9973`,
	otlpdata.Metrics: `value = us % 1000003 AND (attributes->>'shard') = 's' || us % 500`,
}

func firstMicro(at time.Time) int64 { return at.UnixMicro() / maxRecords * maxRecords }

func records(signal otlpdata.Signal, name string, first int64, count int) otlpdata.Request {
	describe := func(resource pcommon.Resource, setName func(string)) {
		resource.Attributes().PutStr("service.name", fmt.Sprint("service-", first/maxRecords%7))
		resource.Attributes().PutStr("host.name", fmt.Sprint("host-", first/maxRecords%7%3))
		setName(name)
	}
	end := first + int64(count)
	switch signal {
	case otlpdata.Traces:
		traces := ptrace.NewTraces()
		group := traces.ResourceSpans().AppendEmpty()
		describe(group.Resource(), group.SetSchemaUrl)
		for us, into := first, group.ScopeSpans().AppendEmpty().Spans(); us < end; us++ {
			fillSpan(into.AppendEmpty(), us)
		}
		return otlpdata.FromTraces(traces)
	case otlpdata.Logs:
		logs := plog.NewLogs()
		group := logs.ResourceLogs().AppendEmpty()
		describe(group.Resource(), group.SetSchemaUrl)
		for us, into := first, group.ScopeLogs().AppendEmpty().LogRecords(); us < end; us++ {
			fillLog(into.AppendEmpty(), us)
		}
		return otlpdata.FromLogs(logs)
	}
	metrics := pmetric.NewMetrics()
	group := metrics.ResourceMetrics().AppendEmpty()
	describe(group.Resource(), group.SetSchemaUrl)
	metric := group.ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
	metric.SetName("queue.depth")
	for us, into := first, metric.SetEmptyGauge().DataPoints(); us < end; us++ {
		point := into.AppendEmpty()
		point.SetTimestamp(pcommon.Timestamp(us * 1000))
		point.SetIntValue(us % 1000003)
		point.Attributes().PutStr("shard", fmt.Sprint("s", us%500))
	}
	return otlpdata.FromMetrics(metrics)
}

const spansOfTrace = 10

func scramble(n int64) uint64 { return uint64(n) * 0x9e3779b97f4a7c15 }

func traceID(us int64) (id pcommon.TraceID) {
	binary.BigEndian.PutUint64(id[:], scramble(us/spansOfTrace))
	binary.BigEndian.PutUint64(id[8:], uint64(us/spansOfTrace))
	return id
}

func spanID(us int64) (id pcommon.SpanID) {
	binary.BigEndian.PutUint64(id[:], scramble(us))
	return id
}

func fillAttributes(into pcommon.Map, us int64) {
	into.PutStr("user", fmt.Sprint("u", us%9973))
	into.PutStr("http.route", fmt.Sprint("/route/", us%13))
	into.PutInt("http.response.status_code", 200+us%4*100)
}

func fillSpan(span ptrace.Span, us int64) {
	span.SetTraceID(traceID(us))
	span.SetSpanID(spanID(us))
	span.SetKind(ptrace.SpanKindServer)
	if us%spansOfTrace > 0 {
		span.SetParentSpanID(spanID(us - 1))
	}
	span.SetName(fmt.Sprint("operation-", us%17))
	span.SetStartTimestamp(pcommon.Timestamp(us * 1000))
	span.SetEndTimestamp(pcommon.Timestamp(us*1000 + us%1000003))
	fillAttributes(span.Attributes(), us)
	if us%41 == 0 {
		span.Status().SetCode(ptrace.StatusCodeError)
	}
}

func fillLog(log plog.LogRecord, us int64) {
	log.SetTimestamp(pcommon.Timestamp(us * 1000))
	log.SetObservedTimestamp(pcommon.Timestamp(us*1000 + 1)) // so that even a request of one line has an identity
	log.SetTraceID(traceID(us))
	log.Body().SetStr(fmt.Sprint("order ", us%1000003, " was handled"))
	log.SetSeverityNumber(plog.SeverityNumberInfo)
	if us%41 == 0 {
		log.SetSeverityNumber(plog.SeverityNumberError)
	}
	fillAttributes(log.Attributes(), us)
}
