package repair_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/ops/repair"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// identified is named, at a time fine enough to give it an identity.
func identified(name string, day int) otlpdata.Request {
	return telemetrytest.NamedLogs(name, 30, telemetrytest.Epoch.AddDate(0, 0, day).Add(time.Microsecond))
}

func TestOnlyQuarantinedRequestsAreStoredAgain(t *testing.T) {
	t.Parallel()
	l := laketest.NewMaintained(t, laketest.KeepEverything())
	sendAll := func() {
		l.Add(identified("merged", 0))
		require.NoError(t, l.Writer.Write(t.Context(), "team", telemetrytest.Convert(identified("another tenant", 0))))
		l.Add(identified("lost", 0), identified("another day", 1))
	}
	sendAll()
	l.Run(schedule.Cycle)
	files, _ := l.Live(schema.Logs.Table)
	l.Add(identified("another file", 0))
	for _, file := range files {
		if rows.DayOf(file.MinTime) == rows.DayOf(telemetrytest.Epoch.UnixMicro()) {
			laketest.FlipByte(t, l.Store().Root()+file.Key)
		}
	}
	_, err := repair.Quarantine(t.Context(), l.Lake.Lake, repair.QuarantineOptions{})
	require.NoError(t, err)
	require.Equal(t, map[string]int{"another day": 30, "another file": 30}, storedLogs(l.Lake))

	for range 2 {
		sendAll()
		l.Add(identified("another file", 0))
		require.Equal(t, map[string]int{"merged": 30, "lost": 30, "another day": 30, "another file": 30}, storedLogs(l.Lake))
	}
	team, err := l.ReadAt("team", schema.Logs.Table, lake.Newest)
	require.NoError(t, err)
	require.Equal(t, 30, team.Len)
}

func TestARebuildThatLosesRowsKeepsTheIdentitiesOfTheLog(t *testing.T) {
	t.Parallel()
	options := laketest.In(t.TempDir())
	l := laketest.Open(t, options)
	l.Add(identified("lost", 0))
	require.NoError(t, l.Close())
	l = laketest.Open(t, options) // which empties the log
	require.NoError(t, l.Write(identified("unflushed", 0)))
	d := crashedCopy(t, l)
	require.NoError(t, os.Remove(laketest.OnDisk(t, d.Parquet(), ".parquet")[0]))
	rebuilt, done := rebuild(t, d)
	require.NotEmpty(t, done.Losses)
	rebuilt.Add(identified("lost", 0), identified("unflushed", 0))
	require.Equal(t, map[string]int{"lost": 30, "unflushed": 30}, storedLogs(rebuilt))
}

func TestAMarkThatLagsATrimIsNoLoss(t *testing.T) {
	t.Parallel()
	l := laketest.New(t)
	require.NoError(t, l.Write(identified("a", 0)))
	marks, err := filepath.Glob(l.Directory().WAL() + ".*.synced")
	require.NoError(t, err)
	lagging, err := os.ReadFile(marks[0])
	require.NoError(t, err)
	uncommitted := crashedCopy(t, l)
	require.NoError(t, l.Close())
	require.NoError(t, os.WriteFile(marks[0], lagging, 0o600))
	rebuilt, done := rebuild(t, l.Directory())
	require.Empty(t, done.Unrecoverable)
	rebuilt.Add(identified("a", 0))
	require.Equal(t, map[string]int{"a": 30}, storedLogs(rebuilt))

	require.NoError(t, os.Remove(laketest.OnDisk(t, uncommitted.WAL(), ".wal")[0]))
	_, done = rebuild(t, uncommitted)
	require.Len(t, done.Unrecoverable, 1)
	require.Contains(t, done.Unrecoverable[0], "1 acknowledged request(s) cannot be read")
}
