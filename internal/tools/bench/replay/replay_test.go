package replay

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/testkit/shareddata"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

var testNow = time.Date(2027, 5, 1, 12, 0, 0, 0, time.UTC)

func newLoad(t testing.TB, input Input, passes int) *Load {
	load, err := New(input)
	require.NoError(t, err)
	return load.Sized(passes*load.rowsPerPass(), testNow)
}

func capture(t testing.TB, signal otlpdata.Signal) Input {
	input, err := ReadInput(shareddata.Path(t, "data/otlp"), signal)
	require.NoError(t, err)
	require.Equal(t, captures[signal], input.Name)
	return input
}

// onBothInputs takes the beginning of each, to be quick.
func onBothInputs(t *testing.T, signal otlpdata.Signal, requests int, test func(*testing.T, Input)) {
	shorten := func(input Input) Input {
		input.Requests = input.Requests[:min(requests, len(input.Requests))]
		return input
	}
	t.Run("capture", func(t *testing.T) { test(t, shorten(capture(t, signal))) })
	t.Run("demo", func(t *testing.T) {
		input, err := ReadInput(t.TempDir(), signal)
		require.NoError(t, err)
		test(t, shorten(input))
	})
}

// decodeAll also checks what holds of every signal: the count, the density, and that nothing is in the future.
func decodeAll(t *testing.T, load *Load) (requests []otlpdata.Request) {
	rows := 0
	var newest time.Time
	for number := range load.Requests() {
		request, err := load.Decode(number)
		require.NoError(t, err)
		requests, rows = append(requests, request), rows+request.Records()
		require.Equal(t, rows, load.Rows(number+1))
		require.Equal(t, number+1, load.RequestsFor(rows))
		_, to := load.Period(number + 1)
		newest, _ = request.Newest()
		require.False(t, newest.After(to) || to.After(testNow), "request %d has a row from %s", number, newest)
	}
	from, to := load.Period(load.Requests())
	assert.InEpsilon(t, RowsPerSecond, float64(rows)/to.Sub(from).Seconds(), 0.1)
	assert.WithinDuration(t, testNow, newest, 3*time.Second)
	assert.True(t, bytes.Equal(load.Render([]byte("used"), 1), load.Render(nil, 1)), "a number always gives the same bytes")
	return requests
}

// A renaming checks that within a pass an id has one replacement, wherever it occurs,
// and that no replacement serves twice, in any pass.
type renaming struct {
	t        *testing.T
	freshFor map[string]string
	used     map[string]bool
}

func (r renaming) check(original, fresh string) {
	if known, seen := r.freshFor[original]; seen || original == "" {
		require.Equal(r.t, known, fresh, "the replacement of %q", original)
		return
	}
	require.False(r.t, fresh == original || fresh == "" || r.used[fresh], "%q is not fresh", fresh)
	r.freshFor[original], r.used[fresh] = fresh, true
}

func TestSpansAreFreshButKeepTheirShape(t *testing.T) {
	onBothInputs(t, otlpdata.Traces, 60, func(t *testing.T, input Input) {
		ids := renaming{t, map[string]string{}, map[string]bool{}}
		spans, stretched := 0, 0
		for number, request := range decodeAll(t, newLoad(t, input, 2)) {
			if number == len(input.Requests) {
				clear(ids.freshFor)
			}
			originals := slices.Collect(otlpdata.AllSpans(input.Requests[number%len(input.Requests)].Traces))
			for i, span := range slices.Collect(otlpdata.AllSpans(request.Traces)) {
				was := originals[i]
				ids.check(was.TraceID().String(), span.TraceID().String())
				ids.check(was.SpanID().String(), span.SpanID().String())
				ids.check(was.ParentSpanID().String(), span.ParentSpanID().String())
				for i, link := range span.Links().All() {
					ids.check(was.Links().At(i).SpanID().String(), link.SpanID().String())
				}
				require.Equal(t, was.Name(), span.Name())
				require.InDelta(t, durationOf(was), durationOf(span), stretch*durationOf(was)+float64(time.Millisecond))
				require.GreaterOrEqual(t, durationOf(span), 0.0)
				spans++
				if durationOf(span) != durationOf(was) {
					stretched++
				}
			}
		}
		assert.Greater(t, stretched, spans*2/3)
	})
}

func durationOf(span ptrace.Span) float64 {
	return float64(int64(span.EndTimestamp() - span.StartTimestamp()))
}

func TestLogsComeInBatches(t *testing.T) {
	onBothInputs(t, otlpdata.Logs, 1000, func(t *testing.T, input Input) {
		inInput := 0
		for _, request := range input.Requests {
			inInput += request.Records()
		}
		load := newLoad(t, input, 10)
		assert.Equal(t, inInput, load.rowsPerPass())
		for _, request := range decodeAll(t, load) {
			require.InDelta(t, 1250, request.Records(), 750)
		}
	})
}

