package repair_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/maintenance/retention"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/ops/repair"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// crashedCopy is the directory as a kill would leave it.
func crashedCopy(t *testing.T, l *laketest.Lake) lake.Directory {
	copied := t.TempDir()
	require.NoError(t, os.CopyFS(copied, os.DirFS(string(l.Directory()))))
	return lake.Directory(copied)
}

func loseCatalog(t *testing.T, d lake.Directory) lake.Directory {
	for _, suffix := range []string{"", "-wal", "-shm"} {
		require.NoError(t, os.RemoveAll(d.Catalog()+suffix))
	}
	return d
}

// rebuild checks that a dry run changes nothing and foretells the result, and opens what the real one made.
func rebuild(t *testing.T, d lake.Directory) (*laketest.Lake, repair.Rebuilding) {
	t.Helper()
	bare, err := lake.Open(t.Context(), lake.Options{Directory: string(d), WithoutCatalog: true})
	require.NoError(t, err)
	before := laketest.OnDisk(t, d.Parquet(), "")
	foretold, err := repair.RebuildCatalog(t.Context(), bare, repair.RebuildOptions{DryRun: true})
	require.NoError(t, err)
	require.Equal(t, before, laketest.OnDisk(t, d.Parquet(), ""))
	done, err := repair.RebuildCatalog(t.Context(), bare, repair.RebuildOptions{})
	if len(foretold.Losses) > 0 {
		require.ErrorContains(t, err, foretold.Losses[0].String())
		require.Equal(t, before, laketest.OnDisk(t, d.Parquet(), ""))
		done, err = repair.RebuildCatalog(t.Context(), bare, repair.RebuildOptions{AcceptLoss: true})
	}
	require.NoError(t, err)
	require.NoError(t, bare.Close())
	foretold.DryRun, foretold.OldCatalog = false, done.OldCatalog
	require.Equal(t, foretold, done)
	l := laketest.Open(t, laketest.In(string(d)))
	require.Empty(t, problems(t, l.Lake))
	return l, done
}

func dropBefore(t *testing.T, l *laketest.Lake, day int) {
	_, err := retention.Policy{MaxAge: time.Since(telemetrytest.Epoch.AddDate(0, 0, day))}.Step(t.Context(), l.Lake, time.Now(), &retention.Removed{})
	require.NoError(t, err)
}

// Whatever mix of replaced files, marks and log segments is on disk, a rebuild gives the rows that the lake had.
func TestRebuildAfterAnyHistory(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			g, options := telemetrytest.NewGenerator(seed), laketest.In(t.TempDir())
			open := func() *laketest.Maintained {
				settings := laketest.KeepEverything()
				settings.KeepSnapshots = telemetrytest.Pick(g, 0, time.Hour, time.Hour)
				return laketest.Maintain(laketest.Open(t, options), settings)
			}
			l, superseded := open(), int64(0)
			for step := range 90 {
				switch g.IntN(14) {
				case 0, 1:
					l.Run(schedule.Merge)
				case 2:
					l.Run(schedule.Cycle)
				case 3:
					dropBefore(t, l.Lake, 1+g.IntN(2))
				case 4:
					l.Run(schedule.Merge) // the next start empties the log, and inlined rows would then be in the catalog alone
					require.NoError(t, l.Close())
					l = open()
				default:
					request := named(fmt.Sprint("r", step), telemetrytest.Pick(g, 2, 30), g.IntN(3))
					named(fmt.Sprint("r", step, " late"), telemetrytest.Pick(g, 2, 30), g.IntN(3)).Logs.ResourceLogs().MoveAndAppendTo(request.Logs.ResourceLogs())
					l.Add(request)
				}
				if step%10 == 9 {
					want := storedLogs(l.Lake)
					require.NoError(t, l.Write(named(fmt.Sprint("unflushed ", step), 3, 2)))
					want[fmt.Sprint("unflushed ", step)] = 3
					rebuilt, done := rebuild(t, loseCatalog(t, crashedCopy(t, l.Lake)))
					require.Equal(t, want, storedLogs(rebuilt), "step %d", step)
					require.Len(t, done.Unrecoverable, 1, "only the note on inlined rows")
					superseded += done.FilesSuperseded

					require.Empty(t, laketest.Maintain(rebuilt, laketest.KeepEverything()).Run(schedule.Cycle).Removed.OrphansSetAside)
					require.NoError(t, rebuilt.Close())
					_, withCatalog := rebuild(t, crashedCopy(t, l.Lake))
					require.Empty(t, withCatalog.Losses, "step %d", step)
					again, _ := rebuild(t, loseCatalog(t, rebuilt.Directory()))
					require.Equal(t, want, storedLogs(again), "a second rebuild at step %d", step)
					l.Add()
				}
			}
			require.Positive(t, superseded)
		})
	}
}

