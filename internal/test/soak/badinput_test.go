package soak

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

const (
	exportLogs = "/opentelemetry.proto.collector.logs.v1.LogsService/Export"
	// largest is just under what the shipped receivers take.
	largest = 63 << 20
)

// scaled is a count for the whole soak, and a twentieth of it for the short one.
func scaled(n int) int {
	if short() {
		return max(1, n/20)
	}
	return n
}

// target is a server that is sent bad input, and must then be as good as new.
type target struct {
	*capped
	sender
}

func newTarget(t *testing.T, args ...string) target {
	s := startCapped(t, args...)
	return target{s, newSender(t, s)}
}

// requireHealth also puts what was stored through every kind of work. A query may be refused as too large.
func (s target) requireHealth(more ...string) {
	s.t.Helper()
	s.requireUnderCap()
	s.t.Logf("a peak of %s after the input", s.peak)
	for _, signal := range telemetrytest.Signals {
		s.Send(records(signal, "good", firstMicro(time.Now()), 300))
	}
	for _, task := range []string{"flush", "merge", "cycle", "rollup"} {
		began := time.Now()
		s.Maintain(task)
		s.requireUnderCap()
		s.t.Logf("a peak of %s after the %s, of %s", s.peak, task, since(began))
	}
	for _, path := range append(more, "services", "logs", "traces", "keys?signal=logs", "logs/patterns", "compare?signal=logs&selection=level=error", "metrics") {
		began := time.Now()
		reply := s.Nobody().Do("GET " + strings.Replace("/api/v1/"+path, "/api/v1//", "/", 1))
		require.Contains(s.t, []int{http.StatusOK, http.StatusUnprocessableEntity}, reply.Status, "%s: %.500s", path, reply.Body)
		s.requireUnderCap()
		if reply.Status != http.StatusOK || time.Since(began) > time.Second {
			s.t.Logf("a peak of %s after %s, with %d in %s", s.peak, path, reply.Status, since(began))
		}
	}
	require.Equal(s.t, "[[900]]", s.SQL("SELECT count(*) FROM (FROM spans UNION ALL BY NAME FROM logs UNION ALL BY NAME FROM metrics) WHERE resource_schema_url = 'good'"))
	s.Await("an empty budget", func() bool { return s.metric("tarn_intake_bytes") == 0 })
	s.requireUnderCap()
	s.t.Logf("a peak of %s in all", s.peak)
}

// requireRejection wants a final refusal that names its cause.
func (s target) requireRejection(cause string, send func() (outcome, string)) {
	s.t.Helper()
	s.requireQuick(cause, func() {
		result, said := send()
		require.Equal(s.t, rejected, result, said)
		require.Contains(s.t, said, cause)
	})
}

// requireQuick bounds the server's processor time for an answer, which a busy machine does not change.
// The whole soak has the machine to itself, and also bounds the time that passes.
func (s target) requireQuick(what string, ask func()) {
	s.t.Helper()
	const limit, processorTime = 10 * time.Second, "process_cpu_seconds_total"
	before, began := s.metric(processorTime), time.Now()
	ask()
	took := since(began)
	used := s.metric(processorTime) - before
	s.t.Logf("answered in %s, with %.2f s of a processor: %.50s", took, used, what)
	require.Less(s.t, used, limit.Seconds(), "%.50s", what)
	if !short() {
		require.Less(s.t, took, limit, "%.50s", what)
	}
}

func (s target) postLogs(body []byte, header ...string) func() (outcome, string) {
	return func() (outcome, string) { return s.post(otlpdata.Logs, bytes.NewReader(body), header...) }
}

// asIs sends bytes over gRPC that pdata would not make.
type asIs struct{}

func (asIs) Marshal(message any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(message.([]byte))}, nil
}
func (asIs) Unmarshal(mem.BufferSlice, any) error { return nil }
func (asIs) Name() string                         { return "proto" }

func (s target) callLogs(body []byte, options ...grpc.CallOption) func() (outcome, string) {
	return func() (outcome, string) {
		return outcomeOf(s.grpc.Invoke(s.t.Context(), exportLogs, body, nil, append(options, grpc.ForceCodecV2(asIs{}))...))
	}
}

var within = telemetrytest.Within

// atOnce counts the outcomes of sending each request so many times.
func atOnce(times int, sends ...func() (outcome, string)) map[outcome]int {
	var all sync.WaitGroup
	var mu sync.Mutex
	outcomes := map[outcome]int{}
	for _, send := range slices.Repeat(sends, times) {
		all.Go(func() {
			result, _ := send()
			mu.Lock()
			defer mu.Unlock()
			outcomes[result]++
		})
	}
	all.Wait()
	return outcomes
}

