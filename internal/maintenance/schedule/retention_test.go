package schedule_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/maintenance/retention"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/layout"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func withRetention(t *testing.T, policy retention.Policy) *laketest.Maintained {
	settings := laketest.KeepEverything()
	settings.Retention, settings.KeepSnapshots = policy, 0
	return laketest.NewMaintained(t, settings)
}

func TestAgesByTenantAndSignal(t *testing.T) {
	l := withRetention(t, retention.Policy{MaxAge: 3 * day, Overrides: map[string]time.Duration{".logs": 5 * day, "team.": 7 * day, "team.spans": 0}})
	g := telemetrytest.NewGenerator(1)
	for _, tenant := range []string{"main", "team"} {
		for age := 2 * day; age <= 8*day; age += 2 * day {
			g.Start, g.Spread = time.Now().Add(-age), 1
			for _, signal := range telemetrytest.Signals {
				l.AddTo(tenant, g.Request(signal, 30))
				l.AddTo(tenant, g.Request(signal, 1))
			}
		}
	}
	require.Zero(t, l.Run(schedule.Merge).Removed, "the frequent merge deletes no data")
	l.Run(schedule.Cycle)
	require.Equal(t, `[[[2,1,1,3,3,4]]]`, l.SQL(`SELECT list(rows // 31 ORDER BY tenant, table_name) FROM lake_tables`), "the days left of logs, metrics and spans")
}

func TestOldRowsStayForTheGrace(t *testing.T) {
	policy := retention.Policy{MaxAge: day, Grace: time.Hour}
	l := withRetention(t, policy)
	l.Add(named("imported", 30, 900*day), named("inlined", 1, 800*day), named("recent", 1, time.Minute))
	l.Run(schedule.Cycle)
	require.Len(t, storedLogs(l), 3)
	_, err := policy.Step(t.Context(), l.Lake.Lake, time.Now().Add(61*time.Minute), &retention.Removed{})
	require.NoError(t, err)
	require.Equal(t, map[string]int{"recent": 1}, storedLogs(l))
}

