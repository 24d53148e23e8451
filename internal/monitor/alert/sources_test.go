package alert

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// requests are a service's server spans. They take 1, 2, 3... milliseconds, and the first few fail.
func requests(service string, at time.Time, count, failing int) otlpdata.Request {
	request := otlpdata.FromTraces(ptrace.NewTraces())
	spans := request.Traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	for i := range count {
		span := spans.AppendEmpty()
		span.SetName("GET /")
		span.SetKind(ptrace.SpanKindServer)
		span.SetStartTimestamp(pcommon.NewTimestampFromTime(at))
		span.SetEndTimestamp(pcommon.NewTimestampFromTime(at.Add(time.Duration(i+1) * time.Millisecond)))
		if i < failing {
			span.Status().SetCode(ptrace.StatusCodeError)
		}
	}
	telemetrytest.SetService(request, service)
	return request
}

func gauge(service string, at time.Time, value float64) otlpdata.Request {
	request := otlpdata.FromMetrics(pmetric.NewMetrics())
	metric := request.Metrics.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
	metric.SetName("queue")
	point := metric.SetEmptyGauge().DataPoints().AppendEmpty()
	point.SetTimestamp(pcommon.NewTimestampFromTime(at))
	point.SetDoubleValue(value)
	telemetrytest.SetService(request, service)
	return request
}

const oddService = `it's "a/b" OR <c>`

// shop has 30 minutes that end a while ago. web fails from the 10th to the 14th; the odd service ends after the 19th.
func shop(t *testing.T) (r *rig, minute func(int) time.Time) {
	r, start := newRig(t), time.Now().UTC().Truncate(time.Minute).Add(-35*time.Minute)
	minute = func(n int) time.Time { return start.Add(time.Duration(n) * time.Minute) }
	var all []otlpdata.Request
	for n := range 30 {
		at, failing := minute(n).Add(time.Second), 0
		if n >= 10 && n < 15 {
			failing = 30
		}
		all = append(all, requests("web", at, 60, failing), gauge("web", at, float64(failing)))
		if n < 20 {
			all = append(all, requests(oddService, at, 6, 0), telemetrytest.NamedLogs(oddService, 2, at))
		}
	}
	r.lake.Add(append(all, telemetrytest.NamedLogs("cron", 1, minute(27)))...)
	r.lake.AddTo("other", requests("zebra", minute(12), 500, 500), telemetrytest.NamedLogs("zebra", 500, minute(12)), gauge("zebra", minute(12), 500))
	r.lake.Run(schedule.Rollup)
	return r, minute
}