func TestCompressionBombs(t *testing.T) {
	s := newTarget(t)
	const tenGiB = 10 << 10
	mebibyte := make([]byte, 1<<20)
	bombs := []func() (outcome, string){
		s.postLogs(bytes.Repeat(gzipped(mebibyte), tenGiB), "Content-Encoding", "gzip"),
		s.postLogs(bytes.Repeat(zstd.EncodeTo(nil, mebibyte), tenGiB), "Content-Encoding", "zstd"),
		s.callLogs(make([]byte, 80<<20), grpc.UseCompressor("gzip")),
	}
	const tooLarge = "413 Request Entity Too Large"
	s.requireRejection(tooLarge, bombs[0])
	s.requireRejection(tooLarge, bombs[1])
	s.requireRejection("larger than max", bombs[2])

	// These are within the limit once opened, and are tens of millions of records.
	emptyRecords := within(bytes.Repeat(within(nil, 2), largest/2), 1, 2)
	emptyObjects := `{"resourceLogs":[{"scopeLogs":[{"logRecords":[` + strings.Repeat("{},", largest/3) + `{}]}]}]}`
	swelling := []func() (outcome, string){
		s.postLogs(gzipped(emptyRecords), "Content-Encoding", "gzip"), s.callLogs(emptyRecords, grpc.UseCompressor("gzip")),
		s.postLogs(gzipped([]byte(emptyObjects)), "Content-Encoding", "gzip", "Content-Type", otlpJSON),
	}
	for _, send := range swelling {
		s.requireRejection("send smaller batches", send)
	}
	if !short() {
		outcomes := atOnce(12, append(bombs, swelling...)...)
		t.Log("at once:", outcomes)
		require.Zero(t, outcomes[acknowledged])
	}
	s.requireHealth()
}

func TestNestingAHundredThousandDeep(t *testing.T) {
	s := newTarget(t)
	const body, arrayValue, element = 5, 5, 1
	// The second depth is about the most that fits in a request.
	for _, depth := range []int{100_000, 2_000_000} {
		deep := within(nil, slices.Concat([]protowire.Number{1, 2, 2, body}, slices.Repeat([]protowire.Number{arrayValue, element}, depth))...)
		text := `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":` + strings.Repeat(`{"arrayValue":{"values":[`, depth) + strings.Repeat(`]}}`, depth) + `}]}]}]}`
		for _, send := range []func() (outcome, string){s.postLogs(deep), s.callLogs(deep), s.postLogs([]byte(text), "Content-Type", otlpJSON)} {
			s.requireQuick("deep nesting", func() {
				result, said := send()
				require.Equal(t, acknowledged, result, said)
			})
		}
		output, err := s.TryRun(text, "import", "-")
		require.NoError(t, err, output)
	}
	s.Maintain("flush")
	require.Equal(t, "[[8,8,1]]", s.SQL("SELECT count(*), count(*) FILTER (repairs::VARCHAR LIKE '%too_deep%'), count(DISTINCT body) FROM logs"))

	open, closed := strings.Repeat("(", 100_000), strings.Repeat(")", 100_000)
	for _, call := range []string{
		tarntest.Query("SELECT " + open + "1" + closed), tarntest.Query("SELECT " + strings.Repeat(open, 10)), tarntest.Query("SELECT 1" + strings.Repeat("+1", 100_000)),
		"GET /api/v1/logs?filter=" + url.QueryEscape(open+"a=1"+closed), "GET /api/v1/metrics/query?query=" + url.QueryEscape(open+"1"+closed),
		"GET /prometheus/api/v1/query_exemplars?query=" + url.QueryEscape(open+"1"+closed),
		`PUT /api/v1/alerts/rules/deep {"spec": {"name": "deep", "threshold": "1", "query": {"type": "promql", "expression": "` + open + "1" + closed + `"}}}`,
		`PUT /api/v1/dashboards/deep {"spec": ` + strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000) + "}",
	} {
		s.requireQuick(call, func() {
			reply := s.Nobody().Do(call)
			require.Contains(t, []int{http.StatusBadRequest, http.StatusUnprocessableEntity}, reply.Status, "%.200s", reply.Body)
		})
	}
	began := time.Now()
	s.Get("/api/v1/metrics/query?query=" + url.QueryEscape(open[:4000]+"1"+closed[:4000]))
	t.Logf("the deepest PromQL that is allowed takes %s", since(began))
	s.requireHealth()
}

