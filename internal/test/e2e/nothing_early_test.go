package e2e

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tarnhq/tarn/internal/api/httpapi"
	"github.com/tarnhq/tarn/internal/maintenance/health"
	"github.com/tarnhq/tarn/internal/maintenance/retention"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/servicetest"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

const countAged = "SELECT count(*) FROM logs"

// sendAged sends 200 logs for each age in days, which is enough for a file.
func sendAged(s *tarntest.Server, days ...int) {
	for _, age := range days {
		s.Send(telemetrytest.NamedLogs(fmt.Sprint("aged-", age), 200, time.Now().Truncate(24*time.Hour).AddDate(0, 0, -age)))
	}
}

func restartWith(s *tarntest.Server, settings ...string) {
	s.Stop()
	s.Args = set(settings...)
	s.Start()
}

func maintainJSON(t *testing.T, s *tarntest.Server, flags ...string) (done httpapi.MaintenanceResponse) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(s.Run(append([]string{"maintain", "--json"}, flags...)...)), &done))
	return done
}

func retentionOf(t *testing.T, s *tarntest.Server) string {
	t.Helper()
	return maintainJSON(t, s, "--dry-run").WouldRemove.Retention
}

// lastLogged returns the fields of the last line that has a message.
func lastLogged(t *testing.T, s *tarntest.Server, message string) gjson.Result {
	t.Helper()
	log := s.Log()
	require.Contains(t, log, message)
	line, _, _ := strings.Cut(log[strings.LastIndex(log, message):], "\n")
	_, fields, _ := strings.Cut(line, "{")
	return gjson.Parse("{" + fields)
}

func TestRetentionThatIsNotSetIsWhatTheLakeLastHad(t *testing.T) {
	t.Parallel()
	const chosen = "max_age=1y, grace=0s, max_bytes=1.0 GiB, signals.spans.max_age=2y, tenants.shop.max_age=0 (for ever)"
	s := tarntest.Start(t, set(".retention={max_age: 1y, grace: 0, max_bytes: 1GiB, signals: {traces: {max_age: 2y}}, tenants: {shop: {max_age: 0}}}", ".snapshots.keep=2h")...)
	sendAged(s, 1, 45, 89)
	restartWith(s, "service.extensions=[lake, query]")
	restartWith(s)
	s.Maintain("cycle")
	require.Equal(t, "[[600]]", s.SQL(countAged))
	require.Equal(t, chosen, retentionOf(t, s))
	require.Contains(t, s.Get("/api/v1/lake/retention"), `"keep_snapshots_seconds":7200`)

	backups, restored := t.TempDir(), tarntest.New(t)
	s.Run("backup", backups)
	restored.Run("restore", backups)
	require.Equal(t, chosen, retentionOf(t, restored))
	restored.Run("repair", "rebuild-catalog")
	require.Equal(t, chosen, retentionOf(t, restored))

	restartWith(s, ".retention={grace: default, max_bytes: 0, tenants: {shop: {max_age: default}}}")
	require.Equal(t, "max_age=1y, grace=default (as max_age), signals.spans.max_age=2y", retentionOf(t, s))
}

func TestALakeWhoseCatalogWasLostIsNotNew(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, set(".retention.max_age=1y")...)
	s.Send(telemetrytest.NamedLogs("fresh", 200, time.Now().Add(-time.Minute)))
	s.Stop()
	for _, path := range must(filepath.Glob(filepath.Join(s.DataDir, "telemetry", "ducklake.sqlite*"))) {
		require.NoError(t, os.Remove(path))
	}
	require.Contains(t, s.Run("repair", "rebuild-catalog"), "Recovered 200 rows")
	s.Args = nil
	s.Start()
	require.Equal(t, "[[200]]", s.SQL(countAged))
	require.Equal(t, "max_age=0 (for ever), grace=default (as max_age)", retentionOf(t, s))
	require.Contains(t, s.Log(), "no record of its retention")
}

