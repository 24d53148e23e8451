package e2e

import (
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"golang.org/x/sys/unix"

	"github.com/tarnhq/tarn/internal/ai/assistant"
	"github.com/tarnhq/tarn/internal/testkit/notifytest"
	"github.com/tarnhq/tarn/internal/testkit/providertest"
	"github.com/tarnhq/tarn/internal/testkit/servicetest"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// together runs cases that mostly wait for a deadline, however few processors there are.
func together(t *testing.T, cases map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, run := range cases {
		running.Go(func() { t.Run(name, run) })
	}
	running.Wait()
}

func awaitLog(s *tarntest.Server, part string, times int) {
	s.Await(part, func() bool { return strings.Count(s.Log(), part) >= times })
}

// reload repeats the signal, which is lost if it comes just as the server says that it is ready.
func reload(s *tarntest.Server) {
	before := strings.Count(s.Log(), "Config updated")
	s.Await("the reload", func() bool {
		s.Signal(syscall.SIGHUP)
		time.Sleep(time.Second)
		return strings.Count(s.Log(), "Config updated") > before
	})
}

func sendLogs(s *tarntest.Server, service string) {
	s.Send(telemetrytest.NamedLogs(service, 1, time.Now().Add(-time.Minute)))
}

func requireLogs(t *testing.T, s *tarntest.Server, count int) {
	s.Maintain("flush")
	require.Equal(t, fmt.Sprintf("[[%d]]", count), s.SQL("SELECT count(*) FROM logs"))
}

// stall sends the start of a conversation, and then neither sends nor reads.
func stall(t *testing.T, address, start string) net.Conn {
	connection, err := net.Dial("tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = connection.Close() })
	_, err = io.WriteString(connection, start)
	require.NoError(t, err)
	return connection
}

func stallCall(t *testing.T, s *tarntest.Server, call string) {
	words := append(strings.SplitN(call, " ", 3), "")
	stall(t, s.API, fmt.Sprintf("%s %s HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
		words[0], words[1], s.API, len(words[2]), words[2]))
}

// withBatches puts the logs through a processor that acknowledges them, and holds them until it stops.
var withBatches = []string{"--set", "processors.batch.timeout=1h", "--set", "service.pipelines.logs.processors=[batch]"}

func TestStopsAndReloadsHaveADeadline(t *testing.T) {
	t.Parallel()
	together(t, map[string]func(*testing.T){
		"stalled peers hold up nothing":         checkStalledPeers,
		"a stalled sender is not acknowledged":  checkLateSender,
		"a stop leaves a hung query behind":     checkStopWithHungQuery,
		"a reload leaves a hung query behind":   checkReloadWithHungQuery,
		"a second signal does not wait for one": checkSecondSignal,
		"a stop leaves a hung start behind":     checkStopWithHungStart,
		"tail_sampling passes on its traces":    checkHeldTraces,
	})
}

func checkHeldTraces(t *testing.T) {
	s := tarntest.Start(t, "--set", "processors.tail_sampling={decision_wait: 30s, policies: [{name: all, type: always_sample}]}",
		"--set", "service.pipelines.traces.processors=[tail_sampling]")
	sent := 0
	send := func() {
		spans := ptrace.NewTraces()
		for range 5 {
			sent++
			span := spans.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans().AppendEmpty()
			span.SetTraceID(pcommon.TraceID{byte(sent)})
			span.SetSpanID(pcommon.SpanID{1})
			span.SetStartTimestamp(pcommon.NewTimestampFromTime(time.Now()))
		}
		body, err := new(ptrace.ProtoMarshaler).MarshalTraces(spans)
		require.NoError(t, err)
		reply, err := tarntest.Do(http.MethodPost, "http://"+s.OTLPHTTP+"/v1/traces", body, "Content-Type", "application/x-protobuf")
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, reply.Status)
	}
	requireAll := func() {
		s.Maintain("flush")
		require.Equal(t, fmt.Sprintf("[[%d]]", sent), s.SQL("SELECT count(*) FROM spans"))
	}

	send()
	reload(s)
	awaitLog(s, "Everything is ready", 2)
	requireAll()

	send()
	s.Stop()
	s.Start()
	requireAll()
}

// checkStopWithHungStart has Tarn read its configuration from a pipe that stays silent.
func checkStopWithHungStart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, unix.Mkfifo(path, 0o600))
	s := tarntest.New(t, "--config", path)
	s.Launch()
	s.Await("the read", func() bool {
		pipe, err := os.OpenFile(path, os.O_WRONLY|unix.O_NONBLOCK, 0)
		if err == nil {
			t.Cleanup(func() { _ = pipe.Close() })
		}
		return err == nil
	})
	s.Signal(syscall.SIGTERM)
	require.Equal(t, 1, s.AwaitExit().ExitCode())
	require.Contains(t, s.Log(), "did not stop within 15s")
}

