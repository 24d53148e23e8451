package metrics_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/query/metrics"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// addCounter adds a point every ten seconds from the tenth. NaN stands for a gap.
func addCounter(e export, name string, temporality pmetric.AggregationTemporality, values ...float64) {
	points := e.sum(name, "", temporality, true)
	for i, value := range values {
		start := 0
		if temporality == delta {
			start = 10 * i
		}
		if point := addPoint(points, start, 10*i+10); math.IsNaN(value) {
			point.SetFlags(noValue)
			point.SetDoubleValue(0)
		} else {
			point.SetDoubleValue(value)
		}
	}
}

func TestDeltaSums(t *testing.T) {
	t.Parallel()
	r, e := newRig(t), shopExport()
	addCounter(e, "steady", delta, 6, 6, 6)
	addCounter(e, "uneven", delta, 50, 1, 0, 9)
	unstarted := e.sum("unstarted", "", delta, true)
	for at := 10; at <= 30; at += 10 {
		point := addPoint(unstarted, 0, at)
		point.SetStartTimestamp(0)
		point.SetIntValue(6)
	}
	slow := e.sum("slow", "", delta, true)
	for at := 100; at <= 500; at += 200 {
		point := addPoint(slow, 0, at)
		point.SetStartTimestamp(0)
		point.SetIntValue(200)
	}
	r.Add(e.Request)
	r.Add(telemetrytest.Rebatched(e.Request)) // a retry through a gateway
	r.inEachLayout(func() {
		r.expect("irate(slow_total[30s])", 510, 1)
		for _, promQL := range []string{"rate(steady_total[30s])", "rate(steady_total[25s])", "rate(steady_total[20s])", "irate(steady_total[1m])", "rate(unstarted_total[30s])"} {
			r.expect(promQL, 30, 0.6)
		}
		r.expect("increase(steady_total[1h])", 30, 18)
		r.expect("increase(unstarted_total[1h])", 30, 18)
		r.expect("sum_over_time(steady_total[1h])", 30, 18)
		r.expect("increase(uneven_total[1m])", 40, 60)
		r.expect("increase(uneven_total[1m])", 10, 50)
		r.expect("increase(uneven_total[40s])", 40, 60)
		r.expect("increase(uneven_total[30s])", 40, 10)
		r.expect("increase(uneven_total[35s])", 40, 35)
		r.expect("increase(uneven_total[10s] offset 30s)", 40, 50)
		r.expect("increase(uneven_total[5m])", 200, 60)
		r.expect("irate(uneven_total[1m])", 40, 0.9)
		r.expect("rate(steady_total[20s])", 37, 0.6)
		r.expect("rate(steady_total[10s])", 23, 0.6)
		r.expect("max_over_time(rate(uneven_total[10s])[1m:10s])", 40, 5)
	})
}

func TestDeltasOfSendersWithTheSameLabelsAddUp(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for pid, lag := range []int{0, 0, 3} {
		e := exportOf(map[string]any{"service.name": "shop", "service.instance.id": "a", "process.pid": pid})
		points := e.sum("orders", "", delta, true)
		for at := 10; at <= 30; at += 10 {
			addPoint(points, at-10+lag, at+lag).SetIntValue(6)
		}
		r.Add(e.Request, telemetrytest.Rebatched(e.Request))
	}
	r.inEachLayout(func() {
		r.expect("increase(orders_total[30s])", 33, 54)
		r.expect("sum_over_time(orders_total[1m])", 33, 54)
		r.expect("irate(orders_total[1m])", 33, 1.8)
		r.expect("orders_total", 33, 18)
	})
}

