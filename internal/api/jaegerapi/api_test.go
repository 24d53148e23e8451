package jaegerapi_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/query/explore"
	"github.com/tarnhq/tarn/internal/query/rollup"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

const awkward = `a/b "c" 'd' \ 100% + é`

func TestNamesShowAsSoonAsTheyAreFlushed(t *testing.T) {
	r := newRig(t)
	require.JSONEq(t, `{"data":[],"total":0,"limit":0,"offset":0,"errors":null}`, r.get("services").Raw)
	r.AddTo("other", oneSpan("foreign", "x", 9, 1))
	r.Add(oneSpan(awkward, "GET /", 1, 1), oneSpan(awkward, "GET /", 1, 2, childOf(1, ptrace.SpanKindServer)))
	r.requireData("services", fmt.Sprintf("[%q]", awkward))

	r.Run(schedule.Rollup)
	r.requireData("services", fmt.Sprintf("[%q]", awkward))
	r.Add(oneSpan("", "late", 5000, 1), oneSpan(awkward, awkward, 9000, 1))
	check := func() {
		r.requireData("services", fmt.Sprintf(`[%q,"unknown_service"]`, awkward))
		r.requireData("services/"+url.PathEscape(awkward)+"/operations", fmt.Sprintf(`["GET /",%q]`, awkward))
		r.requireData("operations?service="+url.QueryEscape(awkward),
			fmt.Sprintf(`[{"name":"GET /","spanKind":"server"},{"name":"GET /","spanKind":""},{"name":%q,"spanKind":""}]`, awkward))
		r.requireData("operations?spanKind=server&service="+url.QueryEscape(awkward), `[{"name":"GET /","spanKind":"server"}]`)
		r.requireData("services/foreign/operations", `[]`)
	}
	check()
	r.Run(schedule.Rollup)
	check()
	r.explorer = explore.New(r.Lake.Lake, r.Engine(), func() (*rollup.Store, error) { return nil, errors.New("no maintenance") }).For(schema.DefaultTenant)
	check()
}

func TestTooManyNamesAreCutAndMarked(t *testing.T) {
	r := newRig(t)
	r.Add(oneSpan("s", "", 1, 1, func(scope ptrace.ScopeSpans, first ptrace.Span) {
		for i := range explore.MaxNames {
			next := scope.Spans().AppendEmpty()
			first.CopyTo(next)
			next.SetName(strconv.Itoa(i))
		}
	}))
	reply := r.get("services/s/operations")
	require.Len(t, reply.Get("data").Array(), explore.MaxNames)
	require.Contains(t, reply.Get("warning").Str, "over 10000")
}