func TestRebuiltLakeHasEveryTenantAndSignal(t *testing.T) {
	l, g := laketest.NewMaintained(t, laketest.KeepEverything()), telemetrytest.NewGenerator(1)
	sent := map[otlpdata.Signal]otlpdata.Request{}
	for _, signal := range telemetrytest.Signals {
		sent[signal] = g.Request(signal, 200)
		l.AddTo("team", sent[signal])
	}
	l.Run(schedule.Cycle)
	epoch, err := l.Epoch(t.Context())
	require.NoError(t, errors.Join(err, l.Close()))
	rebuilt, _ := rebuild(t, loseCatalog(t, l.Directory()))
	for signal, request := range sent {
		batch, err := rebuilt.ReadAt("team", telemetrytest.TableOf(signal), lake.Newest)
		require.NoError(t, err)
		telemetrytest.RequireEqual(t, telemetrytest.RecordsOf(t, request), telemetrytest.RecordsIn(t, batch))
	}
	newEpoch, err := rebuilt.Epoch(t.Context())
	require.NoError(t, errors.Join(err, rebuilt.Close()))
	require.NotEqual(t, epoch, newEpoch)
	laketest.Check(t, string(l.Directory()))
}

func TestInlinedRowsAreTakenFromAnOldCatalogOrReportedLost(t *testing.T) {
	l := laketest.New(t)
	l.Add(named("file", 30, 0), named("inlined", 2, 1))
	require.NoError(t, l.Close())

	rebuilt, done := rebuild(t, crashedCopy(t, l))
	require.Equal(t, map[string]int{"file": 30, "inlined": 2}, storedLogs(rebuilt))
	require.Empty(t, done.Unrecoverable)
	require.FileExists(t, done.OldCatalog)

	require.NoError(t, os.WriteFile(l.Directory().Catalog(), make([]byte, 9000), 0o600))
	_, err := laketest.TryOpen(t, laketest.In(string(l.Directory())))
	require.ErrorContains(t, err, "tarn repair rebuild-catalog")
	rebuilt, done = rebuild(t, l.Directory())
	require.Equal(t, map[string]int{"file": 30}, storedLogs(rebuilt))
	require.Contains(t, done.Unrecoverable[0], "only inlined")
}

func TestDamagedMergeFallsBackOnItsInputsOrIsReported(t *testing.T) {
	for keep, want := range map[time.Duration]map[string]int{time.Hour: {"a": 30, "b": 30}, 0: {}} {
		settings := laketest.KeepEverything()
		settings.KeepSnapshots = keep
		l := laketest.NewMaintained(t, settings)
		l.Add(named("a", 30, 0))
		l.Add(named("b", 30, 0))
		l.Run(schedule.Cycle)
		files, _ := l.Live(schema.Logs.Table)
		require.NoError(t, l.Close())
		require.NoError(t, os.Truncate(l.Store().Root()+files[0].Key, 500))
		rebuilt, done := rebuild(t, loseCatalog(t, l.Directory()))
		require.Equal(t, want, storedLogs(rebuilt))
		require.Contains(t, done.Unrecoverable[1], files[0].Key)
		require.Len(t, laketest.OnDisk(t, l.Directory().Quarantine(), ".parquet"), 1)
	}
}

func TestOldCatalogPutBackByHandCostsNoFile(t *testing.T) {
	settings := laketest.KeepEverything()
	settings.KeepSnapshots = 0
	l := laketest.New(t)
	l.Add(named("a", 30, 0))
	require.NoError(t, l.Close())
	old, err := os.ReadFile(l.Directory().Catalog())
	require.NoError(t, err)
	later := laketest.Maintain(laketest.Open(t, laketest.In(string(l.Directory()))), settings)
	later.Add(named("b", 30, 0))
	later.Run(schedule.Cycle)
	require.NoError(t, errors.Join(later.Close(), os.WriteFile(l.Directory().Catalog(), old, 0o600)))

	stale := laketest.Maintain(laketest.Open(t, laketest.In(string(l.Directory()))), settings)
	_, err = stale.Runner.Run(t.Context(), schedule.Cycle)
	require.ErrorContains(t, err, "it is missing")
	require.NoError(t, errors.Join(stale.Close(), os.CopyFS(l.Directory().Parquet(), os.DirFS(l.Directory().Quarantine()))))
	rebuilt, _ := rebuild(t, l.Directory())
	require.Equal(t, map[string]int{"a": 30, "b": 30}, storedLogs(rebuilt))
}

