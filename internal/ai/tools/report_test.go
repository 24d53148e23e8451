package tools

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tarnhq/tarn/internal/query/explore"
)

func rendered(t *testing.T, r *report) gjson.Result {
	t.Helper()
	text := r.render()
	require.NoError(t, r.err)
	require.True(t, json.Valid([]byte(text)), text)
	require.LessOrEqual(t, quotedSize(text), maxResultBytes)
	return gjson.Parse(text)
}

func TestAnyValueFits(t *testing.T) {
	wide := map[string]any{}
	for i := range 3000 {
		wide[fmt.Sprint(i, strings.Repeat("k", i%400))] = strings.Repeat("\x01", 300)
	}
	for name, value := range map[string]any{
		"long": strings.Repeat("é<\"", 50_000), "controls": strings.Repeat("\x00", 50_000), "wide": wide, "many": make([]int, 50_000),
		"deep": json.RawMessage(strings.Repeat("[", 9000) + strings.Repeat("]", 9000)), "digits": json.RawMessage(strings.Repeat("9", 50_000)),
	} {
		for _, count := range []int{1, 30} {
			r, rows := &report{}, make([]any, count)
			for i := range rows {
				rows[i] = value
			}
			r.set("field", value)
			r.linkTo("/sql", "sql", strings.Repeat("x", 20_000))
			list(r, "rows", rows, false, "Ask again.")
			result := rendered(t, r)
			shown := len(result.Get("rows").Array())
			require.Positive(t, shown, name)
			require.Contains(t, result.Get("notes").Raw, "Long values are cut", name)
			require.Equal(t, shown < count, strings.Contains(result.Get("notes").Raw, fmt.Sprintf("the first %d of %d are shown. Ask again.", shown, count)), name)
		}
	}
}

func TestWhatFitsIsWhole(t *testing.T) {
	r := &report{siteURL: "https://tarn.example", tenant: "shop"}
	list(r, "rows", []any{"a<b", json.RawMessage("9007199254740993"), figure(0.123456789), figure(1234567.8), figure(math.NaN())}, false, "")
	r.linkTo("/logs", "filter", "a=1 b", "order", "")
	require.JSONEq(t, `{"rows": ["a<b", 9007199254740993, 0.12346, 1234568, "NaN"], "link": "https://tarn.example/logs?filter=a%3D1+b&tenant=shop"}`, rendered(t, r).Raw)
	require.Equal(t, "9007199254740993", rendered(t, r).Get("rows.1").Raw, "JSONEq compares numbers as floats")
}

func span(name string, depth int, fromMillis, toMillis int64) explore.Span {
	return explore.Span{SpanID: name, Name: name, Depth: depth, OffsetNs: fromMillis * 1e6, DurationNs: (toMillis - fromMillis) * 1e6}
}

func TestCriticalPathIsWhatTheTraceWaitedFor(t *testing.T) {
	consumer := span("consumer", 1, 50, 500)
	consumer.Kind = "consumer"
	own := map[string]figure{}
	for _, step := range criticalPath([]explore.Span{
		span("root", 0, 0, 100), span("first", 1, 5, 20), span("hidden", 1, 30, 60), span("slow", 1, 30, 90), span("query", 2, 35, 55), span("query", 2, 60, 95), consumer,
	}) {
		own[step.Name] = step.Own
	}
	require.Equal(t, map[string]figure{"root": 25, "first": 15, "slow": 10, "query": 50}, own)
}

func TestAHugeTraceBecomesItsCriticalPathAndErrors(t *testing.T) {
	const count = 100_000
	var trace explore.Trace
	for i := range int64(count) {
		link := span(fmt.Sprint("step ", i), int(i), i, 3*count-i)
		link.Status = "error"
		trace.Spans = append(trace.Spans, link)
	}
	r := &report{}
	r.wholeTrace(trace)
	result := rendered(t, r)
	require.Equal(t, "step 99999", result.Get("critical_path.0.name").Str)
	require.Equal(t, "step 99999", result.Get("errors.0.name").Str)
	require.False(t, result.Get("spans").Exists())
	require.Contains(t, result.Get("notes.0").Str, "The trace has 100000 spans")
}

func TestSchemasSuitEveryProvider(t *testing.T) {
	for _, tool := range Tools() {
		text, err := json.Marshal(tool.Schema)
		require.NoError(t, err)
		require.Equal(t, "object", tool.Schema["type"], tool.Name)
		require.NotRegexp(t, `"\$ref"|"null"|"format"`, string(text), tool.Name)
		require.LessOrEqual(t, len(tool.Description), 1024, tool.Name)
	}
}