func TestTraceIsSpeltAsJaegerSpellsIt(t *testing.T) {
	r := newRig(t)
	retried := func() otlpdata.Request {
		return oneSpan("shop", "buy", 10, 2, childOf(1, ptrace.SpanKindServer), func(scope ptrace.ScopeSpans, span ptrace.Span) {
			scope.Scope().SetName("lib")
			span.Status().SetCode(ptrace.StatusCodeError)
			require.NoError(t, span.Attributes().FromRaw(map[string]any{
				"big": 9007199254740993, "safe": 9007199254740991, "half": 0.5, "list": []any{1, "a"}, "http.status_code": 500,
			}))
			link := span.Links().AppendEmpty()
			link.SetTraceID(span.TraceID())
			link.SetSpanID(spanIDOf(7))
			event := span.Events().AppendEmpty()
			event.SetName("exception")
			event.SetTimestamp(span.EndTimestamp())
			event.Attributes().PutBool("caught", false)
		})
	}
	r.Add(retried(), oneSpan("", "root", 10, 1))
	r.Add(telemetrytest.Rebatched(retried()))

	trace := r.get("traces/A").Get("data.0")
	require.Equal(t, "000000000000000a", trace.Get("traceID").Str)
	require.Len(t, trace.Get("spans").Array(), 2)
	root, child := trace.Get(`spans.#(operationName=="root")`), trace.Get(`spans.#(operationName=="buy")`)
	require.JSONEq(t, `{"serviceName":"unknown_service","tags":[]}`, trace.Get("processes."+root.Get("processID").Str).Raw)
	process := child.Get("processID").Str
	require.JSONEq(t, `{"serviceName":"shop","tags":[{"key":"host.name","type":"string","value":"h1"}]}`, trace.Get("processes."+process).Raw)
	require.JSONEq(t, `{"traceID":"000000000000000a","spanID":"0000000000000002","operationName":"buy","processID":"`+process+`",
		"startTime":1700000010000000,"duration":10000,"warnings":null,
		"references":[
			{"refType":"CHILD_OF","traceID":"000000000000000a","spanID":"0000000000000001"},
			{"refType":"FOLLOWS_FROM","traceID":"000000000000000a","spanID":"0000000000000007"}],
		"tags":[
			{"key":"big","type":"int64","value":"9007199254740993"},
			{"key":"error","type":"bool","value":true},
			{"key":"half","type":"float64","value":0.5},
			{"key":"http.status_code","type":"int64","value":500},
			{"key":"list","type":"string","value":"[1,\"a\"]"},
			{"key":"otel.scope.name","type":"string","value":"lib"},
			{"key":"otel.status_code","type":"string","value":"ERROR"},
			{"key":"safe","type":"int64","value":9007199254740991},
			{"key":"span.kind","type":"string","value":"server"}],
		"logs":[{"timestamp":1700000010010000,"fields":[
			{"key":"event","type":"string","value":"exception"},{"key":"caught","type":"bool","value":false}]}]}`, child.Raw)

	status, body := r.call("traces/b")
	require.Equal(t, http.StatusNotFound, status)
	require.JSONEq(t, `{"data":null,"total":0,"limit":0,"offset":0,"errors":[{"code":404,"msg":"trace not found"}]}`, body.Raw)
	several := r.get("traces?traceID=a&traceID=b&traceID=0a")
	require.JSONEq(t, "["+trace.Raw+"]", several.Get("data").Raw)
	require.JSONEq(t, `[{"msg":"trace not found","traceID":"0000000000000000000000000000000b"}]`, several.Get("errors").Raw)
}

func TestSearch(t *testing.T) {
	r := newRig(t)
	r.Add(
		oneSpan(awkward, awkward, 1, 1, func(scope ptrace.ScopeSpans, span ptrace.Span) {
			scope.Scope().SetName("lib")
			span.SetKind(ptrace.SpanKindClient)
			span.Status().SetCode(ptrace.StatusCodeOk)
			require.NoError(t, span.Attributes().FromRaw(map[string]any{awkward: awkward, "name": "*", "n": 9007199254740993, "url": "a:b", "OR": ""}))
		}),
		oneSpan(awkward, "b", 2, 1, func(_ ptrace.ScopeSpans, span ptrace.Span) {
			span.Status().SetCode(ptrace.StatusCodeError)
			span.Status().SetMessage("it broke")
			span.Attributes().PutInt("n", 9007199254740992)
		}),
		oneSpan(awkward, "b", 3, 1, func(_ ptrace.ScopeSpans, span ptrace.Span) { span.Attributes().PutBool("error", true) }),
		oneSpan("other", "b", 4, 1),
	)
	const always = "start=0&"
	for query, want := range map[string]string{
		"": "",
		always + "operation=&tags=&limit=&minDuration=&lookback=custom": "321",
		always + "limit=2": "32",
		always + "operation=" + url.QueryEscape(awkward):                             "1",
		always + "tags=" + url.QueryEscape(fmt.Sprintf("{%q:%q}", awkward, awkward)): "1",
		always + "tag=name:*&tag=url:a:b&tag=OR:":                                    "1",
		always + "tag=n:9007199254740993":                                            "1",
		always + "tag=host.name:h1":                                                  "321",
		always + "tag=error:true":                                                    "32",
		always + "tag=error:false":                                                   "1",
		always + "tag=span.kind:client":                                              "1",
		always + "tag=span.kind:odd":                                                 "",
		always + "tag=otel.status_code:OK":                                           "1",
		always + "tag=otel.status_code:ERROR":                                        "2",
		always + "tag=otel.status_description:it+broke":                              "2",
		always + "tag=otel.scope.name:lib":                                           "1",
		always + "minDuration=2ms":                                                   "32",
		always + "minDuration=1001us&maxDuration=2ms":                                "2",
		"start=1700000002000000&end=1700000002000000":                                "2",
		"end=1700000003000000&lookback=1s":                                           "32",
		"end=1700000002000000":                                                       "21",
	} {
		var got string
		for _, id := range r.get("traces?service=" + url.QueryEscape(awkward) + "&" + query).Get("data.#.traceID").Array() {
			got += strings.TrimLeft(id.Str, "0")
		}
		assert.Equal(t, want, got, query)
	}
}

