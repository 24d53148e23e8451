package otlpdata

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// samples sets every kind of timestamp to base plus a number below 100. In each, the record times
// are 11, 12 and so on, and the last record has none.
func samples(t *testing.T, base int) []Request {
	text := func(template string) []byte { return []byte(strings.ReplaceAll(template, "@", fmt.Sprint(base/100))) }
	traces, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(text(`{"resourceSpans":[
		{"schemaUrl":"first","scopeSpans":[{"spans":[
			{"startTimeUnixNano":@01,"endTimeUnixNano":@11,"events":[{"timeUnixNano":@05},{}]},
			{"startTimeUnixNano":@12}]}]},
		{"schemaUrl":"last","scopeSpans":[{"spans":[{}]}]}]}`))
	require.NoError(t, err)
	logs, err := new(plog.JSONUnmarshaler).UnmarshalLogs(text(`{"resourceLogs":[
		{"schemaUrl":"first","scopeLogs":[{"logRecords":[
			{"timeUnixNano":@11,"observedTimeUnixNano":@99},{"observedTimeUnixNano":@12}]}]},
		{"schemaUrl":"last","scopeLogs":[{"logRecords":[{}]}]}]}`))
	require.NoError(t, err)
	metrics, err := new(pmetric.JSONUnmarshaler).UnmarshalMetrics(text(`{"resourceMetrics":[
		{"schemaUrl":"first","scopeMetrics":[{"metrics":[
			{"gauge":{"dataPoints":[{"timeUnixNano":@11,"exemplars":[{"timeUnixNano":@02},{}]},{"timeUnixNano":@12}]}},
			{"sum":{"dataPoints":[{"startTimeUnixNano":@01,"timeUnixNano":@13,"exemplars":[{"timeUnixNano":@02}]}]}},
			{"histogram":{"dataPoints":[{"startTimeUnixNano":@01,"timeUnixNano":@14,"exemplars":[{"timeUnixNano":@02}]}]}},
			{"exponentialHistogram":{"dataPoints":[{"startTimeUnixNano":@01,"timeUnixNano":@15,"exemplars":[{"timeUnixNano":@02}]}]}},
			{"summary":{"dataPoints":[{"startTimeUnixNano":@01,"timeUnixNano":@16}]}}]}]},
		{"schemaUrl":"last","scopeMetrics":[{"metrics":[{"gauge":{"dataPoints":[{}]}}]}]}]}`))
	require.NoError(t, err)
	return []Request{FromTraces(traces), FromLogs(logs), FromMetrics(metrics)}
}

func encoded(t *testing.T, request Request) string {
	body, err := request.MarshalProto()
	require.NoError(t, err)
	return string(body)
}

func TestShiftMovesEveryTimestampThatIsSet(t *testing.T) {
	for _, base := range []int{300, 900} {
		want := samples(t, base)
		for i, request := range samples(t, 500) {
			request.Shift(time.Duration(base - 500))
			assert.Equal(t, encoded(t, want[i]), encoded(t, request), request.Signal)
		}
	}
}

func TestShiftSaturates(t *testing.T) {
	assert.Equal(t, pcommon.Timestamp(1), shifted(5, -5))
	assert.Equal(t, pcommon.Timestamp(1), shifted(5, math.MinInt64))
	assert.Equal(t, pcommon.Timestamp(math.MaxUint64), shifted(math.MaxUint64-1, 5))
}

func TestNewest(t *testing.T) {
	for i, request := range samples(t, 500) {
		newest, ok := request.Newest()
		assert.True(t, ok)
		assert.Equal(t, []int64{512, 512, 516}[i], newest.UnixNano())

		request.Shift(math.MaxInt64)
		_, ok = request.Newest()
		assert.False(t, ok, "times beyond int64 do not count")
	}
}

func TestSlice(t *testing.T) {
	for i, request := range samples(t, 500) {
		before, times, records := encoded(t, request), slices.Collect(request.Times()), request.Records()
		require.Equal(t, []int{3, 3, 7}[i], records)
		for cut := 1; cut < records; cut++ {
			head, tail := request.Slice(0, cut), request.Slice(cut, records)
			assert.Equal(t, cut, head.Records())
			assert.Equal(t, records-cut, tail.Records())
			assert.Equal(t, times, slices.AppendSeq(slices.Collect(head.Times()), tail.Times()))
			assert.Contains(t, encoded(t, head), "first")
			assert.NotContains(t, encoded(t, head), "last")
		}
		assert.Equal(t, before, encoded(t, request))
	}
}

func TestParseSignal(t *testing.T) {
	for name, want := range map[string]Signal{"traces": Traces, "logs": Logs, "metrics": Metrics} {
		got, err := ParseSignal(name)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	_, err := ParseSignal("spans")
	assert.ErrorContains(t, err, "use traces, logs or metrics")
}

func TestTimesInOtherUnitsCountAndMoveAsTheyWillBeStored(t *testing.T) {
	const second = 1_772_445_600
	for i, request := range samples(t, second*1000) {
		newest, _ := request.Newest()
		assert.Equal(t, second*1000+[]int64{12, 12, 16}[i], newest.UnixMilli())

		request.Shift(time.Hour)
		moved, _ := request.Newest()
		assert.Equal(t, newest.Add(time.Hour), moved)
	}

	traces := ptrace.NewTraces()
	spans := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	inSeconds, sinceBoot := spans.AppendEmpty(), spans.AppendEmpty()
	inSeconds.SetStartTimestamp(second)
	inSeconds.SetEndTimestamp((second + 2) * 1e6)
	inSeconds.Events().AppendEmpty().SetTimestamp(second + 1)
	sinceBoot.SetStartTimestamp(5)
	sinceBoot.SetEndTimestamp(second)
	FromTraces(traces).Shift(7)
	assert.Equal(t, []pcommon.Timestamp{second*1e9 + 7, (second+2)*1e9 + 7, (second+1)*1e9 + 7, second + 7},
		[]pcommon.Timestamp{inSeconds.StartTimestamp(), inSeconds.EndTimestamp(), inSeconds.Events().At(0).Timestamp(), sinceBoot.EndTimestamp()})
}
