package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/query/explore"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/longrun"
	"github.com/tarnhq/tarn/internal/testkit/shareddata"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// set turns key=value settings into arguments. A key that starts with a dot is the maintenance extension's.
func set(settings ...string) (args []string) {
	for _, setting := range settings {
		if strings.HasPrefix(setting, ".") {
			setting = "extensions.maintenance" + setting
		}
		args = append(args, "--set", setting)
	}
	return args
}

// busy has maintenance running nearly all the time.
var busy = set("exporters.ducklake.flush_interval=40ms", "exporters.ducklake.inline_rows=30", ".merge_interval=20ms", ".cycle_interval=100ms",
	".rollups.interval=20ms", ".rollups.lag=0s", ".snapshots.keep=0s", ".retention.max_age=3d", ".retention.grace=0s")

func TestSIGKILLDuringMaintenanceAndBackups(t *testing.T) {
	t.Parallel()
	s, backups := tarntest.Start(t, busy...), t.TempDir()
	load, random := startLoad(t, s), rand.New(rand.NewPCG(3, 4))
	s.Run("backup", backups)
	ctx, stop := context.WithCancel(t.Context())
	var others sync.WaitGroup
	others.Go(func() {
		for ctx.Err() == nil {
			_ = s.TrySend(telemetrytest.NamedLogs("expired", 40, time.Now().AddDate(0, 0, -9)))
			_, _ = tarntest.Do("POST", "http://"+s.API+"/api/v1/maintenance/backup", fmt.Appendf(nil, `{"directory": %q}`, backups))
			time.Sleep(30 * time.Millisecond)
		}
	})
	defer func() { stop(); others.Wait() }()
	for range 20 {
		load.awaitProgress(random)
		time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond)
		s.Kill()
		s.Run("restore", "--dry-run", backups)
		s.Start()
	}
	stop()
	others.Wait()
	load.finish()
	s.Maintain("cycle", "rollup")
	require.Equal(t, `[[true,0,""]]`, s.SQL(`SELECT (SELECT count(*) > 20 FROM lake_compactions), (SELECT count(*) FROM logs WHERE service = 'expired'), last_error FROM lake_status`))
	overview := getJSON[explore.Overview](t, s, "services?from=now-3d&step=1h")
	var counted [][1]map[string]int64
	require.NoError(t, json.Unmarshal([]byte(s.SQL("SELECT histogram(service) FROM (SELECT service FROM spans UNION ALL SELECT service FROM logs)")), &counted))
	require.Len(t, overview.Services, min(500, len(counted[0][0])))
	for _, service := range overview.Services {
		require.Equal(t, counted[0][0][service.Name], service.Spans+service.Logs, "the rollups of %s", service.Name)
	}
	s.Run("verify")
	s.Stop()
	require.Empty(t, laketest.OnDisk(t, filepath.Join(s.DataDir, "telemetry", "quarantine"), ""))
	laketest.Check(t, s.DataDir)
}

func TestBackupUnderLoadRestoresElsewhere(t *testing.T) {
	t.Parallel()
	s, restored, backups := tarntest.Start(t, busy...), tarntest.New(t), t.TempDir()
	load, random := startLoad(t, s), rand.New(rand.NewPCG(5, 6))
	var acknowledged map[string]bool
	for range 4 {
		load.awaitProgress(random)
		acknowledged = load.acknowledgedSoFar()
		require.Contains(t, s.Run("backup", backups), "holds the lake as of")
	}
	load.stop()
	s.Kill()
	require.NoError(t, os.RemoveAll(s.DataDir))
	restored.Run("restore", backups)
	require.Contains(t, restored.Run("verify"), "found 0 problems")
	restored.Start()
	load.requireStored(restored, acknowledged)
}

func TestOperatorMendsALake(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, set(".retention.max_age=0s")...)
	s.Send(telemetrytest.NamedLogs("a", 300, telemetrytest.Epoch), telemetrytest.NamedLogs("b", 300, telemetrytest.Epoch.AddDate(0, 0, 1)))
	require.Contains(t, s.Run("maintain"), "Merged 2 files")
	var listed struct{ Problems []struct{ Path string } }
	var damaged string
	for _, path := range laketest.OnDisk(t, s.DataDir, ".index") {
		if strings.Contains(path, "day=1/") {
			damaged = strings.TrimSuffix(path, ".index") + ".parquet"
		} else {
			require.NoError(t, os.Remove(path))
		}
	}
	require.NoError(t, os.Truncate(damaged, 1000))
	require.Regexp(t, regexp.QuoteMeta(damaged)+".*`tarn repair quarantine`", s.Fail("sql", "SELECT max(body) FROM logs"))
	report := s.Fail("verify", "--json")
	require.NoError(t, json.NewDecoder(strings.NewReader(report)).Decode(&listed))
	require.Len(t, listed.Problems, 2)
	require.Contains(t, s.Run("repair", "quarantine", "--dry-run"), "Would quarantine 1 of 2 files")
	require.Contains(t, s.Run("repair", "quarantine"), "It held 300 rows of main.logs")
	require.Equal(t, "[[0,300,0]]", s.SQL(countAll))
	require.Contains(t, s.Fail("repair", "rebuild-catalog"), "is in use by another Tarn process")

	elsewhere := tarntest.Start(t)
	elsewhere.DataDir = s.DataDir
	require.Contains(t, elsewhere.Fail("verify"), "serves another directory")

	s.Stop()
	require.Contains(t, s.Run("repair", "reindex"), "Reindexed 1 of 1 file")
	require.NotContains(t, s.Run("maintain", "cycle"), "Retention", "a stopped lake keeps the retention it was served with")
	require.NoError(t, os.Remove(filepath.Join(s.DataDir, "telemetry", "ducklake.sqlite")))
	require.Contains(t, s.Fail(), "tarn repair rebuild-catalog")
	require.Contains(t, s.Run("repair", "rebuild-catalog"), "Cannot recover: rows that were only inlined")
	s.Run("verify")
	s.Start()
	require.Equal(t, `[["a",300],["b",300]]`, s.SQL("SELECT service, count(*) FROM logs GROUP BY ALL ORDER BY ALL"), "the quarantined file's input was still on disk")
}