func TestDependenciesJoinCallsAndMessages(t *testing.T) {
	r := newRig(t)
	r.Add(oneSpan("web", "x", 1, 1),
		oneSpan("cart", "x", 1, 2, childOf(1, ptrace.SpanKindServer)), oneSpan("cart", "x", 1, 3, childOf(1, ptrace.SpanKindConsumer)),
		oneSpan("tax", "x", 1, 4, childOf(2, ptrace.SpanKindServer)),
		oneSpan("tax", "x", 1, 5, childOf(4, ptrace.SpanKindClient), func(_ ptrace.ScopeSpans, span ptrace.Span) { span.Attributes().PutStr("db.system", "redis") }))
	r.Run(schedule.Rollup)
	r.requireData("dependencies?endTs=1700003600000", `[{"parent":"cart","child":"tax","callCount":1},{"parent":"web","child":"cart","callCount":2}]`)
	r.requireData("dependencies?endTs=1700003600000&lookback=604800000&service=web", `[{"parent":"web","child":"cart","callCount":2}]`)
	r.requireData("dependencies?endTs=1700003600000&lookback=60000", `[]`)
}

func TestBadParametersAreNamed(t *testing.T) {
	r := newRig(t)
	const search = "traces?service=s&"
	var manyTags string
	for i := range 101 {
		manyTags += fmt.Sprintf("tag=k%d:v&", i)
	}
	for path, name := range map[string]string{
		"traces": "service", "traces?service=%ff": "service", "operations": "service", "services/%ff/operations": "service",
		"operations?service=s&spanKind=odd": "spanKind",
		"traces/xyz":                        "traceID", "traces?traceID=xyz": "traceID", "traces?" + strings.Repeat("traceID=1&", 1001): "traceID",
		search + "start=today": "start", search + "start=9&end=1": "start", search + "end=9223372036854775807": "end",
		search + "lookback=long": "lookback", search + "limit=x": "limit", search + "limit=-1": "limit", search + "limit=1001": "limit",
		search + "minDuration=5": "minDuration", search + "maxDuration=-1s": "maxDuration", search + "minDuration=2s&maxDuration=1s": "maxDuration",
		search + "tag=alone": "tag", search + "tags=[1]": "tags", search + manyTags: "service, operation or tags",
		search + "operation=%zz": "the query string",
		"dependencies?endTs=now": "endTs", "dependencies?lookback=1h": "lookback",
	} {
		status, body := r.call(path)
		assert.Equal(t, http.StatusBadRequest, status, path)
		assert.EqualValues(t, http.StatusBadRequest, body.Get("errors.0.code").Int(), path)
		assert.Regexp(t, "^"+name+": ", body.Get("errors.0.msg").Str, path)
	}
}
