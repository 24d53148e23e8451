package otlpdecode_test

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/otlp/otlpdecode"
	"github.com/tarnhq/tarn/internal/table/rows"
)

type cells = map[string]string

func note(repair, field string, more ...string) string {
	return fmt.Sprintf(`{"repair":%q,"field":%q%s}`, repair, field, strings.Join(append([]string{""}, more...), ","))
}

func notes(each ...string) string { return "[" + strings.Join(each, ",") + "]" }

func requireCells(t *testing.T, request otlpdecode.Request, want cells) {
	t.Helper()
	batch, outcome, err := decode(t, request)
	require.NoError(t, err)
	require.Equal(t, 1, batch.Len)
	require.Empty(t, outcome.Message())
	for name, value := range want {
		require.Equal(t, value, cell(batch, 0, name), name)
	}
}

func floats(values ...float64) string {
	var list []byte
	for _, value := range values {
		list = rows.AppendElement(list, rows.FloatWord(value))
	}
	return string(list)
}

func TestOddJSONIsMended(t *testing.T) {
	span := func(members string) otlpdecode.Request {
		return fromJSON(t, otlpdata.Traces, wrap(otlpdata.Traces, "{"+spanTimes+","+members+"}"))
	}
	log := func(members string) otlpdecode.Request {
		return fromJSON(t, otlpdata.Logs, wrap(otlpdata.Logs, "{"+timeJSON+","+members+"}"))
	}
	point := func(kind, members string) otlpdecode.Request {
		return fromJSON(t, otlpdata.Metrics, wrap(otlpdata.Metrics, fmt.Sprintf(`{"name":"m",%q:{"dataPoints":[{%s,%s}]}}`, kind, timeJSON, members)))
	}
	attribute := func(value string) otlpdecode.Request { return log(`"attributes":[{"key":"k","value":` + value + `}]`) }
	stored := func(value, repair string, original ...string) cells {
		want := cells{"attributes": `{"k":` + value + `}`, "repairs": "NULL"}
		if repair != "" {
			want["repairs"] = notes(note(repair, "attributes", append([]string{`"key":"k"`}, original...)...))
		}
		return want
	}
	const at = "1772445600000000"

	for name, c := range map[string]struct {
		request otlpdecode.Request
		want    cells
	}{
		"null double":             {attribute(`{"doubleValue":null}`), stored("null", "invalid_value", `"original":"null"`)},
		"null double in an array": {attribute(`{"arrayValue":{"values":[{"doubleValue":null},{"intValue":2}]}}`), stored("[null,2]", "invalid_value", `"original":"null"`)},
		"null double in an event": {
			span(`"events":[{"attributes":[{"value":{"doubleValue":null},"key":"k"}]}]`),
			cells{"events": `[{"time_unix_nano":0,"name":"","attributes":{"k":null}}]`, "repairs": notes(note("invalid_value", "events", `"key":"k"`, `"original":"null"`))},
		},
		"null for what was not chosen": {attribute(`{"stringValue":"a","doubleValue":null,"intValue":null}`), stored(`"a"`, "")},
		"Python's NaN":                 {attribute(`{"doubleValue":NaN}`), stored(`"NaN"`, "")},
		"quoted infinity":              {attribute(`{"doubleValue":"-Infinity"}`), stored(`"-Infinity"`, "")},
		"whole double as an int":       {attribute(`{"intValue":2.0}`), stored("2", "")},
		"fraction as an int":           {attribute(`{"intValue":1.5}`), stored("1.5", "wrong_type")},
		"int past 64 bits":             {attribute(`{"intValue":"18446744073709551615"}`), stored(`"18446744073709551615"`, "wrong_type")},
		"number as a string":           {attribute(`{"stringValue":5}`), stored("5", "wrong_type")},
		"bytes that are not base64":    {attribute(`{"bytesValue":"a b!"}`), stored(`"a b!"`, "wrong_type")},
		"bare value":                   {attribute(`"text"`), stored(`"text"`, "wrong_type")},
		"bare array":                   {attribute(`{"arrayValue":[1,"a",null,true]}`), stored(`[1,"a",null,true]`, "wrong_type")},
		"empty value":                  {attribute(`{ }`), stored("null", "")},
		"escapes":                      {attribute(`{"stringValue":"\ud83e\udd86\/\u00e9\n"}`), stored(`"🦆/é\n"`, "")},
		"half a surrogate pair":        {attribute(`{"stringValue":"a\ud83e"}`), stored("\"a\ufffd\"", "invalid_utf8", `"original":"Ye2gvg=="`)},
		"attributes as an object": {
			log(`"attributes":{"key":1,"b":{"c":2.5},"d":{"stringValue":"e"}}`),
			cells{"attributes": `{"b":{"c":2.5},"d":"e","key":1}`, "repairs": notes(note("wrong_type", "attributes"))},
		},
		"one attribute without brackets": {log(`"attributes":{"key":"k","value":{"intValue":1}}`), stored("1", "")},
		"bare body":                      {log(`"body":{"shelf":"A4"}`), cells{"body": `{"shelf":"A4"}`, "body_type": "map", "repairs": notes(note("wrong_type", "body"))}},
		"level by name":                  {log(`"severityNumber":"warn"`), cells{"level": "warn", "repairs": notes(note("wrong_type", "severity_number", `"original":"warn"`))}},
		"enums as protobuf spells them":  {span(`"kind":"SPAN_KIND_CLIENT","status":{"code":"2"}`), cells{"kind": "client", "status": "error", "repairs": "NULL"}},
		"unknown enum name":              {span(`"kind":"sideways"`), cells{"kind": "unspecified", "repairs": notes(note("invalid_value", "kind", `"original":"sideways"`))}},
		"negative count":                 {span(`"droppedEventsCount":-1`), cells{"dropped_events_count": "0", "repairs": notes(note("invalid_value", "dropped_events_count", `"original":"-1"`))}},
		"unknown field":                  {span(`"colour":{"a":[1,{}]},"name":"n"`), cells{"name": "n", "repairs": "NULL"}},
		"snake case":                     {log(`"severity_text":"INFO"`), cells{"level": "info", "repairs": "NULL"}},

		"base64 ids": {
			span(`"traceId":"wP/uAVpaWlpa+lpaWlpaAQ==","spanId":"sLCwsLCwsAE=","parentSpanId":"sLCwsLCwsAE"`),
			cells{"trace_id": traceHex, "span_id": spanHex, "parent_span_id": spanHex, "repairs": notes(note("id_spelling", "trace_id"), note("id_spelling", "span_id"), note("id_spelling", "parent_span_id", `"original":"sLCwsLCwsAE"`))},
		},
		"base64 for URLs, in a link": {
			span(`"links":[{"traceId":"wP_uAVpaWlpa-lpaWlpaAQ"}]`),
			cells{"links": `[{"trace_id":"` + traceHex + `","attributes":{}}]`, "repairs": notes(note("id_spelling", "links", `"original":"wP_uAVpaWlpa-lpaWlpaAQ"`))},
		},
		"upper case id":            {log(`"traceId":"` + strings.ToUpper(traceHex) + `"`), cells{"trace_id": traceHex, "repairs": "NULL"}},
		"short id":                 {log(`"traceId":"` + spanHex + `"`), cells{"trace_id": "0000000000000000" + spanHex, "repairs": notes(note("id_spelling", "trace_id"))}},
		"UUID":                     {log(`"traceId":"c0ffee01-5a5a-5a5a-5afa-5a5a5a5a5a01"`), cells{"trace_id": traceHex, "repairs": notes(note("id_spelling", "trace_id"))}},
		"no id at all":             {log(`"traceId":"undefined"`), cells{"trace_id": "NULL", "repairs": notes(note("invalid_id", "trace_id", `"original":"undefined"`))}},
		"a word as long as base64": {log(`"spanId":"unavailable"`), cells{"span_id": "NULL", "repairs": notes(note("invalid_id", "span_id", `"original":"unavailable"`))}},
		"a word that is base64":    {log(`"spanId":"nonexisting"`), cells{"repairs": notes(note("id_spelling", "span_id", `"original":"nonexisting"`))}},
		"exemplar's id": {
			point("gauge", `"exemplars":[{"spanId":"sLCwsLCwsAE="}]`),
			cells{"exemplars": `[{"time_unix_nano":0,"span_id":"` + spanHex + `","attributes":{}}]`, "repairs": notes(note("id_spelling", "exemplars"))},
		},

		"time with an exponent": {log(`"timeUnixNano":1.7724456e18`), cells{"time": at, "repairs": "NULL"}},
		"time in halves":        {log(`"timeUnixNano":{"low":-1,"high":412679650}`), cells{"time": "1772445604769693"}},
		"time as a date":        {log(`"timeUnixNano":"2026-03-02T11:00:00.5+01:00"`), cells{"time": "1772445600500000"}},
		"seconds and a fraction": {
			log(`"timeUnixNano":1772445600.25`),
			cells{"time": "1772445600250000", "repairs": notes(note("wrong_type", "time_unix_nano", `"original":"1772445600.25"`))},
		},
		"milliseconds": {log(`"timeUnixNano":"1772445600000"`), cells{"time": at, "repairs": notes(note("time_unit", "time", `"original":1772445600000`))}},

		"point that is null":         {point("gauge", `"asDouble":null`), cells{"value": "NULL", "repairs": notes(note("invalid_value", "as_double", `"original":"null"`))}},
		"point with a fraction":      {point("sum", `"asInt":"1.5"`), cells{"value": fmt.Sprint(rows.FloatWord(1.5)), "value_int": "NULL"}},
		"count with a fraction":      {point("histogram", `"count":2.5`), cells{"count": "3", "repairs": notes(note("wrong_type", "count", `"original":"2.5"`))}},
		"buckets with fractions":     {point("histogram", `"bucketCounts":[1.5,"0.9"]`), cells{"counts": string(rows.AppendElement(rows.AppendElement(nil, 2), 1))}},
		"zero count with a fraction": {point("exponentialHistogram", `"zeroCount":7.2`), cells{"zero_count": "7"}},
		"optional sum":               {point("histogram", `"sum":null,"min":null`), cells{"sum": "NULL", "min": "NULL", "repairs": "NULL"}},
		"bound that is null":         {point("histogram", `"explicitBounds":[1,null,3]`), cells{"bounds": floats(1, math.NaN(), 3)}},
		"quantile that is null":      {point("summary", `"quantileValues":[{"quantile":0.5,"value":null}]`), cells{"quantile_values": floats(math.NaN())}},

		"a sender's own tarn.repairs": {log(`"attributes":[{"key":"tarn.repairs","value":{"stringValue":"[1]"}}]`), cells{"attributes": `{"tarn.repairs":"[1]"}`, "repairs": "NULL"}},
	} {
		t.Run(name, func(t *testing.T) { requireCells(t, c.request, c.want) })
	}
}

