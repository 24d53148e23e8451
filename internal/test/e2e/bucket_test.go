package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/cli/demo"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/filecache"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/servicetest"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// inBucket is the built-in configuration, with its files in S3.
func inBucket(bucket blob.S3Settings) []string {
	return []string{"--config", inProject("configs/local.yaml"), "--config", fmt.Sprintf(
		"yaml:extensions::lake::s3: {endpoint: %q, bucket: %s, prefix: %s, region: %s, access_key_id: %s, secret_access_key: %s}",
		bucket.Endpoint, bucket.Bucket, bucket.Prefix, bucket.Region, bucket.AccessKeyID, string(bucket.SecretAccessKey))}
}

func metricOf(t *testing.T, s *tarntest.Server, name string) int64 {
	match := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(name) + ` (\S+)$`).FindStringSubmatch(s.Get("/metrics"))
	if match == nil {
		return 0
	}
	value, err := strconv.ParseFloat(match[1], 64)
	require.NoError(t, err)
	return int64(value)
}

// restartCold takes away all that is derived, and adds settings.
func restartCold(t *testing.T, s *tarntest.Server, args ...string) {
	s.Stop()
	require.NoError(t, os.RemoveAll(filepath.Join(s.DataDir, "query")))
	s.Args = append(s.Args, args...)
	s.Start()
}

func TestOneNodeInABucketOnServices(t *testing.T) {
	t.Parallel()
	s3 := servicetest.StartS3(t)
	t.Run("a lake ten times the size of its cache", func(t *testing.T) { checkSmallCache(t, s3) })
	t.Run("faults", func(t *testing.T) { checkBucketFaults(t, s3) })
	t.Run("moving up takes another prefix", func(t *testing.T) { checkMigrationFromBucket(t, s3) })
}

func checkMigrationFromBucket(t *testing.T, s3 *servicetest.S3) {
	c := &cluster{t: t, database: servicetest.StartPostgres(t).Fresh(), bucket: s3.Fresh()}
	s := tarntest.Start(t, inBucket(c.bucket)...)
	migrate := func() []string {
		c.configure(s)
		return slices.Concat([]string{"migrate"}, s.Args, c.configs("--to"))
	}
	s.Stop()
	require.Contains(t, s.Fail(migrate()...), "a prefix of its own")
	s.Start()
	s.Send(telemetrytest.NamedLogs("a", 1000, time.Now()))
	s.Stop()
	require.Contains(t, s.Fail(migrate()...), "a prefix of its own")
	c.bucket = s3.Fresh()
	require.Contains(t, s.Run(migrate()...), "hold 1,000 rows")
}

func checkSmallCache(t *testing.T, s3 *servicetest.S3) {
	const cacheBytes = 1 << 20
	bucket, noon := s3.Fresh(), time.Now().UTC().Truncate(24*time.Hour).Add(-12*time.Hour)
	s := tarntest.Start(t, inBucket(bucket)...)
	var traceID string
	// The newest day's files are each larger than the cache, and the others' fit it a few at a time. The oldest day's spans fit it whole.
	for day, minutes := range []int{100, 6, 6, 6, 6, 4} {
		start := noon.AddDate(0, 0, -day)
		generator, err := demo.New(demo.Config{Seed: uint64(day), Start: start, Incident: demo.DefaultIncident(start.Add(time.Hour))})
		require.NoError(t, err)
		for range minutes / 2 {
			sent := generator.Advance(generator.Now().Add(2 * time.Minute))
			s.Send(otlpdata.FromTraces(sent.Traces), otlpdata.FromLogs(sent.Logs), otlpdata.FromMetrics(sent.Metrics))
			s.Maintain("flush") // or a slow first upload would fill the buffer
			if day == 0 {
				traceID = sent.Traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0).TraceID().String()
			}
		}
	}
	s.Maintain("cycle", "rollup")
	require.Zero(t, metricOf(t, s, `tarn_cache_lookups_total{result="miss"}`), "a node reads what it wrote without fetching it")
	require.Equal(t, "[[true]]", s.SQL(fmt.Sprint("SELECT live_bytes > ", 10*cacheBytes, " FROM lake_status")))

	period := fmt.Sprintf("from=%d&to=%d", noon.AddDate(0, 0, -6).Unix(), noon.Add(2*time.Hour).Unix())
	answers := func() map[string]string {
		all := map[string]string{"a trace": varying.ReplaceAllString(s.Get("/api/v1/traces/"+traceID), "")}
		for _, path := range []string{
			"services?", "services/map?", "traces?filter=status%3Derror&", "traces?order=slowest&", "traces/heatmap?", "logs?order=oldest&", "logs?filter=absent&",
			"logs/patterns?", "logs/volume?", "errors?", "keys?", "values?key=http.route&", "aggregate?group_by=http.route&measure=p99(duration)&measure=distinct(trace_id)&step=6h&",
			"compare?selection=duration%3E1s&across=traces&", "metrics?", "metrics/query?step=6h&query=count(last_over_time(%7B__name__%3D%22target_info%22%7D%5B6h%5D))&",
		} {
			all[path] = varying.ReplaceAllString(s.Nobody().Expect("GET /api/v1/"+path+period, http.StatusOK, "").Body, "")
		}
		return all
	}
	want := answers()
	restartCold(t, s, "--set", fmt.Sprint("extensions.lake.cache.max_bytes=", cacheBytes))
	s.Maintain("rollup")
	for path, got := range answers() {
		require.Equal(t, want[path], got, path)
	}
	require.Positive(t, metricOf(t, s, `tarn_cache_lookups_total{result="overflow"}`))
	require.LessOrEqual(t, filecache.SizeOf(lake.Directory(s.DataDir).Cache()), int64(cacheBytes))
	require.Empty(t, laketest.OnDisk(t, lake.Directory(s.DataDir).Spill(), ".parquet"))

	s.Nobody().Expect(tarntest.Query("SELECT count(*) FROM spans"), http.StatusUnprocessableEntity, "the cache holds 1")
	require.Equal(t, "[[true]]", s.SQL(fmt.Sprintf("SELECT count(*) > 0 FROM spans WHERE time < to_timestamp(%d)", noon.AddDate(0, 0, -4).Add(-time.Hour).Unix())))

	const received = `tarn_s3_bytes_total{direction="received"}`
	before := metricOf(t, s, received)
	s.Get("/jaeger/api/traces/" + traceID)
	spanBytes, err := strconv.ParseInt(strings.Trim(s.SQL("SELECT bytes FROM lake_tables WHERE table_name = 'spans'"), "[]"), 10, 64)
	require.NoError(t, err)
	require.Less(t, metricOf(t, s, received)-before, spanBytes/4, "a trace takes sidecars and ranges")
}

