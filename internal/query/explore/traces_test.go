package explore_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/query/explore"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

var epochDays = explore.Window{From: "2026-03-01", To: "2026-03-05"}

func spanID(n int) (id pcommon.SpanID) {
	binary.BigEndian.PutUint64(id[:], uint64(n))
	return id
}

// traceWith makes a span for each pair of an id and its parent's, which starts that many microseconds after the epoch.
func traceWith(trace byte, pairs ...[2]int) otlpdata.Request {
	request := otlpdata.FromTraces(ptrace.NewTraces())
	spans := request.Traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	for _, pair := range pairs {
		span := spans.AppendEmpty()
		span.SetTraceID([16]byte{15: trace})
		span.SetSpanID(spanID(pair[0]))
		span.SetParentSpanID(spanID(pair[1]))
		span.SetName(fmt.Sprint(pair[0]))
		span.SetStartTimestamp(pcommon.NewTimestampFromTime(telemetrytest.Epoch.Add(time.Duration(pair[0]) * time.Microsecond)))
		span.SetEndTimestamp(span.StartTimestamp() + 10)
	}
	return request
}

func TestAwkwardTracesAreListedAndOpen(t *testing.T) {
	t.Parallel()
	l := laketest.NewMaintained(t, laketest.KeepEverything())
	e := l.Explorer()
	check := func(trace byte, outline string, incomplete bool) {
		t.Helper()
		got, drawn := must(e.Trace(t.Context(), fmt.Sprintf("%X", trace))), ""
		for _, span := range got.Spans {
			drawn += fmt.Sprintf("%s@%d%s ", span.Name, span.Depth, map[bool]string{true: "?"}[span.Detached])
		}
		require.Equal(t, []any{outline, incomplete}, []any{drawn, got.Incomplete})
		listed := must(e.SearchTraces(t.Context(), explore.TraceSearch{Selection: explore.Selection{Window: epochDays, Filter: "trace_id=" + got.TraceID}}))
		require.Equal(t, []explore.TraceSummary{got.TraceSummary}, listed.Traces)
	}
	l.Add(traceWith(10, [2]int{3, 1}, [2]int{4, 2}, [2]int{2, 1}), traceWith(11, [2]int{1, 3}, [2]int{2, 3}, [2]int{3, 2}, [2]int{4, 4}))
	check(10, "2@0? 4@1 3@0? ", true)
	l.Add(traceWith(10, [2]int{1, 0}, [2]int{4, 2})) // the late root, and a retried span
	for range 2 {
		check(10, "1@0 2@1 4@2 3@1 ", false)
		check(11, "3@0? 1@1 2@1 4@0? ", true)
		l.Run(schedule.Cycle)
	}
	_, err := e.Trace(t.Context(), "c")
	require.Equal(t, errs.NotFound, errs.KindOf(err))
	_, err = e.For("team").Trace(t.Context(), "a")
	require.Equal(t, errs.NotFound, errs.KindOf(err))
}

func TestChainOf50000SpansWithItsLogs(t *testing.T) {
	t.Parallel()
	l, pairs := laketest.NewMaintained(t, laketest.KeepEverything()), [][2]int{}
	for i := range 50_000 {
		pairs = append(pairs, [2]int{i + 1, i})
	}
	logs := telemetrytest.NamedLogs("a", 30, telemetrytest.Epoch.Add(time.Minute))
	logs.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(7).SetTraceID([16]byte{15: 1})
	l.Add(traceWith(1, pairs...), logs)
	l.Add(traceWith(2, pairs[:100]...))
	trace := must(l.Explorer().Trace(t.Context(), "00-00000000000000000000000000000001-0000000000000001-01"))
	require.Equal(t, []any{50_000, 49_999, false}, []any{len(trace.Spans), trace.Spans[49_999].Depth, trace.Incomplete})
	require.Equal(t, []any{1, "a 7"}, []any{len(trace.Logs), *trace.Logs[0].Body})
	require.Equal(t, []int{2, 1}, []int{trace.Cost.FilesRead, trace.Cost.FilesSkipped}, "the sidecar of a fresh file rules out the other trace's")
}

func TestTraceTooLargeIsRefusedInEveryLayoutAndStillListed(t *testing.T) {
	t.Parallel()
	l := laketest.NewMaintained(t, laketest.KeepEverything())
	for part := range 3 {
		pairs := make([][2]int, 66_667)
		for i := range pairs {
			pairs[i] = [2]int{part*len(pairs) + i + 1, 0}
		}
		l.Add(traceWith(1, pairs...))
	}
	l.Add(traceWith(2, [2]int{1, 0}))
	for range 2 {
		_, err := l.Explorer().Trace(t.Context(), "1")
		require.ErrorContains(t, err, "over 200,000 spans")
		require.Equal(t, errs.TooLarge, errs.KindOf(err))
		list := must(l.Explorer().SearchTraces(t.Context(), explore.TraceSearch{Selection: explore.Selection{Window: epochDays}}))
		require.Equal(t, []any{true, 2, 0, 1}, []any{list.Truncated, len(list.Traces), list.Traces[0].SpanCount, list.Traces[1].SpanCount})
		l.Run(schedule.Cycle)
	}
}

func TestEachTracesCopyOfAResourceCountsTowardsAReply(t *testing.T) {
	t.Parallel()
	l, request := laketest.NewMaintained(t, laketest.KeepEverything()), traceWith(1, slices.Repeat([][2]int{{1, 0}}, 200)...)
	group := request.Traces.ResourceSpans().At(0)
	group.Resource().Attributes().PutStr("large", strings.Repeat("x", 400<<10))
	var ids []string
	for i, span := range group.ScopeSpans().At(0).Spans().All() {
		span.SetTraceID([16]byte{1, byte(i)})
		ids = append(ids, span.TraceID().String())
	}
	l.Add(request)
	require.Len(t, must(l.Explorer().TraceRows(t.Context(), ids[:150])), 150)
	_, err := l.Explorer().TraceRows(t.Context(), ids)
	require.ErrorContains(t, err, "64 MiB")
}
