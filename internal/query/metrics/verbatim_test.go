package metrics_test

import (
	"math"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/metadata"
	"github.com/prometheus/prometheus/model/value"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/query/metrics"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// verbatimExport is in the form in which Prometheus's own series are stored.
func verbatimExport() export {
	e := exportOf(map[string]any{"service.name": "node", "host.name": "unseen"})
	scope := e.Metrics.ResourceMetrics().At(0).ScopeMetrics().At(0).Scope()
	scope.SetName("prometheus")
	scope.Attributes().PutBool("tarn.verbatim", true)
	return e
}

func TestPrometheussOwnSeriesComeBackExactly(t *testing.T) {
	t.Parallel()
	r, o := newRig(t), newOracle(t)
	all := map[string][]string{
		"cpu_seconds_total":   {"job", "node", "instance", "a:9100", "_mode", "idle"},
		"job:errors:rate5m":   {},
		"wait_seconds_bucket": {"le", "1.0"},
		"dotted.name":         {"http.route", "/pay", "http_route", "other"},
	}
	for at := 15; at <= 600; at += 15 {
		e, appender := verbatimExport(), o.db.Appender(t.Context())
		for name, attributes := range all {
			number := float64(100 + at%330)
			point := addPoint(e.gauge(name, ""), at/90*90, at, attributes...) // its start time must change no answer
			point.SetDoubleValue(number)
			if at%150 == 0 {
				point.SetFlags(noValue)
				number = math.Float64frombits(value.StaleNaN)
			}
			_, err := appender.Append(0, labels.FromStrings(append([]string{"__name__", name}, attributes...)...), second(at).UnixMilli(), number)
			require.NoError(t, err)
		}
		require.NoError(t, appender.Commit())
		require.NoError(t, r.Write(e.Request))
		if at%285 == 0 || at == 600 {
			r.Add()
		}
	}
	r.inEachLayout(func() {
		for _, promQL := range []string{
			`{__name__=~".+"}`, `rate(cpu_seconds_total[2m])`, `sum(increase(cpu_seconds_total[5m]))`, `resets(cpu_seconds_total[10m])`,
			`wait_seconds_bucket{le="1.0"}`, `{"http.route"="/pay"}`, `{http_route="other"}`, `sum by ("http.route") ({"dotted.name"})`,
			`sum by (host_name, service_name) (cpu_seconds_total)`, `absent(cpu_seconds_total{host_name="unseen"})`, `absent(target_info)`,
			`label_join({"dotted.name"}, "a.b", "-", "http.route", "http_route")`,
		} {
			require.Positive(t, requireAgreement(r, o, metrics.Query{PromQL: promQL, Start: second(0), End: second(700), Step: 7 * time.Second}), promQL)
		}
		series, err := r.Series(t.Context(), always, nil)
		require.NoError(t, err)
		require.Equal(t, o.series(anyName), spell(series))
		routes, err := r.LabelValues(t.Context(), always, "http.route", nil)
		require.NoError(t, err)
		require.Equal(t, []string{"/pay"}, routes)
	})

	e := shopExport()
	addPoint(e.gauge("sent", ""), 0, 15, "http.route", "/pay").SetIntValue(5)
	r.Add(e.Request)
	require.Equal(t, map[string]float64{`{"http.route"="/pay"}`: 120}, r.vector(`sum by ("http.route") (sent or {"dotted.name"})`, 15))
}

func TestPrometheussOwnMetadata(t *testing.T) {
	t.Parallel()
	r, e := newRig(t), verbatimExport()
	for at, declared := range [][3]string{
		{"cpu_seconds", "", ""}, {"cpu_seconds", "counter", "seconds"}, {"wait_bucket", "histogram", ""}, {"wait_sum", "histogram", ""}, {"up", "", ""},
	} {
		m := e.metrics.AppendEmpty()
		m.SetName(declared[0])
		if declared[1] != "" {
			m.SetDescription("Help")
			m.Metadata().PutStr("prometheus.type", declared[1])
			m.Metadata().PutStr("prometheus.unit", declared[2])
		}
		addPoint(m.SetEmptyGauge().DataPoints(), at, at).SetDoubleValue(1)
	}
	setPositive(addPoint(e.exponential("native", "", cumulative), 0, 10), 3, 0, 0, 2)
	addPoint(e.gauge("native", ""), 0, 20).SetFlags(noValue)
	addPoint(e.gauge("described", ""), 0, 20) // metadata alone
	r.Add(e.Request)
	r.inEachLayout(func() {
		r.expect("histogram_count(native)", 19, 2)
		require.Empty(t, r.vector("native", 20))
		described, err := r.Metadata(t.Context(), schema.DefaultTenant, "")
		require.NoError(t, err)
		require.Equal(t, map[string][]metadata.Metadata{
			"cpu_seconds": {{Type: "counter", Unit: "seconds", Help: "Help"}}, "wait": {{Type: "histogram", Help: "Help"}},
			"native": {{Type: "unknown", Help: "About native"}}, "described": {{Type: "unknown", Help: "About described"}},
		}, described)
		summaries, _, err := r.Metrics(t.Context(), always)
		require.NoError(t, err)
		require.Len(t, summaries, 5)
		require.Equal(t, 1, summaries[1].Series)
		require.Equal(t, metrics.MetricSummary{Series: 1, Family: metrics.Family{
			Name: "cpu_seconds", PromQLName: "cpu_seconds", Type: "sum", Unit: "seconds", Temporality: "cumulative", Monotonic: true, Description: "Help",
		}}, summaries[0])
		require.Equal(t, []string{"exponential_histogram", "gauge", "sum"}, []string{summaries[1].Type, summaries[2].Type, summaries[3].Type})
	})
}