func TestResetsAndGaps(t *testing.T) {
	t.Parallel()
	r, e := newRig(t), shopExport()
	addCounter(e, "restarted", cumulative, 100, 110, 4)
	addCounter(e, "gappy", cumulative, 100, math.NaN(), 120)
	addCounter(e, "gappy.delta", delta, 6, math.NaN(), 6)
	sizes := e.histogram("size", "", cumulative)
	setBuckets(addPoint(sizes, 0, 10), 5, []float64{1}, 1, 2)
	addPoint(sizes, 0, 20).SetFlags(noValue)
	r.Add(e.Request, telemetrytest.Rebatched(e.Request))
	r.inEachLayout(func() {
		r.expect("round(increase(restarted_total[20s1ms]), 0.01)", 30, 14)
		r.expect("resets(restarted_total[1m])", 30, 1)
		require.Empty(t, r.vector(`{__name__=~"gappy.*|size.*"}`, 25))
		require.Len(t, r.vector(`{__name__=~"gappy.*|size.*"}`, 15), 6)
		r.expect("resets(gappy_total[1m])", 30, 0)
		r.expect("min_over_time(gappy_total[1m])", 30, 100)
		r.expect("irate(gappy_total[1m])", 30, 1)
		r.expect("increase(gappy_delta_total[1m])", 30, 12)
	})
}

func TestDeltaHistograms(t *testing.T) {
	t.Parallel()
	r, e := newRig(t), shopExport()
	explicit, exponential := e.histogram("wait.time", "s", delta), e.exponential("reply.size", "By", delta)
	for i, counts := range [][]uint64{{8, 0, 0}, {1, 4, 0}, {1, 6, 0}} {
		setBuckets(addPoint(explicit, 10*i, 10*i+10), 10, []float64{1, 2}, counts...)
	}
	// Ten observations in (1, 2], then ten in (2, 4], at changing scales.
	setPositive(addPoint(exponential, 0, 10), 10, 1, 0, 4, 4)
	setPositive(addPoint(exponential, 10, 20), 15, 0, 0, 2, 4)
	setPositive(addPoint(exponential, 20, 30), 20, 2, 4, 1, 1, 2, 2)
	r.Add(e.Request)
	r.Add(telemetrytest.Rebatched(e.Request))
	r.inEachLayout(func() {
		for _, window := range []string{"[1m]", "[30s]"} {
			r.expect("increase(wait_time_seconds_count"+window+")", 30, 20)
			r.expect("increase(wait_time_seconds_sum"+window+")", 30, 30)
			r.expect("histogram_quantile(0.75, rate(wait_time_seconds_bucket"+window+"))", 30, 1.5)
			r.expect(`histogram_quantile(0.75, sum(rate({"wait.time"}`+window+")))", 30, 1.5)
			r.expect("histogram_count(increase(reply_size_bytes"+window+"))", 30, 20)
			r.expect("histogram_sum(increase(reply_size_bytes"+window+"))", 30, 45)
			r.expect("histogram_quantile(0.5, rate(reply_size_bytes"+window+"))", 30, 2)
			r.expect("histogram_quantile(0.75, rate(reply_size_bytes"+window+"))", 30, 2*math.Sqrt2)
		}
	})
}

func TestSendersWithTheSameLabelsMergeInAnyOrder(t *testing.T) {
	t.Parallel()
	var answers []map[string][]float64
	for _, pids := range [][]int{{1, 2, 3}, {3, 2, 1}} {
		r := newRig(t)
		for _, pid := range pids {
			e := exportOf(map[string]any{"service.name": "shop", "service.instance.id": "a", "process.pid": pid})
			points := e.gauge("load", "")
			addPoint(points, 0, 10).SetIntValue(int64(pid))
			addPoint(points, 0, 20+pid).SetIntValue(int64(pid))
			r.Add(e.Request)
		}
		r.inEachLayout(func() {
			result := r.ask(metrics.Query{PromQL: "load[1m]", End: second(30)})
			require.Len(t, result.Series()[0].Floats, 4)
			require.Len(t, result.WarningTexts, 1)
			require.Contains(t, result.WarningTexts[0], "several senders")
			r.expect("sum(load)", 30, 6)
			r.expect("load", 30, 3)
			require.Len(t, r.ask(metrics.Query{PromQL: "load", End: second(30)}).WarningTexts, 1)
			answers = append(answers, numbers(result))
			require.Equal(t, answers[0], numbers(result))
		})
	}
}

