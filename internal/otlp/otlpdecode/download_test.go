package otlpdecode_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/otlp/otlpdecode"
)

const jaegerIDs = `"traceID":"` + traceHex + `","spanID":"` + spanHex + `"`

func jaegerTrace(spans ...string) string {
	return `{"processes":{"p1":{"tags":[{"key":"host.name","type":"string","value":"north"}],"serviceName":"desk"},"p2":{"serviceName":"van","tags":null}},` +
		`"spans":[` + strings.Join(spans, ",") + `],"warnings":null}`
}

func jaegerReply(traces ...string) string {
	return `{"total":0,"data":[` + strings.Join(traces, ",") + `],"limit":0,"offset":0,"errors":null}`
}

func jaegerSpan(members string) string {
	return `{` + jaegerIDs + `,"startTime":1772445600000000,"duration":1500,"processID":"p1",` + members + `}`
}

func TestJaegerSpans(t *testing.T) {
	tags := func(each ...string) string { return `"tags":[` + strings.Join(each, ",") + `]` }
	tag := func(key, kind, value string) string {
		return fmt.Sprintf(`{"value":%s,"key":%q,"type":%q}`, value, key, kind)
	}
	reference := func(kind, trace, span string) string {
		return fmt.Sprintf(`{"refType":%q,"traceID":%q,"spanID":%q}`, kind, trace, span)
	}
	const otherTrace = "0000000000000000000000000000000f"

	for members, want := range map[string]cells{
		`"operationName":"lend","flags":3,"references":[],"logs":null,"warnings":[]`: {
			"name": "lend", "time": "1772445600000000", "duration_ns": "1500000", "flags": "1", "trace_id": traceHex, "parent_span_id": "NULL",
			"service": "desk", "resource": `{"host.name":"north","service.name":"desk"}`, "attributes": "{}", "status": "unset", "repairs": "NULL",
		},
		`"traceID":"7a1b2c3d4e5f6071","spanID":"1f"`:     {"trace_id": "00000000000000007a1b2c3d4e5f6071", "span_id": "000000000000001f", "repairs": "NULL"},
		`"startTime":1772445600000000.25,"duration":1.5`: {"time_nanos": "250", "duration_ns": "1500", "repairs": "NULL"},
		`"duration":18446744073709551000`:                {"duration_ns": "0", "time": "1772445600000000"},
		`"process":{"serviceName":"own"}`:                {"service": "own"},
		`"processID":"p9"`:                               {"service": "unknown_service"},
		`"warnings":["skew"]`:                            {"attributes": `{"@jaeger@warnings":["skew"]}`},

		tags(tag("s", "string", `"1"`), tag("b", "bool", "false"), tag("i", "int64", `"9007199254740993"`), tag("f", "float64", "2"),
			tag("x", "binary", `"//79"`), `{"key":"u","value":7}`, `{"key":"n"}`): {
			"attributes": `{"b":false,"f":2.0,"i":9007199254740993,"n":null,"s":"1","u":7,"x":"//79"}`, "repairs": "NULL",
		},
		tags(tag("i", "int64", `"many"`)): {"attributes": `{"i":"many"}`, "repairs": notes(note("wrong_type", "attributes", `"key":"i"`))},
		tags(tag("span.kind", "string", `"consumer"`), tag("error", "string", `"true"`), tag("otel.status_description", "string", `"late"`),
			tag("otel.library.name", "string", `"lib"`), tag("otel.scope.version", "string", `"2"`), tag("w3c.tracestate", "string", `"a=b"`)): {
			"kind": "consumer", "status": "error", "status_message": "late", "scope_name": "lib", "scope_version": "2", "trace_state": "a=b", "attributes": "{}",
		},
		tags(tag("otel.status_code", "string", `"OK"`), tag("error", "bool", "false"), tag("http.status_code", "int64", "500")): {
			"status": "ok", "attributes": `{"error":false,"http.status_code":500}`,
		},

		`"logs":[{"fields":[` + tag("rows", "int64", "3") + "," + tag("event", "string", `"slow"`) + `],"timestamp":1772445600000001}]`: {
			"events": `[{"time_unix_nano":1772445600000001000,"name":"slow","attributes":{"rows":3}}]`,
		},
		`"references":[` + reference("CHILD_OF", "f", "1") + "," + reference("FOLLOWS_FROM", traceHex, "2") + "," + reference("CHILD_OF", traceHex, "3") + `]`: {
			"parent_span_id": "0000000000000003",
			"links": `[{"trace_id":"` + otherTrace + `","span_id":"0000000000000001","attributes":{"opentracing.ref_type":"child_of"}},` +
				`{"trace_id":"` + traceHex + `","span_id":"0000000000000002","attributes":{}}]`,
		},
		`"references":[` + reference("FOLLOWS_FROM", traceHex, "2") + `]`: {"parent_span_id": "0000000000000002"},
	} {
		t.Run(members, func(t *testing.T) {
			requireCells(t, fromJSON(t, otlpdata.Traces, jaegerReply(jaegerTrace(jaegerSpan(members)))), want)
		})
	}
}