func TestOddProtobufIsMended(t *testing.T) {
	times := fixed(7, 1772445600e9) + fixed(8, 1772445601e9)
	requireCells(t, wrapProto(otlpdata.Traces, times+field(1, traceHex)+field(2, spanHex)+field(4, spanHex)+field(13, field(1, traceHex))), cells{
		"trace_id": traceHex, "span_id": spanHex, "parent_span_id": spanHex, "links": `[{"trace_id":"` + traceHex + `","attributes":{}}]`,
		"repairs": notes(note("id_spelling", "trace_id"), note("id_spelling", "span_id"), note("id_spelling", "parent_span_id"), note("id_spelling", "links")),
	})
	short, _ := hex.DecodeString(spanHex)
	requireCells(t, wrapProto(otlpdata.Logs, fixed(1, 1772445600e9)+field(9, string(short))+field(10, "\x00\x01\xff")), cells{
		"trace_id": "0000000000000000" + spanHex, "span_id": "NULL",
		"repairs": notes(note("id_spelling", "trace_id"), note("invalid_id", "span_id", `"original":"0001ff"`)),
	})
	requireCells(t, wrapProto(otlpdata.Traces, times+field(9, pair("bad", "\x0a\x7fcut"))+field(9, pair("good", field(1, "kept")))), cells{
		"attributes": `{"bad":null,"good":"kept"}`, "repairs": notes(note("invalid_value", "attributes", `"key":"bad"`)),
	})
}

