package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func listedFiles(output string) []string {
	return regexp.MustCompile(`(?m)^\S+\.parquet$`).FindAllString(output, -1)
}

func rowsIn(t *testing.T, store blob.Store, files []string) (rows int64) {
	t.Helper()
	for _, file := range files {
		require.NoError(t, lake.ReadObject(t.Context(), store, strings.TrimPrefix(file, store.Root()), func(r *pages.File) error {
			rows += r.Rows()
			return nil
		}))
	}
	return rows
}

// requireWholeList compares a listing with SQL at its snapshot.
func requireWholeList(t *testing.T, store blob.Store, output string, asker *tarntest.Caller) {
	t.Helper()
	snapshot := regexp.MustCompile(`Snapshot (\d+):`).FindStringSubmatch(output)[1]
	var answer struct{ Rows [][]int64 }
	require.NoError(t, json.Unmarshal([]byte(asker.Expect(`POST /api/v1/sql {"sql": "SELECT count(*) FROM logs", "snapshot": `+snapshot+`}`, 200, "").Body), &answer))
	require.Equal(t, answer.Rows[0][0], rowsIn(t, store, listedFiles(output)))
}

// trickle keeps rows being inlined until the test ends.
func trickle(t *testing.T, s *tarntest.Server) {
	stopped := make(chan struct{})
	t.Cleanup(func() { <-stopped })
	go func() {
		defer close(stopped)
		for t.Context().Err() == nil {
			if err := s.TrySend(telemetrytest.NamedLogs("trickle", 1, time.Now())); err != nil {
				t.Error(err)
				return
			}
		}
	}()
}

func TestFilesAreExactlyASnapshot(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, set(".snapshots.keep=0s", ".merge_interval=1h")...)
	store, today := blob.ReadOnly(lake.Directory(s.DataDir).Parquet()), time.Now().Add(-time.Minute)
	rows := func(args ...string) int64 {
		return rowsIn(t, store, listedFiles(s.Run(append([]string{"files", "--table=logs"}, args...)...)))
	}
	require.Zero(t, rows())
	s.Send(telemetrytest.NamedLogs("old", 1000, today.AddDate(0, 0, -3)), telemetrytest.NamedLogs("inlined", 3, today))
	s.Maintain("flush")
	require.Contains(t, s.Fail("files", "--table=logs", "--snapshot="+strings.Trim(s.SQL("SELECT newest_snapshot FROM lake_status"), "[]")), "inlined in the catalog")
	held := listedFiles(s.Run("files", "--table=logs", "--hold=1h"))
	require.Equal(t, []int64{1003, 3, 1000}, []int64{rowsIn(t, store, held), rows("--from=now-1d"), rows("--to=now-1d")})

	s.Send(telemetrytest.NamedLogs("later", 5, today))
	s.Stop()
	require.EqualValues(t, 1008, rows(), "it works while Tarn is stopped")
	s.Start()
	s.Maintain("cycle", "cycle")
	require.EqualValues(t, 1003, rowsIn(t, store, held))
	require.NotSubset(t, listedFiles(s.Run("files", "--table=logs")), held, "the cycle replaced them")

	for flag, reason := range map[string]string{
		"--table=span": "the tables are", "--tenant=absent": "has stored nothing", "--snapshot=9999": "does not exist", "--from=lately": "from: ", "--hold=2": "such as 2h",
	} {
		require.Contains(t, s.Fail("files", "--table=logs", flag), reason)
	}
}

func TestFilesAreWholeWhileRowsKeepBeingInlined(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, "--set", "exporters.ducklake.ack=commit", "--set", "exporters.ducklake.flush_interval=1ms")
	s.Send(telemetrytest.NamedLogs("first", 1, time.Now()))
	trickle(t, s)
	for range 3 {
		requireWholeList(t, blob.ReadOnly(lake.Directory(s.DataDir).Parquet()), s.Run("files", "--table=logs"), s.Nobody())
	}
}

// TestSparkAgrees runs the program in docs/spark.md.
func TestSparkAgrees(t *testing.T) {
	python := os.Getenv("TARN_PYSPARK_PYTHON")
	if python == "" {
		t.Skip("run `make test-spark`, which needs pyspark and Java")
	}
	s := tarntest.Start(t)
	s.Run("demo", "--once", "--history", "5m")
	if captures := must(filepath.Glob(inProject("../shared/data/otlp/*traces*"))); len(captures) > 0 {
		s.Run(append([]string{"import"}, captures...)...)
	}
	s.Maintain("cycle")
	for _, size := range []int{500, 5} { // a fresh file, and inlined rows
		s.Send(telemetrytest.NewGenerator(uint64(size)).Request(telemetrytest.Signals[0], size))
		s.Maintain("flush")
	}
	page, err := os.ReadFile(inProject("docs/spark.md"))
	require.NoError(t, err)
	program := regexp.MustCompile("(?s)```python\n(.*?)```").FindSubmatch(page)[1]
	spark := exec.CommandContext(t.Context(), python, "-c", string(program))
	spark.Dir, spark.Stderr = t.TempDir(), t.Output()
	spark.Env = append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1", "PYSPARK_PYTHON="+python, "PYSPARK_SUBMIT_ARGS=--master local[2] --conf spark.ui.enabled=false pyspark-shell")
	require.NoError(t, os.WriteFile(filepath.Join(spark.Dir, "spans.txt"), []byte(strings.Join(listedFiles(s.Run("files", "--table=spans", "--hold=1h")), "\n")), 0o600))
	got, err := spark.Output()
	require.NoError(t, err)
	require.Greater(t, strings.Count(string(got), "["), 10)
	require.JSONEq(t, s.SQL("SELECT service, count(*), sum(duration_ns)::VARCHAR FROM spans GROUP BY 1 ORDER BY 1"), string(got))
}
