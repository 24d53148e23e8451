package schedule_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/longrun"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func TestManySmallCommitsLeaveFewFilesAndASmallCatalog(t *testing.T) {
	longrun.Require(t)
	t.Parallel()
	settings := laketest.KeepEverything()
	settings.Retention, settings.KeepSnapshots = schedule.DefaultSettings.Retention, 0
	l, g, rowsSent := laketest.NewMaintained(t, settings), telemetrytest.NewGenerator(1), 0
	start := time.Now().Truncate(day).Add(-3 * day)
	// The frequent merge comes every ten flushes, as it does by default.
	commit := func(count int) (catalogBytes int64) {
		for i := range count {
			g.Start, g.Spread = start.Add(time.Duration(i)*(3*day/time.Duration(count))), time.Second
			if i%10 == 0 {
				g.Start = start.Add(time.Duration(g.IntN(3)) * day) // late
			}
			size := telemetrytest.Pick(g, 1, 1, 1, 1, 2, 2, 3, 20)
			l.Add(g.Request(telemetrytest.Signals[i%3], size))
			rowsSent += size
			if i%10 == 9 {
				tables, err := l.Usage(t.Context())
				require.NoError(t, err)
				for _, table := range tables {
					require.Less(t, table.Files, int64(200), "%s after %d commits", table.Table, i)
				}
				l.Run(schedule.Merge)
			}
		}
		l.Run(schedule.Rollup, schedule.Cycle)
		live := 0
		for _, table := range schema.Tables() {
			files, slices := l.Live(table)
			require.Empty(t, slices)
			perDay := map[time.Time]int{}
			for _, file := range files {
				perDay[file.Day().Start()]++
				require.LessOrEqual(t, perDay[file.Day().Start()], 3)
				require.Less(t, len(file.Ranges), 200, "a footer does not list every flush")
			}
			require.Len(t, perDay, 3)
			live += len(files)
		}
		require.Len(t, laketest.OnDisk(t, l.Directory().Parquet(), ".parquet"), live)
		require.Equal(t, fmt.Sprintf("[[%d]]", rowsSent), l.SQL("SELECT (SELECT count(time) FROM spans) + (SELECT count(time) FROM logs) + (SELECT count(time) FROM metrics)"))
		for _, suffix := range []string{"", "-wal"} {
			info, err := os.Stat(l.Directory().Catalog() + suffix)
			require.NoError(t, err)
			catalogBytes += info.Size()
		}
		return catalogBytes
	}
	first, second := commit(10_000), commit(1500)
	t.Logf("the catalog has %d bytes, and then %d", first, second)
	require.Less(t, first, int64(1<<20))
	require.Less(t, second, first+first/10)
	require.Equal(t, fmt.Sprintf("[[%d,11500]]", rowsSent), l.SQL("SELECT sum(rows), sum(commits) FROM lake_activity"), "health outlives the snapshots")
	require.NoError(t, l.Close())
	laketest.Check(t, string(l.Directory()))
}