func TestDeepNestingSpoilsOnlyItsValue(t *testing.T) {
	const depth = 100_000
	want := cells{
		"attributes": `{"deep":` + strings.Repeat("[", 63) + "null" + strings.Repeat("]", 63) + `,"shelf":"A4"}`,
		"repairs":    notes(note("too_deep", "attributes", `"key":"deep"`)),
	}
	log := func(deep string) otlpdecode.Request {
		return fromJSON(t, otlpdata.Logs, wrap(otlpdata.Logs, `{`+timeJSON+`,"attributes":[{"key":"deep","value":`+deep+`},{"key":"shelf","value":{"stringValue":"A4"}}]}`))
	}
	requireCells(t, log(strings.Repeat(`{"arrayValue":{"values":[`, depth)+strings.Repeat("]}}", depth)), want)
	requireCells(t, log(strings.Repeat("[", depth)+strings.Repeat("]", depth)), cells{"attributes": want["attributes"]})

	deep := ""
	for range 2_000 {
		deep = field(5, field(1, deep))
	}
	requireCells(t, wrapProto(otlpdata.Logs, fixed(1, 1772445600e9)+field(6, pair("deep", deep))+field(6, pair("shelf", field(1, "A4")))), want)
}

func TestARecordThatCannotBeReadCostsNoOther(t *testing.T) {
	goodSpan, goodPoint := field(5, "good"), field(1, fixed(4, 1))
	for name, c := range map[string]struct {
		request           otlpdecode.Request
		records, rejected int
		message           string
	}{
		"JSON id": {
			fromJSON(t, otlpdata.Traces, wrap(otlpdata.Traces, `{}`, `{"traceId":"no id"}`, `{}`)), 2, 1,
			"resourceSpans[0].scopeSpans[0].spans[1]: its traceId must be 32 hex digits, and is `no id`",
		},
		"not an object": {
			fromJSON(t, otlpdata.Logs, wrap(otlpdata.Logs, `null`, `{}`)), 1, 1,
			"resourceLogs[0].scopeLogs[0].logRecords[0]: a LogRecord must be an object, and is `null`",
		},
		"JSON point": {
			fromJSON(t, otlpdata.Metrics, wrap(otlpdata.Metrics, `{}`, `{"sum":{"dataPoints":[{},7]}}`)), 1, 1,
			"resourceMetrics[0].scopeMetrics[0].metrics[1].sum.dataPoints[1]: a NumberDataPoint must be an object",
		},
		"two kinds of points": {
			fromJSON(t, otlpdata.Metrics, wrap(otlpdata.Metrics, `{"sum":{"dataPoints":[{}]},"gauge":{"dataPoints":[{}]}}`, `{"name":"m","gauge":{"dataPoints":[{}]}}`)), 1, 2,
			"metrics[0]: the metric has two lists of points, as sum and as gauge",
		},
		"a kind of metric that is not known": {
			fromJSON(t, otlpdata.Metrics, wrap(otlpdata.Metrics, `{"intSum":{"dataPoints":[{}]}}`, `{"name":"m","gauge":{"dataPoints":[{}]}}`)), 1, 0,
			`metrics[0]: a Metric has no field "intSum"`,
		},
		"another signal beside it": {
			fromJSON(t, otlpdata.Traces, wrap(otlpdata.Traces, `{}`)+wrap(otlpdata.Logs, `{}`)), 1, 0,
			`"resourceLogs" holds logs, so send it to /v1/logs`,
		},
		"a misplaced list beside a sound one": {
			fromJSON(t, otlpdata.Logs, `{"resourceLogs":[{"logRecords":[{}],"scopeLogs":[{"logRecords":[{}]}]}]}`), 1, 0,
			`resourceLogs[0]: a ResourceLogs has no field "logRecords"`,
		},
		"other records under the early name": {
			fromJSON(t, otlpdata.Logs, `{"resourceLogs":[{"instrumentationLibraryLogs":[{"logs":[{},{}]}],"scopeLogs":[{"logRecords":[{}]}]}]}`), 1, 2,
			"resourceLogs[0]: it has scopeLogs, and other records under the early name",
		},
		"a misspelled line": {
			fromJSON(t, otlpdata.Logs, wrap(otlpdata.Logs, `{}`)+"\n"+`{"ResourceLogs":[{}]}`+"\n"+wrap(otlpdata.Logs, `{}`)), 2, 0,
			`line 2: a LogsData has no field "ResourceLogs"`,
		},
		"lines that are not OTLP": {
			fromJSON(t, otlpdata.Logs, `{"msg":"a"}`+"\n"+wrap(otlpdata.Logs, `{}`)+"\n\n"+`{"level":1}`), 1, 0,
			`line 1: a LogsData has no field "msg"; line 4: a LogsData has no field "level"`,
		},
		"only unknown fields": {
			fromJSON(t, otlpdata.Logs, wrap(otlpdata.Logs, `{"Timestamp":1,"Body":"a"}`, `{"Body":"a",`+timeJSON+`}`)), 1, 1,
			`logRecords[0]: none of its fields is known: a LogRecord has no field "Body"`,
		},
		"only unknown fields, in protobuf": {wrapProto(otlpdata.Traces, field(99, "a"), goodSpan+field(99, "a")), 1, 1, "spans[0]: none of its fields is known"},
		"protobuf id":                      {wrapProto(otlpdata.Traces, goodSpan, field(2, "abc")), 1, 1, "spans[1]: its span_id must be 8 bytes, and is 3: abc"},
		"cut short":                        {wrapProto(otlpdata.Traces, "\x2a\x10ab", goodSpan), 1, 1, "spans[0]: the Span is cut short"},
		"wire type":                        {wrapProto(otlpdata.Traces, goodSpan, "\x38\x01"), 1, 1, "field 7 has wire type 0, and so is no start_time_unix_nano"},
		"broken metric":                    {wrapProto(otlpdata.Metrics, fixed(1, 0)+field(5, goodPoint, goodPoint), field(1, "m")+field(5, goodPoint)), 1, 2, "metrics[0]: the Metric's field 1"},
		"many":                             {wrapProto(otlpdata.Traces, append(strings.Split(strings.Repeat("\x38,", 999)+"\x38", ","), goodSpan)...), 1, 1000, "spans[4]: the Span is cut short, or is not protobuf; and 995 more"},
	} {
		t.Run(name, func(t *testing.T) {
			_, outcome, err := decode(t, c.request)
			require.NoError(t, err)
			require.Equal(t, []int{c.records, c.rejected}, []int{outcome.Records, outcome.Rejected})
			require.Contains(t, outcome.Message(), c.message)
		})
	}
}