func formatSamples(samples []sample) string {
	var all []string
	for _, s := range samples {
		all = append(all, strings.ReplaceAll(s.labels["service"]+s.labels["job"], oddService, "odd")+"="+formatNumber(s.value))
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func TestSources(t *testing.T) {
	t.Parallel()
	r, minute := shop(t)
	read := func(t *testing.T, query string, at int) ([]reading, error) {
		p := compileYAML(t, "threshold: '0', query: "+query)
		return p.source.read(r.ctx, r.data, p, []time.Time{minute(at)})
	}
	check := func(t *testing.T, query string, at int, want string) []sample {
		t.Helper()
		readings, err := read(t, query, at)
		require.NoError(t, err)
		require.Equal(t, want, formatSamples(readings[0].samples), query)
		return readings[0].samples
	}
	t.Run("values", func(t *testing.T) {
		check(t, "{type: service, measure: error_rate}", 13, "odd=0 web=0.3")
		check(t, "{type: service, measure: error_rate, min_requests: 31, operation: GET /}", 15, "web=0.5")
		check(t, "{type: service, measure: error_rate, service: absent}", 15, "")
		check(t, "{type: service, measure: throughput}", 30, "odd=0 web=1")
		check(t, "{type: service, measure: throughput, service: absent}", 30, "absent=0")
		check(t, "{type: service, measure: silence}", 30, fmt.Sprintf("cron=%d odd=%d web=0", 2*time.Minute, 10*time.Minute))
		check(t, "{type: service, measure: silence, service: absent}, window: 1h", 30, fmt.Sprintf("absent=%d", time.Hour))
		check(t, "{type: spans, filter: status=error}", 10, "=0")
		check(t, "{type: spans, filter: status=error, measure: rate, group_by: [service]}", 15, "web=0.5")
		check(t, "{type: spans, measure: max(duration), group_by: [service]}", 15, "odd=6000000 web=60000000")
		check(t, "{type: logs, group_by: [service]}, window: 10m", 15, "odd=20")
		check(t, "{type: promql, expression: queue}", 13, "web=30")
		check(t, "{type: promql, expression: queue / 0}", 5, "")
		check(t, `{type: sql, expression: "SELECT service, count(*) AS Value FROM spans WHERE time >= $__from AND time < $__to AND name <> '$__to' GROUP BY 1"}`, 15, "odd=30 web=300")
		check(t, "{type: sql, expression: 'SELECT count(*) > 0 FROM logs'}", 15, "=1")
		check(t, "{type: sql, expression: 'SELECT NULL::INT'}", 15, "")
		readings, err := read(t, "{type: service, measure: p95, service: web}", 15)
		require.NoError(t, err)
		require.InEpsilon(t, 57e6, readings[0].samples[0].value, 0.02)
	})
	t.Run("failures", func(t *testing.T) {
		for query, cause := range map[string]string{
			"SELECT 1 AS a, 2 AS b": "no column named value", "SELECT now() AS t, 1 AS value": "column t is a time", "SELECT service AS value FROM logs": "not a number",
			"SELECT range AS k, 1 AS value FROM range(1001)": "more than 1000 groups", "FROM lake_tables": "lake_tables", "FROM other.logs": "other",
			"SELECT repeat(chr(97), 9999) AS k, 1 AS value FROM range(900)": "over 4 MiB",
		} {
			_, err := read(t, "{type: sql, expression: '"+query+"'}", 15)
			failure, isOwn := explain(err, time.Second)
			require.True(t, isOwn, query)
			require.Contains(t, failure, cause)
		}
		failure, _ := explain(fmt.Errorf("reading parquet/other/logs: %w", url.EscapeError("x")), time.Second)
		require.NotContains(t, failure, "other")
	})
	t.Run("evidence finds the rows", func(t *testing.T) {
		s := check(t, "{type: logs, filter: service=web OR a, group_by: [service, region]}", 15, "odd=10")[0]
		link, err := url.Parse(trackedAlert{Evidence: s.evidence, Began: minute(15)}.link("main", minute(15)))
		require.NoError(t, err)
		q := link.Query()
		require.Equal(t, []string{"/logs", "main", minute(-5).Format(time.RFC3339), minute(20).Format(time.RFC3339)}, []string{link.Path, q.Get("tenant"), q.Get("from"), q.Get("to")})
		check(t, fmt.Sprintf("{type: logs, filter: %q}", q.Get("filter")), 15, "=10")
		require.Equal(t, "/services/it%27s%20%22a%2Fb%22%20OR%20%3Cc%3E", check(t, fmt.Sprintf("{type: service, measure: error_rate, service: %q}", oddService), 5, "odd=0")[0].evidence)
	})
	t.Run("the preview agrees with evaluations", func(t *testing.T) {
		for id, text := range []string{
			"query: {type: service, measure: error_rate}, threshold: 15%",
			"query: {type: spans, filter: status=error, group_by: [service]}, threshold: '45'",
			"query: {type: spans, filter: status=error, measure: sum(duration)}, threshold: 500ms",
			"query: {type: promql, expression: 'sum_over_time(queue[5m]) > 45'}, op: exists",
			"query: {type: sql, expression: \"SELECT count(*) FROM spans WHERE status = 'error' AND time BETWEEN $__from AND $__to\"}, threshold: '45'",
		} {
			p := compileYAML(t, text+", for: 2m, every: 1m")
			preview, err := r.Preview(r.ctx, PreviewRequest{p.Rule, minute(8).Format(time.RFC3339), minute(20).Format(time.RFC3339)})
			require.NoError(t, err)
			require.Len(t, preview.Episodes, 1, text)
			require.Equal(t, []time.Time{minute(14), minute(19)}, []time.Time{preview.Episodes[0].From, preview.Episodes[0].To}, text)
			p.id = fmt.Sprint(id)
			for _, at := range preview.Times {
				r.evaluate(p, at)
			}
			events, err := r.History(r.ctx, HistoryRequest{Rule: p.id, Limit: 100})
			require.NoError(t, err)
			var got []string
			for _, e := range slices.Backward(events) {
				if e.Labels != nil {
					got = append(got, fmt.Sprint(e.State, e.Time.Sub(minute(0)).Minutes()))
				}
			}
			require.Equal(t, []string{"pending12", "firing14", "resolved19"}, got, text)
		}
	})
}

func TestServiceRulesNeverReadPastTheRollups(t *testing.T) {
	t.Parallel()
	r, p := newRig(t), compileYAML(t, errorRateQuery+"threshold: 1%")
	w, start := r.runnerOf(p), time.Now()
	_, err := w.evaluateAt(r.ctx, start)
	require.ErrorIs(t, err, errNotReady)
	after, err := w.evaluateAt(r.ctx, start.Add(readyTimeout))
	require.NoError(t, err)
	require.Equal(t, Error, after.Health)

	r.lake.Add(requests("web", start.Add(-2*time.Minute), 10, 0), requests("web", start.Add(4*time.Minute), 10, 10))
	r.lake.Run(schedule.Rollup) // which takes in the minutes ahead, too
	reach := r.lake.Runner.Rollups.Coverage().Reach
	readings, err := readServices(r.ctx, r.data, p, []time.Time{start.Add(6 * time.Minute)})
	require.NoError(t, err)
	require.Equal(t, []any{reach.Truncate(time.Minute), "web=0"}, []any{readings[0].at, formatSamples(readings[0].samples)})
	require.Contains(t, r.evaluate(p, start.Add(time.Hour)).Failure, "the rollups have reached no further than")
}