func TestMergesDoNotRenewTheGraceForEver(t *testing.T) {
	policy := retention.Policy{MaxAge: time.Millisecond, Grace: 100 * time.Millisecond}
	l := withRetention(t, policy)
	for i := 0; i < 10 || storedLogs(l)["late 0"] > 0; i++ {
		require.Less(t, i, 400, "the first rows have outstayed their grace twenty times over")
		l.Add(named(fmt.Sprint("late ", i), 30, 9*day))
		l.Run(schedule.Cycle)
		files, _ := l.Live(schema.Logs.Table)
		for _, file := range files {
			require.LessOrEqual(t, file.LastArrival-file.FirstArrival, 2*policy.Grace.Microseconds())
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func TestMaxBytesDropsTheOldestFirst(t *testing.T) {
	l := laketest.NewMaintained(t, laketest.KeepEverything())
	for _, age := range []int{2, 4, 1, 3} {
		l.Add(named(fmt.Sprint("day ", age), 30, time.Duration(age)*day))
	}
	files, _ := l.Live(schema.Logs.Table)
	_, err := retention.Policy{MaxBytes: files[0].Size * 5 / 2}.Step(t.Context(), l.Lake.Lake, time.Now(), &retention.Removed{})
	require.NoError(t, err)
	require.Equal(t, map[string]int{"day 1": 30, "day 2": 30}, storedLogs(l))
}

func TestReplacedFilesStayWhileAReaderNeedsThem(t *testing.T) {
	l := withRetention(t, retention.Policy{MaxAge: day})
	l.Add(named("old", 30, 9*day), named("inlined", 2, 8*day))
	reader, err := l.Pin(t.Context(), lake.Newest)
	require.NoError(t, err)
	l.Run(schedule.Cycle)
	require.Empty(t, storedLogs(l))
	batch, err := l.ReadAt(schema.DefaultTenant, schema.Logs.Table, reader.ID)
	require.NoError(t, err)
	require.Equal(t, 32, batch.Len)

	reader.Release()
	require.EqualValues(t, 1, l.Run(schedule.Cycle).Removed.FilesDeleted)
	_, err = l.Pin(t.Context(), reader.ID)
	require.ErrorContains(t, err, "has expired")

	require.Len(t, laketest.OnDisk(t, l.Directory().Parquet(), ""), 2, "the marks stay while the log may hold those rows")
	require.NoError(t, l.Close())
	reopened := laketest.Open(t, laketest.In(string(l.Directory())))
	require.NoError(t, retention.Sweep(t.Context(), reopened.Lake, time.Now().Add(2*time.Hour), &retention.Removed{}))
	left, err := os.ReadDir(l.Directory().Parquet())
	require.NoError(t, err)
	require.Empty(t, left, "not even a directory is left")
}

func TestUnpinnedSnapshotsExpireEarlyAtTheFreeDiskFloor(t *testing.T) {
	oldestAfterCycle := func(minFreeBytes int64) (oldest, pinned int64) {
		settings := laketest.KeepEverything()
		settings.MinFreeBytes = &minFreeBytes
		l := laketest.NewMaintained(t, settings)
		reader, err := l.Pin(t.Context(), l.Add(named("a", 30, 0)))
		require.NoError(t, err)
		defer reader.Release()
		l.Add(named("b", 30, 0))
		_, _ = l.Runner.Run(t.Context(), schedule.Cycle) // its merge may be refused for lack of room
		oldest, _, err = l.SnapshotRange(t.Context())
		require.NoError(t, err)
		return oldest, reader.ID
	}
	oldest, _ := oldestAfterCycle(0)
	require.Zero(t, oldest)
	oldest, pinned := oldestAfterCycle(1 << 60)
	require.Equal(t, pinned, oldest)
}

func TestSweep(t *testing.T) {
	l := withRetention(t, retention.Policy{})
	l.Add(named("a", 30, 0))
	files, _ := l.Live(schema.Logs.Table)
	write := func(writer string) catalog.NewFile {
		extent := files[0].Extent
		extent.Ranges = append(extent.Ranges[:0:0], extent.Ranges...)
		extent.Ranges[0].Writer = writer
		file, err := l.WriteFile(t.Context(), l.Table(schema.Logs.Table), extent, func(w *layout.Writer) error {
			return w.Write(telemetrytest.BatchOf(named("a", 30, 0)).All())
		})
		require.NoError(t, err)
		return file
	}
	awaitingCommit, redundant, unknown := write("w"), write(files[0].Ranges[0].Writer), write("w")
	l.Settle(redundant, unknown)
	directory := filepath.Dir(l.Store().Root() + unknown.Key())
	for _, name := range []string{"stray.index", "notes.txt"} {
		require.NoError(t, os.WriteFile(filepath.Join(directory, name), nil, 0o600))
	}
	removed := l.Run(schedule.Cycle).Removed
	require.EqualValues(t, 1, removed.OrphansDeleted)
	require.Equal(t, []string{filepath.Join(l.Directory().Quarantine(), unknown.Key())}, removed.OrphansSetAside)
	require.FileExists(t, l.Store().Root()+awaitingCommit.Key())
	require.FileExists(t, filepath.Join(directory, "notes.txt"))
	require.Len(t, laketest.OnDisk(t, directory, ""), 4, "and the live file, with its sidecar")
}

func TestMergeOfAFileThatHasGoneIsRefused(t *testing.T) {
	l := withRetention(t, retention.Policy{})
	l.Add(named("a", 30, 0))
	files, _ := l.Live(schema.Logs.Table)
	stale := catalog.Merge{Inputs: catalog.Parts{Table: l.Table(schema.Logs.Table), Files: files}}
	stale.Output.Table, stale.Output.Rows = stale.Inputs.Table, 30
	l.Run(schedule.Cycle)
	_, err := l.Commit(t.Context(), "merge", "stale", func(c *catalog.Change) error { return c.Merge(stale) })
	require.ErrorIs(t, err, catalog.ErrNotLive)
	require.Equal(t, map[string]int{"a": 30}, storedLogs(l))
}

func TestDamagedFileIsNotMergedAndStopsNoOtherMerge(t *testing.T) {
	l := withRetention(t, retention.Policy{})
	at := time.Now()
	for i := range 12 {
		l.Add(telemetrytest.NamedLogs("a", 30, at.Add(time.Duration(i))))
	}
	files, _ := l.Live(schema.Logs.Table)
	laketest.FlipByte(t, l.Store().Root()+files[3].Key)
	_, err := l.Runner.Run(t.Context(), schedule.Merge)
	require.ErrorContains(t, err, files[3].Key)
	left, _ := l.Live(schema.Logs.Table)
	require.Len(t, left, 2)
	require.Equal(t, files[3], left[0])
	require.Equal(t, "[[1,true]]", l.SQL("SELECT unreadable_files, last_error LIKE '%tarn repair quarantine%' FROM lake_status"))
}

func TestScheduledWorkKeepsUpBesideIngestAndQueries(t *testing.T) {
	settings := laketest.KeepEverything()
	settings.MergeInterval, settings.CycleInterval, settings.RollupInterval = time.Millisecond, 20*time.Millisecond, time.Millisecond
	settings.KeepSnapshots, settings.RollupLag, settings.Retention.MaxAge = 0, 0, day
	l := laketest.NewMaintained(t, settings)
	l.Runner.GuardDisk()
	l.Runner.Start()
	for i := 1; i <= 40; i++ {
		l.Add(named("file", 30, time.Minute), named("expired", 1, 9*day))
		require.Equal(t, fmt.Sprintf("[[%d]]", 30*i), l.SQL("SELECT count(body) FROM logs WHERE service = 'file'"))
	}
	require.Eventually(t, func() bool {
		return l.SQL(`SELECT rows, files <= 6, replaced_bytes, last_error, last_cycle < now(), rollup_reach < now() FROM lake_tables, lake_status
			WHERE table_name = 'logs'`) == `[[1200,true,0,"",true,true]]`
	}, time.Minute, 10*time.Millisecond)
}

func TestRowsThatFitOnceMergedAreNotDropped(t *testing.T) {
	l := withRetention(t, retention.Policy{MaxBytes: 50 << 10})
	for range 20 {
		l.Add(telemetrytest.NamedLogs("a", 30, telemetrytest.Epoch))
	}
	require.Equal(t, "[[true]]", l.SQL("SELECT live_bytes > max_bytes FROM lake_status"))
	l.Run(schedule.Cycle)
	require.Equal(t, map[string]int{"a": 600}, storedLogs(l))
}

func TestRollupsDoNotReachPastRowsThatAwaitAFlush(t *testing.T) {
	settings := laketest.KeepEverything()
	settings.RollupLag = 0
	l := laketest.NewMaintained(t, settings)
	require.NoError(t, l.Write(named("a", 1, 0)))
	acknowledged := time.Now()
	time.Sleep(time.Second) // the reach is in whole seconds
	l.Runner.GuardDisk()
	l.Runner.Start()
	require.Eventually(t, func() bool { return !l.Runner.Rollups.Coverage().Reach.IsZero() }, time.Minute, time.Millisecond)
	require.True(t, l.Runner.Rollups.Coverage().Reach.Before(acknowledged))
}