func TestLakeHealth(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, set(".merge_interval=1h")...)
	for range 8 {
		s.Send(telemetrytest.NamedLogs("a", 200, telemetrytest.Epoch))
		s.Maintain("flush")
	}
	s.Send(telemetrytest.NamedLogs("a", 3, telemetrytest.Epoch))
	s.Maintain("rollup")
	require.Contains(t, s.Get("/api/v1/lake"), `"files":8,"small_files":5,"inlined_rows":3`)
	for _, gauge := range []string{`tarn_lake_small_files{table="logs",tenant="main"} 5`, "tarn_rollup_lag_seconds ", `tarn_gate_hold_seconds_count{caller="flush"} 9`} {
		require.Contains(t, s.Get("/metrics"), gauge)
	}
	s.Maintain("merge")
	require.Contains(t, s.Get("/api/v1/lake/compactions"), `"files_in":8`)
	require.Contains(t, s.Get("/api/v1/lake/activity"), `"tenant":"main"`)
	require.Equal(t, "[[1603,9,9,true,true]]", s.SQL(`SELECT (SELECT sum(rows) FROM lake_activity), (SELECT sum(commits) FROM lake_activity),
		(SELECT passes FROM lake_gate WHERE caller = 'flush'), (SELECT sum(snapshots) FROM lake_snapshots) = newest_snapshot + 1,
		(SELECT count(*) > 0 FROM lake_storage) FROM lake_status`))
}

func TestCompactedSizes(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, set(".snapshots.keep=0s")...)
	s.Run("import", shareddata.Path(t, "data/otlp/demo-2024-12-traces.pb.zst"), shareddata.Path(t, "data/otlp/host-and-collector-metrics.jsonl.gz"))
	s.Maintain("cycle")
	s.Stop() // a pass of the rollups may have pinned the replaced files
	s.Run("maintain")
	for table, limit := range map[string]int64{"spans": 60 * 64_151, "metrics": 2 * 208_352} {
		var size int64
		for _, path := range laketest.OnDisk(t, filepath.Join(s.DataDir, "telemetry", "parquet", "main", table), "") {
			size += must(os.Stat(path)).Size()
		}
		t.Logf("%s take %d bytes", table, size)
		require.True(t, size > 0 && size <= limit, "%s take %d bytes", table, size)
	}
}

func TestMergingManyWideFilesStaysWithinItsMemory(t *testing.T) {
	longrun.Require(t)
	s := tarntest.Start(t, set(".merge_interval=1h", ".cycle_interval=1h", "exporters.ducklake.inline_rows=0", "extensions.lake.memory_limit=256MiB")...)
	const files, rowsEach, rowBytes = 500, 100, 30 << 10 // 1.4 GiB of rows
	random, at := rand.New(rand.NewPCG(7, 8)), time.Now()
	for range files {
		request := telemetrytest.NamedLogs("wide", rowsEach, at)
		for _, record := range request.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
			record.Body().SetStr(strings.Repeat(fmt.Sprintf("at frame %x\n", random.Uint64()), rowBytes/26))
		}
		s.Send(request)
		s.Maintain("flush")
	}
	load := startLoad(t, s)
	s.Maintain("cycle")
	require.Positive(t, load.acknowledgements.Load())
	load.stop()
	require.Len(t, load.acknowledged, len(load.sent), "no request was refused")
	require.Equal(t, "[[true,50000]]", s.SQL("SELECT (SELECT sum(files_in) >= 500 FROM lake_compactions), count(*) FROM logs WHERE service = 'wide'"))
	requirePeakMemoryBelow(t, s, 1<<30)
}

func requirePeakMemoryBelow(t *testing.T, s *tarntest.Server, bytes int) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc to read the peak of the server's memory")
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.PID()))
	require.NoError(t, err, "the server has ended")
	peakKiB := must(strconv.Atoi(regexp.MustCompile(`VmHWM:\s+(\d+)`).FindStringSubmatch(string(status))[1]))
	t.Logf("the peak was %d MiB", peakKiB>>10)
	require.Less(t, peakKiB<<10, bytes)
}