func checkBucketFaults(t *testing.T, s3 *servicetest.S3) {
	proxy := servicetest.NewProxy(t, s3.Fresh())
	s := tarntest.Start(t, append(inBucket(proxy.Settings), "--set", "exporters.ducklake.ack=commit", "--set", "exporters.ducklake.flush_interval=10ms")...)
	const sum = "SELECT count(*), count(DISTINCT logs) FROM logs"
	s.Send(telemetrytest.NamedLogs("a", 1000, time.Now().Add(-time.Hour)))
	generator, err := demo.New(demo.Config{Seed: 1, Start: time.Now().Add(-time.Hour), Incident: demo.DefaultIncident(time.Now())})
	require.NoError(t, err)
	shop := generator.Advance(generator.Now().Add(time.Minute))
	s.Send(otlpdata.FromTraces(shop.Traces), otlpdata.FromMetrics(shop.Metrics))
	s.Maintain("cycle", "rollup")
	copyOf := func() string { return laketest.OnDisk(t, lake.Directory(s.DataDir).Cache(), ".parquet")[0] }
	for _, path := range laketest.OnDisk(t, lake.Directory(s.DataDir).Cache(), ".parquet") {
		laketest.FlipByte(t, path)
	}
	require.Equal(t, "[[1000,1000]]", s.SQL(sum))

	proxy.Set(servicetest.Reply(http.StatusServiceUnavailable))
	require.Equal(t, "[[1000,1000]]", s.SQL(sum), "the cache answers through an outage")
	require.Equal(t, http.StatusServiceUnavailable, s.Nobody().Export(telemetrytest.NamedLogs("refused", 1000, time.Now())).Status)
	require.FileExists(t, copyOf())
	require.NoError(t, os.RemoveAll(lake.Directory(s.DataDir).Cache()))
	s.Nobody().Expect(tarntest.Query(sum), http.StatusServiceUnavailable, "the object store is unavailable")
	checkUnavailable(t, s, "the object store is unavailable")
	proxy.Set(nil)
	require.Equal(t, "[[1000,1000]]", s.SQL(sum))

	store, err := blob.OpenS3(proxy.Settings, nil)
	require.NoError(t, err)
	defer store.Close()
	key := strings.TrimPrefix(listedFiles(s.Run("files", "--table=logs"))[0], store.Root())
	content, err := blob.Get(t.Context(), store, key)
	require.NoError(t, err)
	content[len(content)/2]++
	require.NoError(t, blob.Put(t.Context(), store, key, content))
	require.Contains(t, s.Fail("verify"), "does not match its checksum", "a sound copy does not hide the bucket's damage")
	restartCold(t, s)
	s.Nobody().Expect(tarntest.Query(sum), http.StatusInternalServerError, key+" cannot be read")
}