func TestGoodCopyComesBackAfterAQuarantineAndMerges(t *testing.T) {
	settings := laketest.KeepEverything()
	settings.KeepSnapshots = 0
	l := laketest.NewMaintained(t, settings)
	for _, name := range []string{"a", "b", "c"} {
		l.Add(named(name, 30, 0))
	}
	path := laketest.OnDisk(t, l.Directory().Parquet(), ".parquet")[1]
	good, err := os.ReadFile(path)
	require.NoError(t, err)
	laketest.FlipByte(t, path)
	_, err = repair.Quarantine(t.Context(), l.Lake.Lake, repair.QuarantineOptions{})
	require.NoError(t, err)
	l.Run(schedule.Cycle)
	require.NoError(t, errors.Join(l.Close(), os.WriteFile(path, good, 0o600)))
	rebuilt, _ := rebuild(t, l.Directory())
	require.Equal(t, map[string]int{"a": 30, "b": 30, "c": 30}, storedLogs(rebuilt))
}

func TestRebuildVouchesForNoDamageAndNamesWhatIsMissing(t *testing.T) {
	replace := func(old, spoiled string) func(string) error {
		return func(path string) error {
			content, err := os.ReadFile(path)
			return errors.Join(err, os.WriteFile(path, bytes.Replace(content, []byte(old), []byte(spoiled), 1), 0o600))
		}
	}
	for _, c := range []struct {
		hasCatalog, merged bool
		spoil              func(path string) error
		reason             string
	}{
		{true, false, os.Remove, "is missing; it had 30 rows"},
		{true, false, replace(`"last_arrival":1`, `"last_arrival":3`), "does not match its checksum"},
		{false, true, replace(`"last_arrival":1`, `"last_arrival":3`), "does not match its checksum"},
		{false, false, replace(`"max_time":17`, `"max_time":16`), "its footer does not match its checksum"},
		{false, false, func(path string) error { // a file of format 1 has no checksum of its footer
			return errors.Join(replace("TRNC", "\x00\x00\x00\x00")(path), replace(`"max_time":17`, `"max_time":16`)(path))
		}, "are not those of its rows"},
	} {
		settings := laketest.KeepEverything()
		settings.KeepSnapshots = 0
		l := laketest.NewMaintained(t, settings)
		l.Add(named("a", 30, 0))
		if c.merged {
			l.Run(schedule.Cycle)
		}
		require.NoError(t, errors.Join(l.Close(), c.spoil(laketest.OnDisk(t, l.Directory().Parquet(), ".parquet")[0])))
		if !c.hasCatalog {
			loseCatalog(t, l.Directory())
		}
		rebuilt, done := rebuild(t, l.Directory())
		require.Empty(t, storedLogs(rebuilt))
		require.Contains(t, done.Unrecoverable[len(done.Unrecoverable)-1], c.reason)
	}
}

func TestFilesOfOtherProgramsGoToQuarantine(t *testing.T) {
	t.Parallel()
	l := laketest.New(t)
	l.Add(named("a", 30, 0))
	require.NoError(t, l.Close())
	own := laketest.OnDisk(t, l.Directory().Parquet(), ".parquet")[0]
	content, err := os.ReadFile(own)
	require.NoError(t, err)
	stored, err := parquet.OpenFile(bytes.NewReader(content), int64(len(content)))
	require.NoError(t, err)
	description, _ := stored.Lookup("tarn")

	foreign := map[string]parquet.WriterOption{
		"Tarn did not write it":     parquet.Compression(&parquet.Zstd),
		"which Tarn does not write": parquet.Compression(&parquet.Snappy),
		// It claims requests of its own, or it would count as superseded.
		"it lacks the column": parquet.KeyValueMetadata("tarn", strings.Replace(description, `"writer":"`, `"writer":"another`, 1)),
	}
	for _, option := range foreign {
		path := filepath.Join(filepath.Dir(own), uuid.NewString()+".parquet")
		require.NoError(t, parquet.WriteFile(path, []struct{ N int64 }{{1}}, option))
	}
	rebuilt, done := rebuild(t, l.Directory())
	require.Equal(t, map[string]int{"a": 30}, storedLogs(rebuilt))
	require.Len(t, done.Unrecoverable, len(foreign))
	for reason := range foreign {
		require.Contains(t, strings.Join(done.Unrecoverable, "\n"), reason)
	}
	require.Len(t, laketest.OnDisk(t, l.Directory().Quarantine(), ".parquet"), len(foreign))
}

func TestRowsStillInTheLogDoNotMakeUpForLostOnes(t *testing.T) {
	t.Parallel()
	options := laketest.In(t.TempDir())
	l := laketest.Open(t, options)
	l.Add(named("lost", 30, 0))
	require.NoError(t, l.Close())
	l = laketest.Open(t, options) // which empties the log
	require.NoError(t, l.Write(named("unflushed", 50, 0)))
	d := crashedCopy(t, l)
	require.NoError(t, os.Remove(laketest.OnDisk(t, d.Parquet(), ".parquet")[0]))
	rebuilt, done := rebuild(t, d)
	require.Equal(t, []repair.Loss{{Table: "main.logs", Day: telemetrytest.Epoch.Format(time.DateOnly), Had: 30}}, done.Losses)
	require.Equal(t, map[string]int{"unflushed": 50}, storedLogs(rebuilt))
}
