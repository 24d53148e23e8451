package promapi_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/query/metrics"
)

const truncated = "results truncated due to limit"

func TestRoutes(t *testing.T) {
	t.Parallel()
	shared := serve(t, shopLake(t), metrics.DefaultLimits)
	for name, check := range map[string]func(*server){
		"instant queries": checkInstantQueries,
		"range queries":   checkRangeQueries,
		"times":           checkTimes,
		"durations":       checkDurations,
		"forms":           checkForms,
		"series":          checkSeries,
		"labels":          checkLabels,
		"metadata":        checkMetadata,
		"exemplars":       checkExemplars,
		"other routes":    checkOtherRoutes,
	} {
		t.Run(name, func(t *testing.T) { check(shared.within(t)) })
	}
	require.Empty(t, shared.logs.All(), "a caller's mistake is not logged")
}

func checkInstantQueries(s *server) {
	s.answers("query?query=orders_total&time=1011", `{"resultType":"vector","result":[{"metric":{"__name__":"orders_total"},"value":[1011,"7"]}]}`)
	s.answers("query?query=nothing", `{"resultType":"vector","result":[]}`)
	s.answers("query?query=1/0&time=1", `{"resultType":"scalar","result":[1,"+Inf"]}`)
	s.answers("query?query=%22a%22&time=1", `{"resultType":"string","result":[1,"a"]}`)
	s.answers("query?query=orders_total[1m]&time=1011", `{"resultType":"matrix","result":[{"metric":{"__name__":"orders_total"},"values":[[1010,"7"]]}]}`)
	s.answers("query?query=-queue_depth&time=1001&limit=1", `{"resultType":"vector","result":[{"metric":{"queue_name":"a"},"value":[1001,"-1"]}]}`, truncated)

	infos := s.call("query?query=rate(queue_depth[1m])&time=1019").Infos
	require.Len(s.t, infos, 1)
	require.Contains(s.t, infos[0], "might not be a counter")

	before := time.Now().Unix()
	var now struct{ Result [2]any }
	require.NoError(s.t, json.Unmarshal(s.get("query?query=1").Data, &now))
	require.GreaterOrEqual(s.t, now.Result[0], float64(before), "the time defaults to now")

	s.refuses("query", "query")
	s.refuses("query?query=sum(", "query")
	s.refuses("query?query=1&limit=-1", "limit")
	s.refuses("query?query=1&limit=few", "limit")
	s.requireFailure(s.call("query?query=queue_depth-on()queue_depth&time=1001"), http.StatusUnprocessableEntity, "execution", "many-to-many")
}

func checkRangeQueries(s *server) {
	const (
		call = "query_range?query=queue_depth/2&start=1000&end=1003&step=1.5"
		a    = `{"metric":{"queue_name":"a"},"values":[[1000,"0"],[1001.5,"0.5"],[1003,"1.5"]]}`
		b    = `{"metric":{"queue_name":"b"},"values":[[1000,"0"],[1001.5,"1"],[1003,"3"]]}`
	)
	s.answers(call, `{"resultType":"matrix","result":[`+a+`,`+b+`]}`)
	s.answers(call+"&limit=0", `{"resultType":"matrix","result":[`+a+`,`+b+`]}`)
	s.answers(call+"&limit=2", `{"resultType":"matrix","result":[`+a+`,`+b+`]}`)
	s.answers(call+"&limit=1", `{"resultType":"matrix","result":[`+a+`]}`, truncated)
	s.answers("query_range?query=0/0&start=1&end=1&step=1", `{"resultType":"matrix","result":[{"metric":{},"values":[[1,"NaN"]]}]}`)
	s.answers("query_range?query=nothing&start=0&end=11000&step=1", `{"resultType":"matrix","result":[]}`)

	s.refuses("query_range?query=nothing&start=0&end=11001&step=1", "step")
	s.refuses("query_range?start=1&end=2&step=1", "query")
	s.refuses("query_range?query=1&end=2&step=1", "start")
	s.refuses("query_range?query=1&start=1&step=1", "end")
	s.refuses("query_range?query=1&start=1&end=2", "step")
	s.refuses("query_range?query=1&start=3&end=2&step=1", "end")
	s.refuses("query_range?query=1&start=1&end=2&step=0", "step")
	s.refuses("query_range?query=1&start=1&end=2&step=0.0001", "step")
	s.refuses("query_range?query=x[1m]&start=1&end=2&step=1", "query")
}

func checkTimes(s *server) {
	for text, seconds := range map[string]string{
		"1700000000":                          "1700000000",
		"1700000000.1236":                     "1700000000.124",
		"-1.5":                                "-1.5",
		"1.7e9":                               "1700000000",
		"2023-11-14T22:13:20Z":                "1700000000",
		"2023-11-14T23:13:20.25%2B01:00":      "1700000000.25",
		"1e300":                               "9000000000",
		"-292273086-05-16T16:47:06Z":          "-9000000000",
		"292277025-08-18T07:12:54.999999999Z": "9000000000",
	} {
		s.answers("query?query=1&time="+text, `{"resultType":"scalar","result":[`+seconds+`,"1"]}`)
	}
	for _, text := range []string{"noon", "NaN", "Inf", "2023-11-14", "2023-11-14T22:13:20"} {
		s.refuses("query?query=1&time="+text, "time")
	}
}

func checkDurations(s *server) {
	const call = "query?query=count(orders_total)&time=1100&lookback_delta="
	for _, longEnough := range []string{"", "91", "90.001", "1m31s"} {
		s.answers(call+longEnough, `{"resultType":"vector","result":[{"metric":{},"value":[1100,"1"]}]}`)
	}
	for _, tooShort := range []string{"90", "1m30s"} {
		s.answers(call+tooShort, `{"resultType":"vector","result":[]}`)
	}
	for _, text := range []string{"soon", "-1", "1.5m", "NaN", "1e300"} {
		s.refuses(call+text, "lookback_delta")
	}
	s.refuses("labels?timeout=soon", "timeout")
}

