package httpapi_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/tarnhq/tarn/internal/api/promapi"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// serveMetrics starts an API with one histogram point, at Unix second 1700000000.
func serveMetrics(t *testing.T) *api {
	a, metrics := serve(t, time.Minute), pmetric.NewMetrics()
	metric := metrics.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
	metric.SetName("wait.time")
	metric.SetUnit("s")
	metric.SetEmptyHistogram().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
	point := metric.Histogram().DataPoints().AppendEmpty()
	point.SetTimestamp(pcommon.NewTimestampFromTime(time.Unix(1_700_000_000, 0)))
	point.SetCount(3)
	point.ExplicitBounds().Append(1)
	point.BucketCounts().Append(0, 3)
	require.NoError(t, a.backend.Writer.Write(t.Context(), schema.DefaultTenant, telemetrytest.Convert(otlpdata.FromMetrics(metrics))))
	require.NoError(t, a.backend.Writer.Flush(t.Context()))
	return a
}

func TestMetricRoutes(t *testing.T) {
	a := serveMetrics(t)
	query := func(promQL, rest string) string {
		return "GET /api/v1/metrics/query?to=1700000010&query=" + url.QueryEscape(promQL) + rest
	}
	a.expect("GET /api/v1/metrics", 200, `{"metrics":[],"stats":{"files_read":0,"files_skipped":0,"elapsed_ms":`)
	a.expect("GET /api/v1/metrics?from=1700000000", 200,
		`[{"name":"wait.time","promql_name":"wait_time_seconds","type":"histogram","unit":"s","temporality":"cumulative","monotonic":false,"description":"","series":1}]`)
	a.expect(query("wait_time_seconds_count", ""), 200,
		`{"type":"vector","series":[{"labels":{"__name__":"wait_time_seconds_count"},"points":[{"time":"2023-11-14T22:13:30Z","value":3}]}],"warnings":[]`)
	a.expect(query("-wait_time_seconds_count/0", "&from=1699999990&step=10s"), 200,
		`"points":[{"time":"2023-11-14T22:13:20Z","value":"-Infinity"},{"time":"2023-11-14T22:13:30Z","value":"-Infinity"}]`)
	a.expect(query("0/0", ""), 200, `"value":"NaN"`)
	a.expect(query(`{"wait.time"}`, ""), 200, `"buckets":[{"lower":1,"upper":"Infinity","count":3}]`)
	a.expect(query("nothing", ""), 200, `"series":[]`)
	a.expect(query("sum(", ""), 400, `\"query\": 1:5: parse error`)
	a.expect(query(`"text"`, ""), 400, `\"query\"`)
	a.expect(query("1", "&from=1&step=1s"), 400, "more than 11000 points")
	a.expect(query("1", "&from=1&step=0s"), 400, `\"step\"`)
	a.expect(query("1", "&step=1s"), 400, `\"to\": it is before from`)
	a.expect("GET /api/v1/metrics?from=noon", 400, `\"from\"`)
	a.expect("GET /api/v1/metrics/query", 400, "query.query")
	a.expect("GET /api/openapi.json", 200, "PromQLResponse")
}

func TestPrometheusReplies(t *testing.T) {
	a := serveMetrics(t)
	const refused = `{"status":"error","errorType":"bad_data","error":"invalid parameter \"`
	for _, c := range []struct {
		call   string
		status int
		part   string
	}{
		{"query?query=wait_time_seconds_count&time=1700000000.5", 200,
			`{"status":"success","data":{"resultType":"vector","result":[{"metric":{"__name__":"wait_time_seconds_count"},"value":[1700000000.5,"3"]}]}}`},
		{"query?query=nothing", 200, `"result":[]`},
		{"query?query=wait_time_seconds_count&time=1700000002&lookback_delta=1s", 200, `"result":[]`},
		{"query?query=%22a%22&time=1", 200, `{"resultType":"string","result":[1,"a"]}`},
		{"query_range?query=1/0&start=1&end=1970-01-01T00:00:03Z&step=2", 200, `"values":[[1,"+Inf"],[3,"+Inf"]]`},
		{"series?match[]=wait_time_seconds_bucket&limit=1", 200, `"data":[{"__name__":"wait_time_seconds_bucket","le":"+Inf"}],"warnings":["results truncated`},
		{"labels?start=-292273086-05-16T16:47:06Z&end=1e300", 200, `"data":["__name__","le"]`},
		{"labels?end=0", 200, `"data":[]`},
		{"metadata?metric=nothing&limit=-1", 200, `"data":{}`},
		{"query_exemplars?query=nothing", 200, `"data":[]`},
		{"query", 400, refused + "query"},
		{"query?query=rate(x)", 400, refused + "query"},
		{"query?query=1&time=noon", 400, refused + "time"},
		{"query?query=1&time=NaN", 400, refused + "time"},
		{"query?query=1&timeout=soon", 400, refused + "timeout"},
		{"query?query=1&limit=-2", 400, refused + "limit"},
		{"query_range?query=1&end=2&step=1", 400, refused + "start"},
		{"query_range?query=1&start=3&end=2&step=1", 400, refused + "end"},
		{"query_range?query=1&start=1&end=2&step=0", 400, refused + "step"},
		{"query_range?query=1&start=1&end=2&step=0.00001", 400, refused + "step"},
		{"query_range?query=1&start=-1e30&end=1e30&step=1", 400, refused + "step"},
		{"series", 400, refused + "match[]"},
		{"label/job/values?match[]=%7B", 400, refused + "match[]"},
		{"query?query=wait_time_seconds_bucket-on()wait_time_seconds_bucket&time=1700000000", 422, `"errorType":"execution"`},
		{"query?query=1&timeout=0.000000001", 503, `"errorType":"timeout"`},
		{"rules", 404, `"errorType":"not_found"`},
	} {
		path, form, _ := strings.Cut(a.url+promapi.Prefix+c.call, "?")
		byGet, err := tarntest.Do(http.MethodGet, path+"?"+form, nil)
		require.NoError(t, err)
		byPost, err := tarntest.Do(http.MethodPost, path, []byte(form), "Content-Type", "application/x-www-form-urlencoded")
		require.NoError(t, err)
		for _, reply := range []tarntest.Reply{byGet, byPost} {
			require.Equal(t, c.status, reply.Status, "%s: %s", c.call, reply.Body)
			require.Contains(t, reply.Body, c.part, c.call)
		}
	}
}