func checkStalledPeers(t *testing.T) {
	c := startAssistant(t, "openai", nil, withBatches...)
	s := c.s
	called := make(chan struct{}, 100)
	hook := notifytest.NewHook(t, func(http.Header, notifytest.Request) int {
		called <- struct{}{}
		<-t.Context().Done()
		return http.StatusOK
	})
	c.Expect(putChannel("hook", webhookAt(hook.URL)+`, "all_alerts": true`), http.StatusOK, "")
	c.Expect(putRule("always", `"query": {"type": "sql", "expression": "SELECT 1 AS value"}, "threshold": "0"`), http.StatusOK, "")
	s.Await("the channel's call", func() bool { return len(called) > 0 })
	stallAll := func() {
		stall(t, s.OTLPHTTP, "POST /v1/logs HTTP/1.1\r\nHost: tarn\r\nContent-Length: 100\r\n\r\n")
		stall(t, s.OTLPGRPC, "PRI * HTTP/2.0")
		stallCall(t, s, "GET /api/v1/logs/tail")
		stallCall(t, s, tarntest.Query("SELECT repeat('x', 100) FROM range(200000)"))
		c.begin(assistant.TurnRequest{Question: "Well?"}, modelReply{Text: []string{"Let me"}, Ending: providertest.Hang}).until(hasText)
	}

	stallAll()
	sendLogs(s, "before the reload")
	reload(s)
	awaitLog(s, "Everything is ready", 2)
	requireLogs(t, s, 1)
	require.NotContains(t, s.Log(), "replaces its process")

	stallAll()
	sendLogs(s, "before the stop")
	s.Stop()
	s.Start()
	requireLogs(t, s, 2)
}

// checkLateSender finishes a request after its receiver and its processor have stopped.
func checkLateSender(t *testing.T) {
	s := tarntest.Start(t, withBatches...)
	body, err := telemetrytest.NamedLogs("late", 1, time.Now()).MarshalProto()
	require.NoError(t, err)
	sender := stall(t, s.OTLPHTTP, fmt.Sprintf("POST /v1/logs HTTP/1.1\r\nHost: tarn\r\nContent-Type: application/x-protobuf\r\nContent-Length: %d\r\n\r\n", len(body)))
	s.Await("the request's start", func() bool { return metricOf(t, s, "tarn_intake_bytes") > 0 })
	reload(s)
	awaitLog(s, "Everything is ready", 2)
	_, _ = sender.Write(body) // the connection has been closed, which senders retry
	reply, _ := io.ReadAll(sender)
	require.Empty(t, reply)
	s.Stop()
	s.Start()
	requireLogs(t, s, 0)
}

// startHung returns a server whose processor holds a log, and whose DuckDB waits in open(2) as it would on a
// dead disk. The kernel holds that call for as long as the test has a lease on the file.
func startHung(t *testing.T) (s *tarntest.Server, release func()) {
	s = tarntest.Start(t, "--set", "exporters.ducklake.inline_rows=0", "--set", "extensions.maintenance.merge_interval=1h",
		"--set", "processors.batch={timeout: 1h, send_batch_size: 2}", "--set", "service.pipelines.logs.processors=[batch]")
	minute := time.Now().Add(-time.Hour)
	addFile := func(service string) {
		before := len(dataFilesOf(t, s))
		s.Send(telemetrytest.NamedLogs(service, 2, minute))
		s.Await("the batch", func() bool {
			s.Maintain("flush")
			return len(dataFilesOf(t, s)) > before
		})
	}
	addFile("first")
	s.Maintain("rollup")
	file, err := os.Open(dataFilesOf(t, s)[0])
	require.NoError(t, err)
	release = func() { _ = file.Close() }
	t.Cleanup(release)
	s.Await("the lease", func() bool {
		_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_WRLCK)
		return err == nil
	})
	addFile("second") // so that the minute is counted again
	stallCall(t, s, `POST /api/v1/maintenance/run {"task": "rollup"}`)
	s.Await("the rollup", func() bool {
		lease, err := unix.FcntlInt(file.Fd(), unix.F_GETLEASE, 0)
		return err == nil && lease != unix.F_WRLCK
	})
	sendLogs(s, "held")
	return s, release
}

// logsOfHung is how many startHung has had acknowledged.
const logsOfHung = 5