func TestNothingStoredIsNeverASuccess(t *testing.T) {
	for text, cause := range map[string]string{
		wrap(otlpdata.Logs, "{}"):                                                             `"resourceLogs" holds logs, so send it to /v1/logs`,
		`{"traces":[{"spans":[]}]}`:                                                           `a TracesData has no field "traces"`,
		`{"resourceSpans":[{"spans":[{}]}]}`:                                                  `resourceSpans[0]: a ResourceSpans has no field "spans"`,
		`{"resourceSpans":[{"scopeSpans":[{"Spans":[{}]}]}]}`:                                 `scopeSpans[0]: a ScopeSpans has no field "Spans"`,
		`{"level":"info"}`:                                                                    `a TracesData has no field "level"`,
		`{"resourceSpans":[],"traces":[{}],"future":1}`:                                       `a TracesData has no field "traces"`,
		`{"resourceSpans":[{"resource":{"scopeSpans":[{"spans":[{}]}]}}]}`:                    `resourceSpans[0]: a Resource has no field "scopeSpans"`,
		`{"resourceSpans":[{"scopeSpans":[{"scope":{"name":"x","spans":[{}],"future":1}}]}]}`: `scopeSpans[0]: a InstrumentationScope has no field "spans"`,
		`{"resourceSpans":[{"scopeSpans":[{"scope":{"span":{"name":"x"}}}]}]}`:                `has no field "span"`,
		wrap(otlpdata.Traces, `{"Name":"x","Kind":2}`):                                        `spans[0]: none of its fields is known: a Span has no field "Kind"`,
		`{"resourceSpans":"none"}`:                                                            "a ResourceSpans must be an object",
		`{"resourceSpans":[{"scopeSpans":[{"spans":[7,8]}]}]}`:                                "a Span must be an object",
	} {
		_, _, err := decode(t, fromJSON(t, otlpdata.Traces, text))
		require.ErrorContains(t, err, cause)
		require.Equal(t, errs.BadInput, errs.KindOf(err))
	}

	members := map[otlpdata.Signal]string{
		otlpdata.Traces:  field(1, strings.Repeat("t", 16)) + field(2, "12345678") + field(5, "lend") + fixed(7, 1772445600e9),
		otlpdata.Logs:    fixed(1, 1772445600e9) + field(5, field(1, "line")),
		otlpdata.Metrics: field(1, "books_total") + field(7, field(1, fixed(3, 1772445600e9), fixed(4, 1))),
	}
	for sent, member := range members {
		for takenFor := range members {
			_, _, err := decode(t, wrapProto(takenFor, member))
			require.Equal(t, sent == takenFor, err == nil, "%s as %s: %v", sent, takenFor, err)
		}
	}
	for _, body := range []string{"hello", "\x0a\x05ab", "\x10\x01", "\x00\x00", `{"resourceSpans":[]}`} {
		_, _, err := decode(t, otlpdecode.FromProto(otlpdata.Traces, []byte(body)))
		require.Error(t, err, "%q", body)
	}
}

