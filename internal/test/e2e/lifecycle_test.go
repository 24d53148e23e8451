package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	psnet "github.com/shirou/gopsutil/v4/net"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func TestSIGKILLLosesAndRepeatsNothing(t *testing.T) {
	for _, ack := range []string{"wal", "commit"} {
		t.Run("ack="+ack, func(t *testing.T) {
			t.Parallel()
			s := tarntest.Start(t, "--set", "exporters.ducklake.ack="+ack, "--set", "exporters.ducklake.flush_interval=40ms",
				"--set", "exporters.ducklake.inline_rows=30")
			load, random := startLoad(t, s), rand.New(rand.NewPCG(1, 2))
			for kill := range 20 {
				load.awaitProgress(random)
				s.Kill()
				if kill%4 == 0 { // and once more, during recovery
					s.Launch()
					time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond)
					s.Kill()
				}
				s.Start()
			}
			load.finish()
			s.Stop()
			laketest.Check(t, s.DataDir)
		})
	}
}

func TestSIGTERMDrainsIntoTheLake(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, "--set", "exporters.ducklake.flush_interval=1h")
	load := startLoad(t, s)
	load.awaitProgress(rand.New(rand.NewPCG(1, 2)))
	s.Stop()
	segments, err := os.ReadDir(filepath.Join(s.DataDir, "telemetry", "wal"))
	require.NoError(t, err)
	require.Empty(t, segments)
	s.Start()
	load.finish()
}

func TestSIGTERMDuringAStartIsACleanStop(t *testing.T) {
	t.Parallel()
	for _, moment := range []string{"Starting tarn", "The lake is open", "Everything is ready"} {
		s := tarntest.New(t)
		s.Launch()
		s.Await(moment, func() bool { return strings.Contains(s.Log(), moment) })
		s.Stop()
		require.Contains(t, s.Log(), "Shutdown complete", moment)
	}
}

func TestSIGHUPReopensWithTheNewConfiguration(t *testing.T) {
	t.Parallel()
	overrides := filepath.Join(t.TempDir(), "overrides.yaml")
	setMaxRows := func(n int) {
		require.NoError(t, os.WriteFile(overrides, fmt.Appendf(nil, "extensions: {query: {max_rows: %d}}", n), 0o600))
	}
	setMaxRows(1)
	s := tarntest.Start(t, "--config", inProject("configs/local.yaml"), "--config", overrides)
	load, random := startLoad(t, s), rand.New(rand.NewPCG(1, 2))
	for starts := 1; starts <= 3; starts++ {
		s.Await("the reload", func() bool { return strings.Count(s.Log(), "Everything is ready") == starts })
		load.awaitProgress(random)
		require.Equal(t, starts, strings.Count(s.SQL("SELECT 'x' FROM range(9)"), "x"))
		setMaxRows(starts + 1)
		if starts < 3 {
			s.Signal(syscall.SIGHUP)
		}
	}
	load.finish()
}

func TestSecondProcessIsRefused(t *testing.T) {
	t.Parallel()
	first, second := tarntest.Start(t), tarntest.New(t)
	first.Send(telemetrytest.NamedLogs("a", 1, time.Now()))
	second.DataDir = first.DataDir
	require.Contains(t, second.Fail(), fmt.Sprintf("is in use by another Tarn process (pid %d)", first.PID()))
	first.Maintain("flush")
	require.Equal(t, "[[0,1,0]]", first.SQL(countAll))
}

func TestItListensOnThreeLoopbackPortsAndConnectsNowhere(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t)
	require.Equal(t, `[["2026-03-01T01:00:00","1"]]`, s.SQL(`SELECT timezone('Europe/Paris', TIMESTAMPTZ '2026-03-01'), '{"a":1}'->>'a'`))
	sockets, err := psnet.ConnectionsPid("inet", int32(s.PID()))
	require.NoError(t, err)
	addresses := map[string]bool{}
	for _, socket := range sockets {
		addresses[fmt.Sprintf("%s:%d", socket.Laddr.IP, socket.Laddr.Port)] = true
	}
	require.Equal(t, map[string]bool{s.API: true, s.OTLPHTTP: true, s.OTLPGRPC: true}, addresses)
	require.NoDirExists(t, filepath.Join(filepath.Dir(s.DataDir), ".duckdb"), "DuckDB installs no extension")
}

func TestABadReloadKeepsTheOldConfiguration(t *testing.T) {
	t.Parallel()
	overrides := filepath.Join(t.TempDir(), "overrides.yaml")
	require.NoError(t, os.WriteFile(overrides, []byte("extensions: {query: {max_rows: 2}}"), 0o600))
	s := tarntest.Start(t, "--config", inProject("configs/local.yaml"), "--config", overrides)
	load, random := startLoad(t, s), rand.New(rand.NewPCG(1, 2))
	for i, c := range []struct {
		yaml, cause string
		rows        int
	}{
		{"extensions: {query: {max_rows: 0}}", "max_rows must be", 2},
		{"extensions: {query: {max_rows: 3}}", "", 3},
		{"extensions: {query: [", "yaml", 3},
		{"receivers::otlp::protocols::http::tls: {cert_file: absent.pem, key_file: absent.pem}", "absent.pem", 3}, // valid, but cannot start
	} {
		s.Await("the start", func() bool { return strings.Count(s.Log(), "Everything is ready") == i+1 })
		load.awaitProgress(random)
		require.NoError(t, os.WriteFile(overrides, []byte(c.yaml), 0o600))
		before := len(s.Log())
		s.Signal(syscall.SIGHUP)
		s.Await("the reload", func() bool { return strings.Contains(s.Log()[before:], "Everything is ready") })
		_, complaint, refused := strings.Cut(s.Log()[before:], "goes on with the old one")
		require.Equal(t, c.cause != "", refused, c.yaml)
		require.Contains(t, complaint, c.cause)
		require.Equal(t, c.rows, strings.Count(s.SQL("SELECT 'x' FROM range(9)"), "x"))
	}
	load.finish()
	s.Stop()
	require.Contains(t, s.Fail(s.Args...), "absent.pem", "at a start there is nothing to go back to")
}
