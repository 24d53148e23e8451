package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/query/explore"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func getJSON[T any](t *testing.T, s *tarntest.Server, path string) (reply T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(s.Get("/api/v1/"+path)), &reply))
	return reply
}

func TestFromASlowCheckoutToItsCause(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t)
	s.Run("demo", "--once", "--history", "14m")
	s.Maintain("rollup")
	p95 := map[string]float64{}
	for _, service := range getJSON[explore.Overview](t, s, "services?from=now-10m").Services {
		p95[service.Name] = service.P95Ns
	}
	require.Greater(t, p95["checkout"], 1e9)
	slow := url.Values{"filter": {"service=checkout kind=server"}, "selection": {"duration>1s"}, "across": {"traces"}}
	cause := getJSON[explore.Comparison](t, s, "compare?"+slow.Encode()).Differences[0]
	require.Equal(t, "service=payment service.version=2.4.0", cause.Filter)

	trace := getJSON[explore.TraceList](t, s, "traces?order=slowest&filter="+url.QueryEscape(cause.Filter+" status=error")).Traces[0]
	require.Regexp(t, `(?s)^Trace `+trace.TraceID+`.*\n +payment .*s ! +█+\n.*ERROR payment`, s.Run("trace", strings.ToUpper(trace.TraceID)))
	require.Len(t, strings.Split(s.Run("logs", "--json", "-n", "1500"), "\n"), 1501)
	require.Contains(t, s.Fail("logs", "a=1", "or", "a=2"), "  a=1 or a=2\n      ^")

	for _, page := range []string{"docs/api.md", "docs/filters.md"} {
		for _, block := range codeBlocks(t, page, "http") {
			for line := range strings.Lines(block) {
				path, query, _ := strings.Cut(strings.TrimSpace(strings.TrimPrefix(line, "GET ")), "?")
				require.NotRegexp(t, `"(traces|logs|groups|differences|services|suggestions)":\[\]`, s.Get(path+"?"+strings.NewReplacer(" ", "+").Replace(query)), line)
			}
		}
	}
}

func TestFollowMissesNothingAcrossMergesAndARestart(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, busy...)
	s.Send(telemetrytest.NamedLogs("r0", 2, time.Now()))
	s.Maintain("flush")
	follow := s.Command(t.Context(), "logs", "--follow", "service!=noise")
	output := must(follow.StdoutPipe())
	require.NoError(t, follow.Start())
	defer time.AfterFunc(tarntest.WaitTimeout, func() { _ = follow.Process.Kill() }).Stop()
	lines := bufio.NewScanner(output)
	expect := func(round, count int) {
		for i := range count {
			require.True(t, lines.Scan())
			require.True(t, strings.HasSuffix(lines.Text(), fmt.Sprintf(" r%d  r%[1]d %d", round, i)), lines.Text())
		}
	}
	expect(0, 2)
	for round := 1; round <= 12; round++ {
		// Late rows too: a tail goes by arrival.
		s.Send(telemetrytest.NamedLogs("noise", 3, time.Now()), telemetrytest.NamedLogs(fmt.Sprint("r", round), 7*round, time.Now().Add(-time.Duration(round)*time.Hour)))
		if round == 6 {
			s.Kill()
			s.Start()
		}
		if round%3 == 0 {
			for sent := round - 2; sent <= round; sent++ {
				expect(sent, 7*sent)
			}
		}
	}
	require.NoError(t, follow.Process.Signal(os.Interrupt))
	require.False(t, lines.Scan(), lines.Text())
	require.NoError(t, follow.Wait())
}

func TestTwentyHeavyQueriesAtOnce(t *testing.T) {
	s := tarntest.Start(t, set("extensions.lake.memory_limit=256MiB", ".merge_interval=1h")...)
	s.Run("demo", "--once", "--history", "40m")
	s.Maintain("flush")
	heavy := []string{
		"/api/v1/aggregate?group_by=trace_id&group_by=span_id&measure=p99(duration)&measure=distinct(name)&step=auto",
		"/api/v1/compare?selection=duration>100ms&across=traces", "/api/v1/traces?order=slowest&limit=1000", "/api/v1/logs/patterns",
		"/prometheus/api/v1/query?query=" + url.QueryEscape(`histogram_quantile(0.99, sum by (le, job) (rate(rpc_server_call_duration_seconds_bucket[1h])))`),
	}
	load := startLoad(t, s)
	var queries sync.WaitGroup
	var answered atomic.Int64
	for i := range 20 {
		queries.Go(func() {
			reply, err := tarntest.Do(http.MethodGet, "http://"+s.API+heavy[i%len(heavy)], nil)
			if assert.NoError(t, err) && reply.Status == http.StatusOK {
				answered.Add(1)
			} else {
				assert.Equal(t, http.StatusUnprocessableEntity, reply.Status, reply.Body)
			}
		})
	}
	queries.Wait()
	during := load.acknowledgements.Load()
	load.finish()
	t.Logf("%d queries were answered, beside %d acknowledgements", answered.Load(), during)
	require.True(t, answered.Load() >= 12 && during >= 20 && len(load.acknowledged) == len(load.sent))
	requirePeakMemoryBelow(t, s, 1<<30)
}