func TestAnEmptyRequestIsASuccess(t *testing.T) {
	requests := []otlpdecode.Request{otlpdecode.FromProto(otlpdata.Logs, nil), wrapProto(otlpdata.Metrics), wrapProto(otlpdata.Metrics, field(1, "m")+field(5))}
	for _, text := range []string{
		"", "{}", `{"resourceSpans":null,"resourceLogs":null}`, wrap(otlpdata.Traces), `{"resourceSpans":[{"resource":{"future":1}}]}`,
		`{"resourceSpans":[],"future":1}`, `{"future":"a","resourceSpans":null}`, `{"resourceSpans":[{"future":[],"scopeSpans":[]}]}`, "{}\n{}",
	} {
		requests = append(requests, fromJSON(t, otlpdata.Traces, text))
	}
	for i, request := range requests {
		_, outcome, err := decode(t, request)
		require.NoError(t, err, i)
		require.Empty(t, outcome.Message())
	}
}

func TestEarlyNamesAndFormsOfFiles(t *testing.T) {
	clean := wrap(otlpdata.Logs, `{`+timeJSON+`,"body":{"stringValue":"żółć"}}`)
	want, _, err := decode(t, fromJSON(t, otlpdata.Logs, clean))
	require.NoError(t, err)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	early := strings.NewReplacer("scopeLogs", "instrumentationLibraryLogs", "logRecords", "logs").Replace(clean)
	both := strings.Replace(clean, `"scopeLogs"`, `"instrumentationLibraryLogs":[{"logs":[{}]}],"scopeLogs"`, 1)
	besideNone := strings.Replace(early, `"instrumentationLibraryLogs"`, `"scopeLogs":[{"logRecords":[]}],"instrumentationLibraryLogs"`, 1)
	for _, text := range []string{"\ufeff" + clean, wide, "[" + clean + "]", "{}\r\n" + clean + "\r\n\r\n", early, both, besideNone} {
		request := fromJSON(t, otlpdata.Logs, text)
		got, outcome, err := decode(t, request)
		require.NoError(t, err)
		require.Empty(t, outcome.Message())
		require.Equal(t, 1, request.Records())
		requireSameRows(t, want, got)
	}
}