func TestOnlyValuesThatIdentifyChange(t *testing.T) {
	const user, asset = "e25144dc-23b0-4ce9-8a99-562cf0e3f9db", "/app-11fa19cf2f68aa01.js"
	logs := plog.NewLogs()
	resource := logs.ResourceLogs().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.instance.id", user)
	records := resource.ScopeLogs().AppendEmpty().LogRecords()
	for i := range manyValues + 1 {
		log := records.AppendEmpty()
		log.SetTraceID(pcommon.TraceID{0: 0xab, 15: byte(i)})
		log.SetObservedTimestamp(pcommon.NewTimestampFromTime(testNow.Add(time.Duration(i) * time.Millisecond)))
		log.Body().SetStr("user " + user + " got 200 at offset 1732919172468")
		require.NoError(t, log.Attributes().FromRaw(map[string]any{
			"user": user, "trace": log.TraceID().String(), "asset": asset, "order.id": fmt.Sprint("A-", 500000+i), "zone.id": "1234",
			"client.port": 40000 + i, "server.port": 40000,
		}))
	}
	load := newLoad(t, Input{"logs", otlpdata.Logs, []otlpdata.Request{otlpdata.FromLogs(logs)}}, 3)
	values := map[string]map[string]bool{}
	for number := range load.Requests() {
		request, err := load.Decode(number)
		require.NoError(t, err)
		assert.Equal(t, resource.Resource().Attributes().AsRaw(), request.Logs.ResourceLogs().At(0).Resource().Attributes().AsRaw())
		log := slices.Collect(otlpdata.AllLogRecords(request.Logs))[0]
		attributes := log.Attributes().AsRaw()
		assert.Equal(t, log.TraceID().String(), attributes["trace"])
		assert.Regexp(t, fmt.Sprintf(`^user %s got 200 at offset 1732919\d{6}$`, attributes["user"]), log.Body().Str())
		assert.Regexp(t, `^\w{8}-\w{4}-4\w{3}-8\w{3}-\w{12}$`, attributes["user"])
		assert.Zero(t, log.Timestamp(), "an unset time stays unset")
		assert.Zero(t, log.ObservedTimestamp()%1e6, "the clock's precision stays")
		attributes["offset"] = log.Body().Str()[len(log.Body().Str())-6:]
		for key, value := range attributes {
			if values[key] == nil {
				values[key] = map[string]bool{}
			}
			values[key][fmt.Sprint(value)] = true
		}
	}
	for _, key := range []string{"user", "trace", "order.id", "client.port", "offset"} {
		assert.Len(t, values[key], 3, key)
	}
	for key, value := range map[string]string{"asset": asset, "zone.id": "1234", "server.port": "40000"} {
		assert.Equal(t, map[string]bool{value: true}, values[key])
	}
}

func TestCountersRiseUnevenlyAndGaugesVary(t *testing.T) {
	onBothInputs(t, otlpdata.Metrics, 100, func(t *testing.T, input Input) {
		const scrapes = 2 * driftScrapes
		load := newLoad(t, input, scrapes)
		// The first request of each scrape has the same series in the same order.
		var histories [][]float64
		var counters []bool
		for scrape := range scrapes {
			request, err := load.Decode(scrape * len(load.templates))
			require.NoError(t, err)
			i := 0
			for metric := range otlpdata.AllMetrics(request.Metrics) {
				points, counter := NumberPoints(metric)
				for _, p := range points.All() {
					if scrape == 0 {
						histories, counters = append(histories, nil), append(counters, counter)
					}
					histories[i] = append(histories[i], ValueOf(p))
					i++
				}
			}
		}
		uneven, varied := 0, 0
		for i, history := range histories {
			steps := map[float64]bool{}
			for at := 1; at < len(history); at++ {
				steps[history[at]-history[at-1]] = true
			}
			require.True(t, !counters[i] || slices.IsSorted(history), "a counter fell: %v", history)
			if len(steps) > scrapes/2 && counters[i] {
				uneven++
			} else if len(steps) > scrapes/2 {
				varied++
			}
		}
		assert.Greater(t, uneven, 10)
		assert.Greater(t, varied, 10)

		series := map[string]bool{}
		for _, request := range decodeAll(t, load.Sized(load.rowsPerPass(), testNow)) {
			for _, resource := range request.Metrics.ResourceMetrics().All() {
				sender := senderOf(resource.Resource(), resource.ScopeMetrics().At(0).Scope())
				for _, metric := range resource.ScopeMetrics().At(0).Metrics().All() {
					points, _ := NumberPoints(metric)
					for _, p := range points.All() {
						series[fmt.Sprint(sender, metric.Name(), p.Attributes().AsRaw())] = true
					}
				}
			}
		}
		assert.Len(t, series, load.rowsPerPass(), "each point of a scrape is a series of its own")
	})
}

func TestEmptyInputIsRefused(t *testing.T) {
	_, err := New(Input{Name: "none", Signal: otlpdata.Traces})
	require.ErrorContains(t, err, "nothing to replay")
	_, err = New(Input{"none", otlpdata.Metrics, []otlpdata.Request{otlpdata.FromMetrics(pmetric.NewMetrics())}})
	require.ErrorContains(t, err, "no gauge or cumulative sum")
}

func BenchmarkRender(b *testing.B) {
	for signal := range captures {
		b.Run(signal.String(), func(b *testing.B) {
			load := newLoad(b, capture(b, signal), 1)
			var buffer []byte
			number := 0
			for ; b.Loop(); number++ {
				buffer = load.Render(buffer, number)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(load.Rows(number)), "ns/row")
		})
	}
}

func TestPodsSendSmallRequestsWithLargeResources(t *testing.T) {
	input := Input{"logs", otlpdata.Logs, []otlpdata.Request{telemetrytest.NamedLogs("cart", 60, telemetrytest.Epoch)}}
	unsized, err := NewOfPods(input)
	require.NoError(t, err)
	const passes = 20
	pods, rows := map[string]bool{}, 0
	for _, request := range decodeAll(t, unsized.Sized(passes*60*podsOfService, testNow)) {
		require.LessOrEqual(t, request.Records(), podBatchRows)
		attributes := request.Logs.ResourceLogs().At(0).Resource().Attributes()
		require.Equal(t, 16, attributes.Len())
		name, _ := attributes.Get("k8s.pod.name")
		pods[name.Str()] = true
		rows += request.Records()
	}
	require.Len(t, pods, podsOfService)
	require.Equal(t, passes*60*podsOfService, rows)
}
