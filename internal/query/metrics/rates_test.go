package metrics_test

import (
	"fmt"
	"reflect"
	"runtime"
	"testing"
	"time"

	"github.com/prometheus/prometheus/promql"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/query/metrics"
	"github.com/tarnhq/tarn/internal/table/schema"
)

func TestPrometheusKeepsItsOwnFunctions(t *testing.T) {
	t.Parallel()
	r, e := newRig(t), shopExport()
	addCounter(e, "uneven", delta, 50, 1, 0, 9)
	r.Add(e.Request)
	r.expect("increase(uneven_total[40s])", 40, 60)
	for _, name := range []string{"rate", "increase", "irate"} {
		function := runtime.FuncForPC(reflect.ValueOf(promql.FunctionCalls[name]).Pointer())
		require.Contains(t, function.Name(), "github.com/prometheus/prometheus/promql.", name)
	}
}

func TestRatesOfDeltasWhereverACallCanStand(t *testing.T) {
	t.Parallel()
	r, e := newRig(t), shopExport()
	addCounter(e, "uneven", delta, 50, 1, 0, 9)
	r.Add(e.Request)
	at := func(n int) string { return fmt.Sprint(" @ ", second(n).Unix()) }
	for promQL, want := range map[string]float64{
		"increase(uneven_total[10s]" + at(10) + ")":                                   50,
		"increase(uneven_total[10s]" + at(30) + " offset 10s)":                        1,
		"increase(uneven_total[10s] offset 30s) - increase(uneven_total[10s])":        41,
		"sum_over_time(increase(uneven_total[10s])[40s:10s])":                         60,
		"sum_over_time(increase(uneven_total[10s] offset -10s)[40s:10s])":             10,
		"sum_over_time(increase(uneven_total[10s])[20s:10s] offset 20s)":              51,
		"sum_over_time(increase(uneven_total[10s])[10s:10s]" + at(20) + ")":           1,
		"sum_over_time(increase(uneven_total[10s]" + at(10) + ")[30s:10s])":           150,
		"max_over_time(sum_over_time(increase(uneven_total[10s])[20s:10s])[30s:10s])": 51,
		"count_over_time(increase(uneven_total[1ms])[20s:1ms])":                       2,
		"count_over_time(increase(uneven_total[5s])[20s:2ms])":                        5000,
		"absent(increase(uneven_total[5s] offset 3s))":                                1,
		"timestamp(rate(uneven_total[1m] offset 5s))":                                 float64(second(40).Unix()),
	} {
		r.expect(promQL, 40, want)
	}
	require.Equal(t, map[string]float64{`{job="shop"}`: 9}, r.vector("increase(uneven_total[10s])", 40), "the name is dropped")

	brief := r.ask(metrics.Query{PromQL: "increase(uneven_total[10s])", End: second(40), Lookback: time.Microsecond})
	require.Len(t, brief.Series(), 1, "a range selector has no lookback")
}

func TestOtherSeriesKeepTheirRatesBesideDeltas(t *testing.T) {
	t.Parallel()
	r, e := newRig(t), shopExport()
	deltas, totals := e.sum("orders", "", delta, true), e.sum("orders", "", cumulative, true)
	for i, value := range []int64{100, 110, 4, 30, 31, 90} {
		addPoint(deltas, 10*i, 10*i+10, "sent", "deltas").SetIntValue(value)
		addPoint(totals, 0, 10*i+10, "sent", "totals").SetIntValue(value)
	}
	r.Add(e.Request)
	const ofTotals = `{job="shop", sent="totals"}`
	for _, call := range []string{"rate(%s[25s])", "increase(%s[1m] offset 7s)", "irate(%s[25s])"} {
		q := metrics.Query{Start: second(0), End: second(100), Step: 3 * time.Second}
		q.PromQL = fmt.Sprintf(call, `orders_total{sent="totals"}`)
		byTheEngine := numbers(r.ask(q))[ofTotals]
		require.NotEmpty(t, byTheEngine, call)
		q.PromQL = fmt.Sprintf(call, "orders_total")
		together := numbers(r.ask(q))
		require.Len(t, together, 2, call)
		require.Equal(t, byTheEngine, together[ofTotals], call)
	}
}

func TestRatesOfDeltasWarnAndFailAsTheEngineDoes(t *testing.T) {
	t.Parallel()
	r, e := newRig(t), shopExport()
	addCounter(e, "orders", delta, 1, 2)
	addCounter(e, "refunds", delta, 1, 2)
	addPoint(e.sum("stock", "", delta, false), 0, 10).SetIntValue(-3)
	addPoint(e.gauge("mixed", ""), 0, 10).SetIntValue(1)
	setPositive(addPoint(e.exponential("mixed", "", delta), 10, 20), 3, 0, 0, 2)
	r.Add(e.Request)
	ask := func(promQL string) *metrics.Result { return r.ask(metrics.Query{PromQL: promQL, End: second(20)}) }

	require.Empty(t, ask("rate(orders_total[1m])").InfoTexts)
	require.Empty(t, ask("irate(stock[1m])").InfoTexts)
	infos := ask("rate(stock[1m])").InfoTexts
	require.Len(t, infos, 1)
	require.Contains(t, infos[0], `might not be a counter`)

	mixed := ask("rate(mixed[1m])")
	require.Empty(t, mixed.Series())
	require.Len(t, mixed.WarningTexts, 1)
	require.Contains(t, mixed.WarningTexts[0], `mix of histograms and floats for metric name "mixed"`)

	_, err := r.Store.Query(t.Context(), metrics.Query{Tenant: schema.DefaultTenant, PromQL: `rate({__name__=~".+_total"}[1m])`, End: second(20)})
	require.ErrorContains(t, err, "same labelset")
	require.ErrorAs(t, err, new(*metrics.EvaluationError))
	require.Equal(t, errs.BadInput, errs.KindOf(err))
}