func dataFilesOf(t *testing.T, s *tarntest.Server) (files []string) {
	require.NoError(t, filepath.WalkDir(s.DataDir, func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".parquet") && strings.Contains(path, "/logs/") {
			files = append(files, path)
		}
		return nil
	}))
	return files
}

func checkStopWithHungQuery(t *testing.T) {
	s, release := startHung(t)
	s.Signal(syscall.SIGTERM)
	require.Equal(t, 1, s.AwaitExit().ExitCode())
	require.Contains(t, s.Log(), "did not stop within 15s")
	release()
	s.Start()
	requireLogs(t, s, logsOfHung)
}

func checkReloadWithHungQuery(t *testing.T) {
	s, release := startHung(t)
	reload(s)
	awaitLog(s, "replaces its process", 1)
	awaitLog(s, "Starting tarn", 2)
	release()
	s.AwaitReady()
	requireLogs(t, s, logsOfHung)
	s.Stop()
}

func checkSecondSignal(t *testing.T) {
	s, release := startHung(t)
	s.Signal(syscall.SIGINT)
	awaitLog(s, "Stopping extensions", 1)
	time.Sleep(time.Second) // or it would count as an echo of the first
	s.Signal(syscall.SIGINT)
	require.Equal(t, 1, s.AwaitExit().ExitCode())
	require.Contains(t, s.Log(), "second signal")
	release()
	s.Start()
	requireLogs(t, s, logsOfHung)
}

func TestSilentStorageHoldsUpNoStopOnServices(t *testing.T) {
	t.Parallel()
	postgres, s3 := servicetest.StartPostgres(t), servicetest.StartS3(t)
	// silence returns a server whose bucket will not answer, with one log that it cannot flush.
	silence := func(t *testing.T) (*tarntest.Server, *servicetest.Proxy) {
		proxy := servicetest.NewProxy(t, s3.Fresh())
		s := tarntest.Start(t, append(inBucket(proxy.Settings), "--set", "extensions.lake.s3.timeout=1h", "--set", "exporters.ducklake.inline_rows=0")...)
		proxy.Set(servicetest.Hang)
		sendLogs(s, "acknowledged")
		return s, proxy
	}
	together(t, map[string]func(*testing.T){
		"a stop, and the bucket": func(t *testing.T) {
			s, proxy := silence(t)
			s.Signal(syscall.SIGTERM)
			require.Equal(t, 1, s.AwaitExit().ExitCode())
			proxy.Set(nil)
			s.Start()
			requireLogs(t, s, 1)
		},
		"a reload, and the bucket": func(t *testing.T) {
			s, proxy := silence(t)
			reload(s)
			awaitLog(s, "Stopping extensions", 1)
			time.Sleep(time.Second) // for the flush to have sent its request, which then hangs for good
			proxy.Set(nil)
			awaitLog(s, "Everything is ready", 2)
			requireLogs(t, s, 1)
		},
		"a reload goes on after a last flush that fails": func(t *testing.T) {
			proxy := servicetest.NewProxy(t, s3.Fresh())
			s := tarntest.Start(t, append(inBucket(proxy.Settings), "--set", "exporters.ducklake.inline_rows=0")...)
			proxy.Set(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				if strings.HasSuffix(r.URL.Path, ".parquet") {
					w.WriteHeader(http.StatusForbidden)
					return
				}
				server.ServeHTTP(w, r)
			})
			sendLogs(s, "before")
			reload(s)
			awaitLog(s, "Everything is ready", 2)
			require.Contains(t, s.Log(), "did not stop cleanly")
			sendLogs(s, "after")
			proxy.Set(nil)
			requireLogs(t, s, 2)
		},
		"a stop, and PostgreSQL": func(t *testing.T) {
			cutter := servicetest.NewCutter(t, postgres.Fresh())
			c := &cluster{t: t, database: cutter.URL, bucket: s3.Fresh()}
			token := c.run("token", "create", "shop")
			writer := c.start("writer", "exporters.ducklake.ack=wal", "exporters.ducklake.flush_interval=1h")
			writer.Token = token
			sendLogs(writer.Server, "acknowledged")
			cutter.Silent.Store(true)
			writer.Signal(syscall.SIGTERM)
			require.Equal(t, 1, writer.AwaitExit().ExitCode())
			require.Contains(t, writer.Log(), "did not stop within 15s")
			cutter.Silent.Store(false)
			writer.Token = c.run("token", "create", "ops", "--role=admin", "--all-tenants")
			writer.Start()
			require.Equal(t, "[[1]]", writer.SQL("SELECT count(*) FROM logs"))
		},
	})
}