func TestBrokenJSONSaysWhere(t *testing.T) {
	for text, want := range map[string]string{
		`{"resourceLogs":[`:          "byte 17: expected a value, and found the end",
		`{"a":1,}`:                   "byte 7: expected a string, and found `}`",
		`{"a":[1 2]}`:                "byte 8: expected a comma or `]`",
		`{"a":"\x"}`:                 "byte 6: expected an escape that JSON has",
		`{"a":nil}`:                  "byte 5: expected a value",
		`{} x`:                       "byte 3: expected an object",
		"{\"resourceLogs\":\"a\n\"}": "byte 18: expected the end of a string",
	} {
		_, err := otlpdecode.FromJSON(otlpdata.Logs, []byte(text), otlpdecode.Budget{})
		require.ErrorContains(t, err, want)
		require.Equal(t, errs.BadInput, errs.KindOf(err))
	}
}

func TestTheBudgetsRefusalEndsTheRequest(t *testing.T) {
	refusal := errors.New("no more")
	budget := otlpdecode.Budget{Reserve: func(total int64) error {
		if total > 1<<20 {
			return refusal
		}
		return nil
	}}
	sink := otlpdata.NewSink(otlpdata.Logs)
	_, err := wrapProto(otlpdata.Logs, make([]string, 100_000)...).Decode(sink, budget)
	require.ErrorIs(t, err, refusal)
	require.Less(t, sink.Request.Records(), 1_000)
	_, err = otlpdecode.FromJSON(otlpdata.Logs, []byte(wrap(otlpdata.Logs, strings.Repeat("1,", 100_000)+"1")), budget)
	require.ErrorIs(t, err, refusal)
}