func TestAMillionDistinctKeys(t *testing.T) {
	s, keys := newTarget(t), scaled(1_000_000)
	const keysOfRecord, recordsOfRequest = 10, 1000
	for key := 0; key < keys; {
		request := telemetrytest.NamedLogs("spread", recordsOfRequest, time.Now())
		for log := range otlpdata.AllLogRecords(request.Logs) {
			for range keysOfRecord {
				log.Attributes().PutInt(fmt.Sprint("key.", key), int64(key))
				key++
			}
		}
		s.Send(request)
	}
	var attributes []byte // pdata would compare each key with all the others
	for key := range keys {
		attributes = append(attributes, within(append(within(fmt.Append(nil, "one.", key), 1), within(within([]byte("v"), 1), 2)...), 6)...)
	}
	result, said := s.postLogs(within(attributes, 1, 2, 2))()
	require.Equal(t, acknowledged, result, said)

	s.requireHealth("logs?filter=key.4321=4321", "values?signal=logs&key=key.7", "aggregate?signal=logs&group_by=key.7")
	require.Equal(t, fmt.Sprintf("[[%d,1]]", keys+10_000), s.SQL(`SELECT sum(len(json_keys(attributes))), count(*) FILTER (repairs::VARCHAR LIKE '%too_many_keys%')
		FROM logs WHERE resource_schema_url = ''`))
	require.Equal(t, 1, strings.Count(s.Get("/api/v1/logs?filter=key.4321=4321"), `"body":"spread`))
}

func TestAMillionSeries(t *testing.T) {
	s, series := newTarget(t), scaled(1_000_000)
	const pointsOfRequest = 10_000
	for _, age := range []time.Duration{time.Minute, 0} {
		for id := 0; id < series; {
			metrics := pmetric.NewMetrics()
			group := metrics.ResourceMetrics().AppendEmpty()
			group.Resource().Attributes().PutStr("service.name", "wide")
			metric := group.ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
			metric.SetName("sessions")
			for points := metric.SetEmptyGauge().DataPoints(); points.Len() < pointsOfRequest; id++ {
				point := points.AppendEmpty()
				point.SetTimestamp(pcommon.NewTimestampFromTime(time.Now().Add(-age)))
				point.SetIntValue(1)
				point.Attributes().PutStr("session", fmt.Sprint("s", id))
			}
			s.Await("room", func() bool { return s.TrySend(otlpdata.FromMetrics(metrics)) == nil })
		}
	}
	one := "metrics/query?query=" + url.QueryEscape(`sessions{session="s4321"}`)
	s.requireHealth(one, "metrics/query?query=sum(sessions)", "/prometheus/api/v1/label/session/values", "/prometheus/api/v1/series?match[]=sessions", "/prometheus/api/v1/labels")
	require.Equal(t, fmt.Sprintf("[[%d,%d]]", 2*series, series), s.SQL("SELECT count(*), count(DISTINCT series_id) FROM metrics WHERE name = 'sessions'"))
	require.Contains(t, s.Get("/api/v1/"+one), `"s4321"`)
	if !short() {
		require.Equal(t, http.StatusUnprocessableEntity, s.Nobody().Do("GET /api/v1/metrics/query?query=sum(sessions)").Status)
	}
}

func TestManyLargeRequestsAtOnce(t *testing.T) {
	s := newTarget(t)
	one := encoded(records(otlpdata.Logs, "large", firstMicro(time.Now()), maxRecords))
	copies := scaled(24<<20) / len(one)
	large := bytes.Repeat(one, max(copies, 1))
	stored := 0
	packed := gzipped(large)
	var sent atomic.Int64
	// Each request gets a record of its own, or it would be a retry.
	own := func() []byte { return encoded(telemetrytest.NamedLogs(fmt.Sprint(sent.Add(1)), 1, time.Now())) }
	for _, send := range []func() (outcome, string){
		func() (outcome, string) {
			return s.post(otlpdata.Logs, io.MultiReader(bytes.NewReader(large), bytes.NewReader(own())))
		},
		func() (outcome, string) { return s.callLogs(slices.Concat(large, own()))() },
		func() (outcome, string) {
			return s.postLogs(slices.Concat(packed, gzipped(own())), "Content-Encoding", "gzip")()
		},
	} {
		began := time.Now()
		outcomes := atOnce(scaled(100), send)
		s.requireUnderCap()
		t.Logf("%v in %s, and a peak of %s", outcomes, since(began), s.peak)
		require.Zero(t, outcomes[rejected])
		stored += outcomes[acknowledged]
		s.Await("one by itself", func() bool { result, _ := send(); return result == acknowledged })
		stored++
	}
	s.requireHealth()
	require.Equal(t, fmt.Sprintf("[[%d]]", stored*max(copies, 1)*maxRecords), s.SQL("SELECT count(*) FROM logs WHERE resource_schema_url = 'large'"))
}
