package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"google.golang.org/grpc"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// finelyTimed is a moment a minute ago that gives logs an identity.
func finelyTimed() time.Time {
	return time.Now().Add(-time.Minute).Truncate(time.Second).Add(time.Microsecond)
}

func TestARetryIsStoredOnceWhateverComesBetween(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, "--set", "exporters.ducklake.flush_interval=1h")
	var sent []otlpdata.Request
	// around sends a new request of each signal, and after the event sends again all that there have been.
	around := func(name string, event func()) {
		requests := marked(name, 10, finelyTimed())
		s.Send(requests...)
		sent = append(sent, requests...)
		event()
		s.Send(sent...)
		s.Maintain("flush")
		rounds := len(sent) / len(requests)
		require.Equal(t, fmt.Sprintf("[[%d,%d,%d]]", 20*rounds, 10*rounds, rounds), s.SQL(countAll), name)
	}
	around("nothing", func() {})
	require.Contains(t, s.Get("/metrics"), `tarn_ingest_repeated_requests_total{table="spans"} 1`)
	around("flush", func() { s.Maintain("flush", "cycle") })
	around("reload", func() {
		starts := func() int { return strings.Count(s.Log(), "Everything is ready") }
		s.Await("the start's end", func() bool { return starts() == 1 })
		s.Signal(syscall.SIGHUP)
		s.Await("the reload", func() bool { return starts() == 2 })
		s.AwaitReady()
	})
	around("kill", func() {
		s.Kill()
		s.Start()
	})
	around("rebuild", func() {
		s.Kill()
		s.Run("repair", "rebuild-catalog")
		s.Start()
	})

	// The restored lake has the identities of the requests that it holds, and of no others.
	backup := t.TempDir()
	s.Run("backup", backup)
	around("restore", func() {
		s.Stop()
		require.NoError(t, os.RemoveAll(s.DataDir))
		s.Run("restore", backup)
		s.Start()
	})
}

func TestARetryIsStoredOnceAfterTheCatalogIsLost(t *testing.T) {
	t.Parallel()
	s, requests := tarntest.Start(t), marked("a", 10, finelyTimed())
	s.Send(requests...)
	s.Kill()
	for _, suffix := range []string{"", "-wal", "-shm"} {
		require.NoError(t, os.RemoveAll(lake.Directory(s.DataDir).Catalog()+suffix))
	}
	_, _ = s.TryRun("", "repair", "rebuild-catalog") // it may warn of inlined rows; the count below is what matters
	s.Start()
	s.Send(requests...)
	s.Maintain("flush")
	require.Equal(t, "[[20,10,1]]", s.SQL(countAll))
}

func TestWhatCountsAsARetry(t *testing.T) {
	t.Parallel()
	// Spans also reach the lake by a second pipeline, for the same tenant and for another.
	s := tarntest.Start(t, "--config", inProject("configs/local.yaml"), "--config", `yaml:
exporters::ducklake/other: {tenant: other}
service::pipelines::traces/twin: {receivers: [otlp], exporters: [ducklake, ducklake/other]}`)
	s.Run("tenant", "add", "other")
	second := finelyTimed().Truncate(time.Second)

	fine := telemetrytest.NamedLogs("every encoding", 2, finelyTimed())
	for _, encoding := range []string{"", "gzip", "zstd"} {
		reply := post(t, s, "logs", protobuf, encoding, encode(t, fine, encoding))
		require.Equal(t, []any{http.StatusOK, ""}, []any{reply.Status, reply.Header.Get("Tarn-Repeat")})
		require.NoError(t, exportOverGRPC(t, s, fine, grpc.UseCompressor(encoding)))
	}
	require.Equal(t, http.StatusOK, post(t, s, "logs", otlpJSON, "", must(new(plog.JSONMarshaler).MarshalLogs(fine.Logs))).Status)

	line := func(times ...string) string {
		return `{"body": {"stringValue": "same"}, ` + strings.Join(times, `}, {"body": {"stringValue": "same"}, `) + `}`
	}
	at := func(t time.Time) string { return fmt.Sprintf(`"timeUnixNano": "%d"`, t.UnixNano()) }
	for service, records := range map[string]string{
		"no time":     line(`"flags": 0`),
		"one second":  line(at(second), at(second)),
		"two times":   line(at(second), at(second.Add(time.Millisecond))),
		"equal lines": line(at(finelyTimed()), at(finelyTimed())),
		"future":      line(at(finelyTimed().AddDate(1, 0, 0))),
	} {
		body := `{"resourceLogs": [{"resource": {"attributes": [{"key": "service.name", "value": {"stringValue": "` + service + `"}}]},
			"scopeLogs": [{"logRecords": [` + records + `]}]}]}`
		for range 2 {
			require.Equal(t, http.StatusOK, post(t, s, "logs", otlpJSON, "", []byte(body)).Status)
		}
	}
	for range 2 {
		timeless := `{"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": "0102030405060708090a0b0c0d0e0f10", "spanId": "0102030405060708"}]}]}]}`
		require.Equal(t, http.StatusOK, post(t, s, "traces", otlpJSON, "", []byte(timeless)).Status)
	}
	s.Maintain("flush")
	require.Equal(t, `[["equal lines",2],["every encoding",2],["future",1],["no time",2],["one second",4],["two times",2]]`,
		s.SQL("SELECT service, count(*) FROM logs GROUP BY 1 ORDER BY 1"))
	for _, tenant := range []string{"main", "other"} {
		s.Nobody().With("Tarn-Tenant", tenant).Expect(tarntest.Query("SELECT count(*) FROM spans"), http.StatusOK, "[[1]]")
	}
}

func TestImportSaysWhatWasStoredAlreadyAndNoQuotaRefusesIt(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, "--config", inProject("configs/local.yaml"), "--config", `yaml:
processors::quota: {default: {rows_per_second: 1}}
service::pipelines::logs::processors: [quota]`)
	var lines []byte
	path := filepath.Join(t.TempDir(), "logs.jsonl")
	extend := func(service string, count int) {
		lines = append(lines, must(new(plog.JSONMarshaler).MarshalLogs(telemetrytest.NamedLogs(service, count, finelyTimed()).Logs))...)
		require.NoError(t, os.WriteFile(path, lines, 0o600))
	}
	extend("a", 2)
	require.Equal(t, path+": 2 log records\n", s.Run("import", path))
	extend("b", 1000)
	require.Equal(t, path+": 1,002 log records (2 already stored)\n", s.Run("import", path))
	require.ErrorContains(t, s.TrySend(telemetrytest.NamedLogs("c", 1, finelyTimed())), "over its quota")
	require.Equal(t, path+": 1,002 log records (all already stored)\n", s.Run("import", path))
	s.Maintain("flush")
	require.Equal(t, "[[0,1002,0]]", s.SQL(countAll))
}
