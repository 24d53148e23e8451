package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/cli/demo"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/testkit/servicetest"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// BenchmarkScaledOut is run once, by `make bench`. docs/performance.md has its method.
func BenchmarkScaledOut(b *testing.B) {
	postgres, s3 := servicetest.StartPostgres(b), servicetest.StartS3(b)
	for _, rows := range []int{10, 1000} {
		for _, writers := range []int{1, 2, 4} {
			b.Run(fmt.Sprintf("rows=%d/writers=%d", rows, writers), func(b *testing.B) {
				benchmarkCommits(b, &cluster{t: b, database: postgres.Fresh(), bucket: s3.Fresh()}, writers, rows)
			})
		}
	}
	b.Run("requests and queries", func(b *testing.B) {
		proxy := servicetest.NewProxy(b, s3.Fresh())
		benchmarkStorage(b, &cluster{t: b, database: postgres.Fresh(), bucket: proxy.Settings}, proxy)
	})
}

// benchmarkCommits gives each writer one sender who never pauses, so that each request is a commit.
func benchmarkCommits(b *testing.B, c *cluster, writers, rows int) {
	const length = 8 * time.Second
	token := c.run("token", "create", "bench")
	var nodes []node
	for range writers {
		nodes = append(nodes, c.start("writer", "exporters.ducklake.flush_interval=1ms"))
	}
	snapshots := func() int {
		n, err := strconv.Atoi(c.ask("SELECT max(snapshot_id) FROM ducklake_snapshot"))
		require.NoError(b, err)
		return n
	}
	waits, before, started := make([][]time.Duration, writers), snapshots(), time.Now()
	var senders sync.WaitGroup
	for i, n := range nodes {
		n.Token = token
		senders.Go(func() {
			for time.Since(started) < length {
				request, sent := telemetrytest.NamedLogs("bench", rows, time.Now()), time.Now()
				if err := n.TrySend(request); err != nil {
					b.Error(err)
					return
				}
				waits[i] = append(waits[i], time.Since(sent))
			}
		})
	}
	senders.Wait()
	all := slices.Sorted(slices.Values(slices.Concat(waits...)))
	b.ReportMetric(float64(snapshots()-before)/time.Since(started).Seconds(), "commits/s")
	require.Equal(b, strconv.Itoa(len(all)*rows), c.ask("SELECT sum(record_count) FROM tarn_activity"))
	b.ReportMetric(all[len(all)/2].Seconds()*1000, "ack-p50-ms")
	b.ReportMetric(all[len(all)*99/100].Seconds()*1000, "ack-p99-ms")
	b.ReportMetric(0, "ns/op")
}

func benchmarkStorage(b *testing.B, c *cluster, proxy *servicetest.Proxy) {
	sender, operator := c.run("token", "create", "bench"), c.run("token", "create", "bench", "--role=admin", "--all-tenants")
	writer, maintainer := c.start("writer"), c.start("maintainer")
	writer.Token, maintainer.Token = sender, operator
	var requests atomic.Int64
	proxy.Set(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		requests.Add(1)
		server.ServeHTTP(w, r)
	})
	generator, err := demo.New(demo.Config{Seed: 1, Start: time.Now().Add(-6 * time.Hour), Incident: demo.DefaultIncident(time.Now())})
	require.NoError(b, err)
	spans, traceID := 0, ""
	for spans < 1_000_000 {
		request := otlpdata.FromTraces(generator.Advance(generator.Now().Add(2 * time.Minute)).Traces)
		writer.Send(request)
		spans, traceID = spans+request.Records(), request.Traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0).TraceID().String()
	}
	maintainer.Maintain("cycle", "rollup")
	b.ReportMetric(float64(requests.Load())/float64(spans)*1e6, "S3-requests/M-rows")
	maintainer.Stop()
	// A writer builds no rollups, so nothing but the query fills its cache.
	for name, call := range map[string]string{
		"trace": "GET /api/v1/traces/" + traceID, "aggregate": "GET /api/v1/aggregate?from=now-7h&group_by=http.route&measure=p99(duration)",
		"sql": tarntest.Query("SELECT service, count(*), sum(duration_ns) FROM spans GROUP BY ALL"),
	} {
		reader := c.start("writer")
		for _, cache := range []string{"cold", "warm"} {
			started := time.Now()
			reader.Bearer(operator).Expect(call, http.StatusOK, "")
			b.ReportMetric(time.Since(started).Seconds()*1000, strings.Join([]string{name, cache, "ms"}, "-"))
		}
		reader.Stop()
	}
	b.ReportMetric(0, "ns/op")
}