func checkForms(s *server) {
	both := s.post("query?time=5", "query=2")
	require.JSONEq(s.t, `{"resultType":"scalar","result":[5,"2"]}`, string(both.Data), "a form adds to the query string")
	s.requireFailure(s.call("query?query=%zz"), http.StatusBadRequest, "bad_data", "cannot be read")
	s.requireFailure(s.post("query", "query=1&filling="+strings.Repeat("x", 1<<20)), http.StatusBadRequest, "bad_data", "too large")
}

func checkSeries(s *server) {
	const orders, a, b = `{"__name__":"orders_total"}`, `{"__name__":"queue_depth","queue_name":"a"}`, `{"__name__":"queue_depth","queue_name":"b"}`
	const overlapping = `series?match[]=queue_depth&match[]={queue_name="a"}&match[]=orders_total`
	s.answers(overlapping, `[`+orders+`,`+a+`,`+b+`]`)
	s.answers(overlapping+"&limit=2", `[`+orders+`,`+a+`]`, truncated)
	s.answers("series?match[]=orders_total&start=1010&end=1010", `[`+orders+`]`)
	s.answers("series?match[]=orders_total&start=1010.001", `[]`)
	s.answers("series?match[]=orders_total&end=1009.999", `[]`)
	s.refuses("series", "match[]")
	s.refuses("series?match[]=sum(queue_depth)", "match[]")
	s.refuses("series?match[]=queue_depth&start=2&end=1", "end")
}

func checkLabels(s *server) {
	s.answers("labels", `["__name__","queue_name"]`)
	s.answers("labels?match[]=orders_total", `["__name__"]`)
	s.answers("labels?limit=1", `["__name__"]`, truncated)
	s.answers("labels?end=0", `[]`)
	s.answers("label/__name__/values", `["orders_total","queue_depth"]`)
	s.answers("label/__name__/values?start=1011", `["queue_depth"]`)
	for _, name := range []string{"queue_name", "queue.name", "U__queue_2e_name"} {
		s.answers("label/"+name+"/values", `["a","b"]`)
	}
	s.answers(`label/queue_name/values?match[]=queue_depth{queue_name!="a"}`, `["b"]`)
	s.answers("label/nothing/values", `[]`)
	s.refuses("label/queue_name/values?match[]={", "match[]")
}

func checkMetadata(s *server) {
	const (
		orders = `"orders_total":[{"type":"counter","unit":"","help":""}]`
		ofA    = `{"type":"gauge","unit":"","help":"Of a"}`
		depth  = `"queue_depth":[` + ofA + `,{"type":"gauge","unit":"","help":"Of b"}]`
	)
	s.answers("metadata", `{`+orders+`,`+depth+`}`)
	s.answers("metadata?limit=-1&limit_per_metric=-1", `{`+orders+`,`+depth+`}`)
	s.answers("metadata?limit=1", `{`+orders+`}`)
	s.answers("metadata?limit_per_metric=1", `{`+orders+`,"queue_depth":[`+ofA+`]}`)
	s.answers("metadata?metric=queue_depth", `{`+depth+`}`)
	s.answers("metadata?metric=queue.depth", `{`+depth+`}`)
	s.answers("metadata?metric=nothing", `{}`)
	s.refuses("metadata?limit_per_metric=few", "limit_per_metric")
}

func checkExemplars(s *server) {
	s.answers("query_exemplars?query=rate(orders_total[1m])&start=1000&end=1009",
		`[{"seriesLabels":{"__name__":"orders_total"},"exemplars":[{"labels":{"span_id":"0100000000000000"},"value":"0.5","timestamp":1009}]}]`)
	s.answers("query_exemplars?query=orders_total&start=1010", `[]`)
	s.refuses("query_exemplars", "query")
	s.refuses("query_exemplars?query=sum(", "query")
}

func checkOtherRoutes(s *server) {
	var build map[string]string
	require.NoError(s.t, json.Unmarshal(s.call("status/buildinfo").Data, &build))
	require.Equal(s.t, "tarn-1.2.3", build["revision"])
	require.Regexp(s.t, `^3\.\d+\.\d+$`, build["version"])
	s.requireFailure(s.call("status/config"), http.StatusNotFound, "not_found", "not served")
}

// routesThatRead has a call of each route that reads the lake.
var routesThatRead = []string{
	"query?query=queue_depth&time=1019",
	"query?query=max_over_time(rate(queue_depth[1m])[1m:5s])&time=1019",
	"query_range?query=sum(rate(queue_depth[1m]))&start=1000&end=1019&step=5",
	"series?match[]=queue_depth",
	"labels",
	"label/queue_name/values",
	"metadata",
	"query_exemplars?query=orders_total",
}

func TestEachRouteKeepsToItsTenant(t *testing.T) {
	t.Parallel()
	s := serve(t, shopLake(t), metrics.DefaultLimits)
	const empty = `^(\[\]|\{\}|\{"resultType":"\w+","result":\[\]\})$`
	for _, call := range routesThatRead {
		got := s.get(call)
		require.Equal(t, http.StatusOK, got.Code, call)
		require.NotRegexp(t, empty, string(got.Data), call)
	}
	s.TenantOf = func(context.Context) string { return "other" }
	for _, call := range routesThatRead {
		require.Regexp(t, empty, string(s.get(call).Data), call)
	}
}