func TestAMistakenSettingIsAnnouncedAndCanBeTakenBack(t *testing.T) {
	t.Parallel()
	config := filepath.Join(t.TempDir(), "retention.yaml")
	configure := func(retention string) {
		require.NoError(t, os.WriteFile(config, []byte("extensions::maintenance::retention: "+retention), 0o600))
	}
	configure("{max_age: 100d, grace: 0}")
	s := tarntest.Start(t, "--config", inProject("configs/local.yaml"), "--config", config)
	sendAged(s, 1, 45, 89)

	const warning = "The new retention will remove rows"
	configure("{max_age: 1y, signals: {logs: {max_age: 7d}}}")
	s.Signal(syscall.SIGHUP)
	s.Await("the notice", func() bool { return strings.Contains(s.Log(), "The new settings wait") })
	s.AwaitReady()
	announced := lastLogged(t, s, warning)
	require.Equal(t, `["main","logs",400]`, announced.Get("[tenant,table,rows]").Raw)
	require.Positive(t, announced.Get("bytes").Int())
	require.WithinDuration(t, time.Now().AddDate(0, 0, -89), announced.Get("from").Time(), 25*time.Hour)
	require.Contains(t, s.Run("maintain", "--dry-run"), "These settings are new")
	require.Never(t, func() bool { return s.SQL(countAged) != "[[600]]" }, 1500*time.Millisecond, 500*time.Millisecond, "the wait is checked every second")

	// The mistakes are not inherited, and the harmless change beside them is.
	restartWith(s)
	require.Equal(t, "max_age=1y, grace=0s", retentionOf(t, s))

	restartWith(s, ".retention.max_age=60d", ".cycle_interval=300ms")
	s.Await("the removal", func() bool { return s.SQL(countAged) == "[[400]]" })
	require.EqualValues(t, 200, lastLogged(t, s, warning).Get("rows").Int())
	require.EqualValues(t, 200, lastLogged(t, s, "Retention is about to remove rows").Get("rows").Int())
	s.Stop()
	require.Equal(t, "max_age=60d, grace=0s", retentionOf(t, s))
}

func TestAConfigurationThatDoesNotStartLeavesNoRetention(t *testing.T) {
	t.Parallel()
	taken := must(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	config := filepath.Join(t.TempDir(), "overrides.yaml")
	require.NoError(t, os.WriteFile(config, []byte("{}"), 0o600))
	s := tarntest.Start(t, "--config", inProject("configs/local.yaml"), "--config", config)
	s.Await("the start", func() bool { return strings.Contains(s.Log(), "Everything is ready") })
	before := retentionOf(t, s)

	refused := "extensions::maintenance::retention::max_age: 7d\nreceivers::zipkin::endpoint: " + taken.Addr().String() + "\nservice::pipelines::traces::receivers: [otlp, zipkin]"
	require.NoError(t, os.WriteFile(config, []byte(refused), 0o600))
	s.Signal(syscall.SIGHUP)
	s.Await("the reload", func() bool { return strings.Count(s.Log(), "Everything is ready") == 2 })
	require.Contains(t, s.Log(), "goes on with the old one")
	require.Equal(t, before, retentionOf(t, s))

	s.Stop()
	require.Contains(t, s.Fail(s.Args...), "address already in use")
	require.Equal(t, before, retentionOf(t, s))
}

func TestANewMaxBytesIsLoggedAndAppliesAtOnce(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, set(".retention={max_age: 1y, grace: 0}")...)
	sendAged(s, 1, 45)
	s.Maintain("flush")
	restartWith(s, ".retention.max_bytes=1KiB")
	require.EqualValues(t, 400, lastLogged(t, s, "The new max_bytes applies at once").Get("rows").Int())
	s.Await("the removal", func() bool { return s.SQL(countAged) == "[[0]]" })
	require.NotContains(t, s.Log(), "The new settings wait")
}

