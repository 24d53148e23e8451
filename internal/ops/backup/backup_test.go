package backup_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/ops/backup"
	"github.com/tarnhq/tarn/internal/ops/repair"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func named(name string, count, day int) otlpdata.Request {
	return telemetrytest.NamedLogs(name, count, telemetrytest.Epoch.AddDate(0, 0, day))
}

func write(t *testing.T, l *laketest.Lake, directory string) backup.Summary {
	t.Helper()
	summary, err := backup.Write(t.Context(), l.Lake, l.Writer, directory)
	require.NoError(t, err)
	return summary
}

func restore(t *testing.T, from, into string) *laketest.Lake {
	t.Helper()
	_, err := backup.Restore(t.Context(), from, lake.Options{Directory: into}, false)
	require.NoError(t, err)
	l := laketest.Open(t, laketest.In(into))
	found, err := repair.Verify(t.Context(), l.Lake)
	require.NoError(t, err)
	require.Empty(t, found.Problems)
	return l
}

func storedLogs(l *laketest.Lake) map[string]int {
	return laketest.CountByService(l.Read(schema.Logs.Table))
}

func TestBackupIsIncrementalAndKeepsOnlyWhatItNeeds(t *testing.T) {
	l, directory := laketest.NewMaintained(t, laketest.KeepEverything()), filepath.Join(t.TempDir(), "new", "backup")
	l.Add(named("a", 30, 0))
	l.Run(schedule.Cycle)
	require.EqualValues(t, 3, write(t, l.Lake, directory).FilesCopied, "a file, its sidecar and the catalog")
	l.Add(named("b", 30, 1))
	require.EqualValues(t, 2, write(t, l.Lake, directory).FilesCopied)
	l.Run(schedule.Cycle)
	require.NoError(t, l.Write(named("unflushed", 2, 1)))
	summary := write(t, l.Lake, directory)
	require.Equal(t, []int64{62, 5, 3}, []int64{summary.Rows, summary.Files, summary.FilesCopied})
	require.Len(t, laketest.OnDisk(t, directory, ""), 5+2, "and the manifest and the lock")

	restored := restore(t, directory, t.TempDir())
	require.Equal(t, map[string]int{"a": 30, "b": 30, "unflushed": 2}, storedLogs(restored))
	before, err := l.Epoch(t.Context())
	require.NoError(t, err)
	after, err := restored.Epoch(t.Context())
	require.NoError(t, err)
	require.NotEqual(t, before, after)
	require.EqualValues(t, 1, write(t, restored, directory).FilesCopied, "the restored lake goes on with the same backup")
	require.NoError(t, restored.Close())
	laketest.Check(t, string(restored.Directory()))
}

func TestUnsuitableDirectoriesAreRefused(t *testing.T) {
	l, ofAnother, occupied := laketest.New(t), t.TempDir(), t.TempDir()
	write(t, laketest.New(t), ofAnother)
	require.NoError(t, os.WriteFile(filepath.Join(occupied, "photo.jpg"), nil, 0o600))
	for directory, reason := range map[string]string{
		"relative": "absolute", occupied: "holds other files", ofAnother: "another lake", filepath.Join(string(l.Directory()), "backup"): "inside the data directory",
	} {
		_, err := backup.Write(t.Context(), l.Lake, l.Writer, directory)
		require.ErrorContains(t, err, reason)
		require.Equal(t, errs.BadInput, errs.KindOf(err))
	}
	require.NoError(t, l.Close())
	_, err := backup.Restore(t.Context(), ofAnother, lake.Options{Directory: string(l.Directory())}, false)
	require.ErrorContains(t, err, "already holds a lake")
	_, err = backup.Restore(t.Context(), occupied, lake.Options{Directory: t.TempDir()}, false)
	require.ErrorContains(t, err, "not a backup")
}

func TestDamageIsNeitherBackedUpNorRestored(t *testing.T) {
	l, directory, into := laketest.New(t), t.TempDir(), t.TempDir()
	l.Add(named("a", 30, 0))
	write(t, l, directory)
	l.Add(named("b", 30, 1))
	newer := laketest.OnDisk(t, l.Directory().Parquet(), ".parquet")[1]
	laketest.FlipByte(t, newer)
	_, err := backup.Write(t.Context(), l.Lake, l.Writer, directory)
	require.ErrorContains(t, err, newer+" cannot be read")

	copied := laketest.OnDisk(t, directory, ".parquet")[0]
	laketest.FlipByte(t, copied)
	_, err = backup.Check(t.Context(), directory)
	require.ErrorContains(t, err, copied+" is damaged")
	_, err = backup.Restore(t.Context(), directory, lake.Options{Directory: into}, false)
	require.ErrorContains(t, err, copied+" is damaged")
	_, err = laketest.TryOpen(t, laketest.In(into))
	require.ErrorContains(t, err, "run `tarn restore` again")

	laketest.FlipByte(t, copied) // back again
	require.Equal(t, map[string]int{"a": 30}, storedLogs(restore(t, directory, into)))
}

func TestRestoreGoesAroundDamage(t *testing.T) {
	l, directory := laketest.NewMaintained(t, laketest.KeepEverything()), t.TempDir()
	l.Add(named("a", 30, 0), named("b", 30, 1))
	l.Run(schedule.Cycle)
	write(t, l.Lake, directory)
	laketest.FlipByte(t, laketest.OnDisk(t, directory, ".index")[1])
	summary, err := backup.Restore(t.Context(), directory, lake.Options{Directory: t.TempDir()}, false)
	require.NoError(t, err)
	require.Len(t, summary.Skipped, 1)

	into := t.TempDir()
	require.NoError(t, os.Remove(laketest.OnDisk(t, directory, ".parquet")[0]))
	_, err = backup.Restore(t.Context(), directory, lake.Options{Directory: into}, false)
	require.ErrorContains(t, err, "--skip-damaged")
	_, err = backup.Restore(t.Context(), directory, lake.Options{Directory: into}, true)
	require.NoError(t, err)
	restored := laketest.Open(t, laketest.In(into))
	_, err = repair.Quarantine(t.Context(), restored.Lake, repair.QuarantineOptions{})
	require.NoError(t, err)
	require.Equal(t, map[string]int{"b": 30}, storedLogs(restored))
}

func TestGoodCopyOfAQuarantinedFileStaysInTheBackup(t *testing.T) {
	l, directory := laketest.New(t), t.TempDir()
	l.Add(named("a", 30, 0))
	write(t, l, directory)
	laketest.FlipByte(t, laketest.OnDisk(t, l.Directory().Parquet(), ".parquet")[0])
	_, err := repair.Quarantine(t.Context(), l.Lake, repair.QuarantineOptions{})
	require.NoError(t, err)
	require.Zero(t, write(t, l, directory).Rows)
	require.Len(t, laketest.OnDisk(t, directory, ".parquet"), 1)
}