func TestEachFormOfADownload(t *testing.T) {
	otlp := wrap(otlpdata.Traces, `{`+spanTimes+`}`)
	trace := jaegerTrace(jaegerSpan(`"flags":1`), jaegerSpan(`"processID":"p2"`), jaegerSpan(`"flags":1`))
	for text, want := range map[string][]string{
		strings.Replace(otlp, "resourceSpans", "batches", 1):      {"desk"},
		`{"metrics":{"inspectedBytes":"9"},"trace":` + otlp + `}`: {"desk"},
		`{"result":` + otlp + `}`:                                 {"desk"},
		trace:                                                     {"desk", "desk", "van"},
		jaegerReply(trace, trace):                                 {"desk", "desk", "van", "desk", "desk", "van"},
		jaegerReply():                                             nil,
	} {
		posted, outcome, err := decode(t, fromJSON(t, otlpdata.Traces, text))
		require.NoError(t, err)
		require.Empty(t, outcome.Unknown)
		var services []string
		for row := range posted.Len {
			services = append(services, cell(posted, row, "service"))
		}
		require.Equal(t, want, services, text)

		requests, err := otlpdecode.FromAnyJSON([]byte(text))
		require.NoError(t, err)
		require.Len(t, requests, 1)
		filed, _, err := decode(t, requests[0])
		require.NoError(t, err)
		requireSameRows(t, posted, filed)
	}
}

func TestWhatIsWrongInADownloadIsTold(t *testing.T) {
	good := jaegerSpan(`"flags":1`)
	_, outcome, err := decode(t, fromJSON(t, otlpdata.Traces, jaegerReply(jaegerTrace(good, jaegerSpan(`"spanID":"no id"`), "7"), `"desk"`)))
	require.NoError(t, err)
	require.Equal(t, []int{1, 2}, []int{outcome.Records, outcome.Rejected})
	require.Contains(t, outcome.Message(), "a trace from Jaeger must have spans")
	require.Contains(t, outcome.Message(), "must be 16 hex digits, and is `no id`")
	require.Contains(t, outcome.Message(), "must have a traceID and a spanID, and is `7`")

	_, outcome, err = decode(t, fromJSON(t, otlpdata.Traces, `{"trace":`+wrap(otlpdata.Traces, "{}")+`,"status":"PARTIAL","message":"too large"}`))
	require.NoError(t, err)
	require.Empty(t, outcome.Message())
	require.EqualError(t, outcome.Warnings[0], "the download says: too large")

	_, _, err = decode(t, fromJSON(t, otlpdata.Traces, `{"data":null,"errors":[{"code":404,"msg":"trace not found"}]}`))
	require.ErrorContains(t, err, "no span could be read: the download says: trace not found")
}