func TestAStoppedCycleSaysWhatItAppliesAndRefusesOtherSettings(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, set(".retention={max_age: 1y, grace: 0}")...)
	sendAged(s, 1, 45)
	s.Maintain("flush")
	restartWith(s, ".retention.max_age=7d")
	s.Stop()
	configured := func(retention string) []string {
		return []string{"maintain", "--config", inProject("configs/local.yaml"), "--config", "yaml:extensions::maintenance::retention: " + retention}
	}
	require.Regexp(t, "gives max_age=10w.* last served with max_age=1w", s.Fail(configured("{max_age: 70d}")...))
	require.Contains(t, s.Fail(append(configured("{}"), "--dry-run")...), "gives max_age=1y", "a start would drop the setting that waits")
	require.Contains(t, s.Run("maintain", "--dry-run"), "These settings are new")

	require.Regexp(t, "(?s)Applied the new settings.*max_age=1w.*removed 200 rows", s.Run(configured("{max_age: 7d}")...))
	require.NotContains(t, s.Run("maintain", "--dry-run"), "These settings are new")
	s.Args = nil
	s.Start()
	require.Equal(t, "max_age=1w, grace=0s", retentionOf(t, s))
}

func TestQuarantineStopsWhenMostFilesAreMissing(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t)
	sendAged(s, 1, 2, 3)
	s.Maintain("flush")
	files, elsewhere := filepath.Join(s.DataDir, "telemetry", "parquet"), filepath.Join(s.DataDir, "elsewhere")
	require.NoError(t, os.Rename(files, elsewhere))
	require.Regexp(t, "3 of the lake's 3 files are missing.*--accept-loss", s.Fail("repair", "quarantine"))
	require.Contains(t, s.Run("repair", "quarantine", "--dry-run"), "needs --accept-loss")
	require.NoError(t, os.Rename(elsewhere, files))
	require.Equal(t, "[[600]]", s.SQL(countAged))

	require.NoError(t, os.Rename(files, elsewhere))
	require.Contains(t, s.Run("repair", "quarantine", "--accept-loss"), "Quarantined 3 of 3 files")
}

func TestImportedRowsStayForTheirOwnMaxAge(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, set(".retention.signals.traces.max_age=40d")...)
	sendAged(s, 35)
	g := telemetrytest.NewGenerator(1)
	g.Start, g.Spread = time.Now().AddDate(0, 0, -35), time.Second
	s.Send(g.Request(telemetrytest.Signals[0], 5))
	s.Maintain("cycle")
	outlook := getJSON[health.Outlook](t, s, "lake/outlook")
	require.Len(t, outlook.Tables, 2)
	for _, table := range outlook.Tables {
		days := map[string]int{"logs": 30, "spans": 40}[table.Table]
		require.WithinDuration(t, time.Now().AddDate(0, 0, days), table.Next.At, 2*time.Hour, table.Table)
		require.WithinDuration(t, time.Now().AddDate(0, 0, -35), table.Oldest, 25*time.Hour, table.Table)
	}
	require.Equal(t, "unknown", outlook.Trend, "an import of old rows is no trend")

	restartWith(s, ".retention.signals.traces.max_age=3d")
	require.Equal(t, `["spans",5]`, lastLogged(t, s, "will go when their grace ends").Get("[table,rows]").Raw)
}