func TestOriginalNames(t *testing.T) {
	t.Parallel()
	r, e := newRig(t), shopExport()
	addPoint(e.sum("http.requests", "", cumulative, true), 0, 10, "http.route", "/pay").SetIntValue(7)
	setBuckets(addPoint(e.histogram("http.duration", "s", cumulative), 0, 10, "http.route", "/pay"), 5, []float64{1}, 1, 2)
	r.Add(e.Request)
	r.inEachLayout(func() {
		for promQL, want := range map[string]map[string]float64{
			`{"http.requests", "http.route"="/pay"}`:                                   {`{__name__="http_requests_total", http_route="/pay", job="shop"}`: 7},
			`{"http.requests", "http.route"!~"/p.*"}`:                                  {},
			`sum by ("http.route") ({"http.duration_count"})`:                          {`{"http.route"="/pay"}`: 3},
			`sum by (http.route) (http.requests)`:                                      {`{"http.route"="/pay"}`: 7},
			`sum without ("http.route") (http_requests_total)`:                         {`{job="shop"}`: 7},
			`{"http.requests"} - on ("http.route") {"http.duration_sum"}`:              {`{http_route="/pay"}`: 2},
			`sum by (p) (label_replace(http.requests, "p", "$0", "http.route", ".*"))`: {`{p="/pay"}`: 7},
			`count({"http.duration_bucket"})`:                                          {`{}`: 2},
			`count({job="shop"})`:                                                      {`{}`: 5},
			`count({job="shop", __name__!="http.requests"})`:                           {`{}`: 4},
		} {
			require.Equal(t, want, r.vector(promQL, 10), promQL)
		}
	})
}

func TestARangeQueryOfDeltasEqualsItsInstants(t *testing.T) {
	t.Parallel()
	r, e := newRig(t), shopExport()
	addCounter(e, "orders", delta, 5, 0, 90, 1, 1, math.NaN(), 30, 0, 0, 7, 2, 11)
	r.Add(e.Request)
	const promQL = "increase(orders_total[35s])"
	points := r.ask(metrics.Query{PromQL: promQL, Start: second(0), End: second(150), Step: 7 * time.Second}).Series()[0].Floats
	require.Greater(t, len(points), 15)
	for _, point := range points {
		r.expect(promQL, int(point.T/1000-epoch.Unix()), point.F)
	}
}

func TestOddPointsGiveTheSameAnswersInAnyLayout(t *testing.T) {
	t.Parallel()
	generator := telemetrytest.NewGenerator(4)
	generator.Start, generator.Spread = epoch, 30*time.Minute
	var requests []otlpdata.Request
	for i := range 40 {
		requests = append(requests, generator.Request(otlpdata.Metrics, 1+7*i%60))
	}
	var first string
	for range 2 {
		r := newRig(t)
		for _, request := range requests {
			r.Add(request)
		}
		r.inEachLayout(func() {
			series, err := r.Series(t.Context(), always, nil)
			require.NoError(t, err)
			exemplars, err := r.Exemplars(t.Context(), always, `{__name__=~".+"}`)
			require.NoError(t, err)
			require.NotEmpty(t, exemplars)
			summaries, _, err := r.Metrics(t.Context(), always)
			require.NoError(t, err)
			answers := fmt.Sprint(series, exemplars, summaries, numbers(r.ask(metrics.Query{PromQL: `{__name__=~".+"}[1h]`, End: second(1800)})))
			for some := range slices.Chunk(summaries, len(summaries)/20) {
				metric := some[0]
				for _, name := range []string{metric.Name, metric.PromQLName + "_bucket"} {
					answers += fmt.Sprint(numbers(r.ask(metrics.Query{PromQL: fmt.Sprintf(`rate({__name__=%+q}[1h])`, cmp.Or(name, "unnamed")), End: second(1800)})))
				}
			}
			first = cmp.Or(first, answers)
			require.Equal(t, first, answers)
		})
		slices.Reverse(requests)
		requests = append(requests, requests[:10]...)
	}
}