func TestAnEmptyObjectForAListInventsNothing(t *testing.T) {
	requireCells(t, fromJSON(t, otlpdata.Traces, wrap(otlpdata.Traces, `{`+spanTimes+`,"attributes":{},"events":{},"links":{ }}`)),
		cells{"events": "[]", "links": "[]", "repairs": "NULL"})
	for signal, text := range map[otlpdata.Signal]string{
		otlpdata.Traces:  `{"resourceSpans":[{"scopeSpans":[{"spans":{}}]}],"resourceLogs":[]}`,
		otlpdata.Logs:    `{"resourceLogs":[{"scopeLogs":[{"logRecords":{}}]}]}`,
		otlpdata.Metrics: wrap(otlpdata.Metrics, `{"sum":{"dataPoints":{}}}`, `{"gauge":[]}`),
	} {
		_, outcome, err := decode(t, fromJSON(t, signal, text))
		require.NoError(t, err)
		require.Zero(t, outcome.Records, text)
	}
}

func TestPointsThatCannotBeReachedAreRejected(t *testing.T) {
	_, _, err := decode(t, fromJSON(t, otlpdata.Metrics, wrap(otlpdata.Metrics, `{"name":"m","gauge":[{"dataPoints":[{"asInt":1}]}]}`)))
	require.ErrorContains(t, err, "metrics[0]: a Gauge must be an object")
	_, _, err = decode(t, wrapProto(otlpdata.Metrics, field(5, "\x0a\x7fcut")+field(7)))
	require.ErrorContains(t, err, "metrics[0]: the Gauge is cut short")
}

// If each repeat of the metric's data counted the points again, this would not end.
func TestRepeatedDataIsReadInLinearTime(t *testing.T) {
	const n = 500_000
	metric := field(1, "m") + field(5, strings.Repeat(field(20), n), field(1)) + strings.Repeat(field(5), n)
	_, outcome, err := direct(wrapProto(otlpdata.Metrics, metric))
	require.NoError(t, err)
	require.Equal(t, 1, outcome.Records)
}

func TestAnUnreadableCountRejectsItsPoint(t *testing.T) {
	for kind, members := range map[string][]string{
		"histogram":            {`"count":"many"`, `"count":-1`, `"count":NaN`, `"count":1e30`, `"bucketCounts":[1,null]`, `"bucketCounts":[-0.5]`},
		"exponentialHistogram": {`"zeroCount":true`, `"scale":1.5`, `"positive":{"offset":"a"}`, `"negative":{"bucketCounts":[{}]}`, `"positive":[1,2]`},
		"summary":              {`"count":[3]`},
	} {
		for _, member := range members {
			metric := fmt.Sprintf(`{"name":"m",%q:{"dataPoints":[{%s},{"count":4}]}}`, kind, member)
			batch, outcome, err := decode(t, fromJSON(t, otlpdata.Metrics, wrap(otlpdata.Metrics, metric)))
			require.NoError(t, err)
			require.Equal(t, []any{1, 1, "4"}, []any{outcome.Records, outcome.Rejected, cell(batch, 0, "count")}, member)
			require.Regexp(t, `dataPoints\[0\]: its \w+ has .*, which is not`, outcome.Message())
		}
	}
}