func TestADryRunChangesNothingAndAgreesWithTheCycle(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, set(".retention.grace=0s", "exporters.ducklake.flush_interval=1h", ".merge_interval=1h")...)
	rowsOf := func(done httpapi.MaintenanceResponse) retention.Removed {
		return retention.Removed{RowsDropped: done.Removed.RowsDropped, FilesDropped: done.Removed.FilesDropped}
	}
	require.Contains(t, s.Run("maintain", "--dry-run"), "would remove no rows")
	require.Contains(t, s.Fail("maintain", "merge", "--dry-run"), "only the cycle has a dry run")
	sendAged(s, 1, 35, 40)
	require.Regexp(t, `would remove 400 rows:\n(.*\n)+main +logs +400 +\d.* KiB +20\S+ +20\S+\n`, s.Run("maintain", "--dry-run"))
	running := maintainJSON(t, s, "--dry-run")
	require.Equal(t, "[[600]]", s.SQL(countAged))

	// These are in the log alone.
	sendAged(s, 2, 50)
	s.Kill()
	contents := func() map[string]string {
		files := map[string]string{}
		for _, suffix := range []string{".parquet", ".wal", ".expired"} {
			for _, path := range laketest.OnDisk(t, s.DataDir, suffix) {
				files[path] = string(must(os.ReadFile(path)))
			}
		}
		return files
	}
	before := contents()
	stopped := maintainJSON(t, s, "--dry-run")
	require.Equal(t, before, contents())
	require.Equal(t, running.Snapshot, stopped.Snapshot)
	require.EqualValues(t, 600, stopped.Removed.RowsDropped)

	s.Run("maintain", "flush")
	stopped = maintainJSON(t, s, "--dry-run")
	require.Empty(t, stopped.WouldRemove.Estimate)
	require.Equal(t, retention.Removed{RowsDropped: 600, FilesDropped: 3}, rowsOf(stopped))
	require.Equal(t, rowsOf(stopped), rowsOf(maintainJSON(t, s)))
	require.Empty(t, maintainJSON(t, s, "--dry-run").WouldRemove.Tables)
}

func TestAnEarlierReleasesRetentionIsInherited(t *testing.T) {
	t.Parallel()
	eachRelease(t, "directory.zip", func(t *testing.T, _, stored fs.FS) {
		const inherited = "max_age=1y, grace=default (as max_age), tenants.main.max_age=0 (for ever), tenants.shop.max_age=100y"
		const year = 365 * 24 * time.Hour
		s := tarntest.New(t, tarntest.WithLogin...)
		require.NoError(t, os.CopyFS(s.DataDir, must(fs.Sub(stored, "data"))))
		catalog := must(sql.Open("sqlite", filepath.Join(s.DataDir, "telemetry", "ducklake.sqlite")))
		edited := must(catalog.Exec(`UPDATE tarn_metadata SET "value" = json_set("value", '$.retention.max_age', $1,
			'$.retention.overrides', json_object('main.', 0, 'shop.', $2)) WHERE "key" = 'maintenance'`, int64(year), int64(100*year)))
		require.EqualValues(t, 1, must(edited.RowsAffected()))
		require.NoError(t, catalog.Close())
		require.Equal(t, inherited, retentionOf(t, s))
		require.Empty(t, must(os.ReadDir(filepath.Join(s.DataDir, "telemetry", "staging"))), "the dry run's copy of the catalog")
		s.Start()
		require.Equal(t, inherited, retentionOf(t, s))
		require.Zero(t, maintainJSON(t, s).Removed.RowsDropped)
	})
}

func TestEveryNodeInheritsRetentionOnServices(t *testing.T) {
	t.Parallel()
	embedded := tarntest.Start(t, set(".retention={max_age: 1y, grace: 0}")...)
	sendAged(embedded, 1, 89)
	embedded.Stop()
	c := &cluster{t: t, database: servicetest.StartPostgres(t).Fresh(), bucket: servicetest.StartS3(t).Fresh(), settings: []string{"extensions.lake.lease=3s"}}
	c.configure(embedded)
	embedded.Run(append([]string{"migrate"}, c.configs("--to")...)...)
	onAnyMachine := func() string {
		return gjson.Get(c.run("maintain", "--dry-run", "--json"), "would_remove.retention").Str
	}
	require.Equal(t, "max_age=1y, grace=0s", onAnyMachine())

	first := c.start("maintainer", "extensions.maintenance.retention.signals.logs.max_age=2y")
	second := c.start("maintainer", "extensions.maintenance.retention.signals.metrics.max_age=3y")
	first.Stop()
	second.Await("the takeover", func() bool { return strings.Contains(second.Log(), "what the lake last had") })
	require.Zero(t, maintainJSON(t, second.Server, c.configs("--config")...).Removed.RowsDropped)
	require.Equal(t, "max_age=1y, grace=0s, signals.logs.max_age=2y, signals.metrics.max_age=3y", onAnyMachine())
}