func TestTheOrderOfMembersChangesNothing(t *testing.T) {
	const body, gauge = `{"body":{%s}}`, `{"name":"m","gauge":{"dataPoints":[{%s}]}}`
	for _, c := range []struct {
		record       string
		members      []string
		column, want string
	}{
		{body, []string{`"future":1`, `"stringValue":"hi"`, `"later":{"a":[1]}`}, "body", "hi"},
		{body, []string{`"stringValue":""`, `"intValue":3`, `"boolValue":false`}, "body", "3"},
		{body, []string{`"stringValue":"a"`, `"intValue":3`, `"doubleValue":null`}, "body", "a"},
		{body, []string{`"a":1`, `"b":{}`}, "body", `{"a":1,"b":{}}`},
		{`{"body":{"a":{%s},"b":2}}`, []string{`"future":{"x":1}`, `"intValue":"3"`}, "body", `{"a":3,"b":2}`},
		{`{"attributes":{"a":{%s}}}`, []string{`"future":1`, `"intValue":"3"`}, "attributes", `{"a":3}`},
		{`{"attributes":{%s}}`, []string{`"future":1`, `"key":"k"`, `"value":{"intValue":1}`}, "attributes", `{"k":1}`},
		{gauge, []string{`"asDouble":1.5`, `"asInt":0`}, "value", fmt.Sprint(rows.FloatWord(1.5))},
	} {
		signal := otlpdata.Logs
		if c.record == gauge {
			signal = otlpdata.Metrics
		}
		var first *rows.Batch
		for turn := range 2 * len(c.members) {
			at := turn % len(c.members)
			if at == 0 {
				slices.Reverse(c.members)
			}
			text := fmt.Sprintf(c.record, strings.Join(slices.Concat(c.members[at:], c.members[:at]), ", "))
			batch, _, err := decode(t, fromJSON(t, signal, wrap(signal, text)))
			require.NoError(t, err, text)
			require.Equal(t, c.want, cell(batch, 0, c.column), text)
			first = cmp.Or(first, batch)
			requireSameRows(t, first, batch)
		}
	}
}

func TestProtobufOfAnotherSignalIsRefused(t *testing.T) {
	point := field(1, fixed(3, 1772445600e9), fixed(4, 1<<62))
	histogram := field(9, field(1, fixed(3, 1772445600e9), fixed(4, 1)))
	logs := []string{
		field(3, "INFO") + field(5, field(1, "hello")), field(5, field(1)), field(5, field(1, "123456789")), field(5, "\x18\x07"),
		field(5, field(6, field(1, pair("k", field(1, "v"))))), field(9, strings.Repeat("\xc0", 16)),
	}
	for takenFor, members := range map[otlpdata.Signal][]string{
		otlpdata.Traces: append([]string{
			field(1, "jvm.thread.count") + field(5, point), field(1, "cpu.time") + field(3, "s") + field(5, point, point),
			field(1, "system.cpu.load1") + field(2, "CPU load") + field(5, point), field(1, "cpu.time") + histogram, field(1, "cpu.time") + field(5),
		}, logs...),
		otlpdata.Metrics: append([]string{field(3, "INFO")}, logs[:len(logs)-1]...),
	} {
		for _, member := range members {
			_, _, err := decode(t, wrapProto(takenFor, member))
			require.ErrorContains(t, err, "is this another signal?", "%q as %s", member, takenFor)
		}
	}

	ids := field(1, "sixteen.bytes.id") + field(2, "8 bytes.")
	for signal, members := range map[otlpdata.Signal][]string{
		otlpdata.Traces:  {ids + field(5, "GET /"), field(5, "two\nlines"), field(5, "\n\x00") + fixed(7, 1772445600e9), field(9, pair("k", field(1, "v")))},
		otlpdata.Metrics: {field(5, point), field(1, "m") + field(5, field(1))},
	} {
		_, outcome, err := decode(t, wrapProto(signal, members...))
		require.NoError(t, err)
		require.Equal(t, len(members), outcome.Records, outcome.Message())
	}
}
