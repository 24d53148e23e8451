package lake_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/ops/repair"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/servicetest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// backend gives the options of an empty lake.
type backend func(t *testing.T) laketest.Options

func TestEmbeddedBackend(t *testing.T) {
	runSuite(t, func(t *testing.T) laketest.Options { return laketest.In(t.TempDir()) })
}

func TestBackendsOnServices(t *testing.T) {
	postgres, s3 := servicetest.StartPostgres(t), servicetest.StartS3(t)
	for _, name := range [][2]string{{"sqlite", "s3"}, {"postgres", "directory"}, {"postgres", "s3"}} {
		t.Run(name[0]+" and "+name[1], func(t *testing.T) {
			runSuite(t, func(t *testing.T) laketest.Options {
				options := laketest.In(t.TempDir())
				if name[0] == "postgres" {
					options.Lake.CatalogURL = postgres.Fresh()
				}
				if name[1] == "s3" {
					options.Lake.Storage.S3 = s3.Fresh()
				}
				return options
			})
		})
	}
	runSharedSuite(t, postgres, s3)
}

func runSuite(t *testing.T, fresh backend) {
	for name, test := range map[string]func(*testing.T, laketest.Options){
		"nothing changes through inlining, merges and a rebuild": checkLossless,
		"snapshots last as long as they are needed":              checkSnapshots,
		"retention and health":                                   checkRetention,
	} {
		t.Run(name, func(t *testing.T) { test(t, fresh(t)) })
	}
}

func keepNoSnapshots() schedule.Settings {
	settings := laketest.KeepEverything()
	settings.KeepSnapshots = 0
	return settings
}

func logsNamed(name string, count int) otlpdata.Request {
	return telemetrytest.NamedLogs(name, count, telemetrytest.Epoch)
}

func requireSound(t *testing.T, l *lake.Lake) {
	t.Helper()
	found, err := repair.Verify(t.Context(), l)
	require.NoError(t, err)
	require.Empty(t, found.Problems)
}

func objectsOf(t *testing.T, l *lake.Lake) (keys []string) {
	for object, err := range l.Store().List(t.Context()) {
		require.NoError(t, err)
		keys = append(keys, object.Key)
	}
	return keys
}

func checkLossless(t *testing.T, options laketest.Options) {
	l, g := laketest.Maintain(laketest.Open(t, options), laketest.KeepEverything()), telemetrytest.NewGenerator(7)
	sent := map[otlpdata.Signal][]otlpdata.Request{}
	send := func(sizes ...int) {
		for _, size := range sizes {
			for _, signal := range telemetrytest.Signals {
				sent[signal] = append(sent[signal], g.Request(signal, size))
				l.AddTo("team", sent[signal][len(sent[signal])-1])
			}
		}
	}
	check := func() {
		t.Helper()
		for signal, requests := range sent {
			stored, err := l.ReadAt("team", telemetrytest.TableOf(signal), lake.Newest)
			require.NoError(t, err)
			telemetrytest.RequireEqual(t, telemetrytest.RecordsOf(t, requests...), telemetrytest.RecordsIn(t, stored), signal)
		}
		requireSound(t, l.Lake.Lake)
	}
	send(200, 19, 19, 19, 19, 19, 1)
	check()
	require.Positive(t, l.Run(schedule.Cycle).Merged.SlicesIn)
	send(100, 5)
	check()
	require.NoError(t, l.Close())
	without := options.Lake
	without.WithoutCatalog = true
	bare, err := lake.Open(t.Context(), without)
	require.NoError(t, err)
	rebuilt, err := repair.RebuildCatalog(t.Context(), bare, repair.RebuildOptions{})
	require.NoError(t, err)
	require.Equal(t, []any{int64(15), []string{}}, []any{min(rebuilt.RowsFromOldCatalog, 15), rebuilt.Unrecoverable})
	require.NoError(t, bare.Close())
	l = laketest.Maintain(laketest.Open(t, options), laketest.KeepEverything())
	send(30)
	check()
}

func checkSnapshots(t *testing.T, options laketest.Options) {
	l := laketest.Maintain(laketest.Open(t, options), keepNoSnapshots())
	first, second := l.Add(logsNamed("a", 30)), l.Add(logsNamed("b", 3))
	rowsAt := func(snapshot int64) int {
		l.Run(schedule.Cycle, schedule.Cycle)
		batch, err := l.ReadAt(schema.DefaultTenant, schema.Logs.Table, snapshot)
		if err != nil {
			require.ErrorContains(t, err, "has expired")
			return -1
		}
		return batch.Len
	}
	pin, err := l.Pin(t.Context(), first)
	require.NoError(t, err)
	require.NoError(t, l.Hold(t.Context(), second, time.Now().Add(time.Hour)))
	require.NoError(t, l.Hold(t.Context(), first, time.Now().Add(-time.Second)))
	require.Equal(t, 30, rowsAt(first))
	pin.Release()
	require.Equal(t, []int{-1, 33}, []int{rowsAt(first), rowsAt(second)})
	require.ErrorContains(t, l.Hold(t.Context(), first, time.Now().Add(time.Hour)), "has expired")
}

func checkRetention(t *testing.T, options laketest.Options) {
	settings := keepNoSnapshots()
	settings.Retention.MaxAge = time.Hour
	l := laketest.Maintain(laketest.Open(t, options), settings)
	for i := range 3 {
		l.Add(logsNamed("old", 30-14*i), telemetrytest.NamedLogs("new", 30, time.Now().Truncate(time.Second)))
	}
	require.EqualValues(t, 48, l.Run(schedule.Cycle).Removed.RowsDropped)
	l.Run(schedule.Cycle, schedule.Rollup)
	require.Equal(t, `[["new",90]]`, l.SQL("SELECT service, count(*) FROM logs GROUP BY ALL"))
	require.Equal(t, "[[90,138,true]]", l.SQL(`SELECT (SELECT sum("rows") FROM lake_tables), (SELECT sum("rows") FROM lake_activity), (SELECT count(*) > 0 FROM lake_compactions, lake_storage, lake_snapshots, lake_status)`))
	files, _ := l.Live(schema.Logs.Table)
	require.Len(t, objectsOf(t, l.Lake.Lake), 2*len(files)+1, "each live file, its sidecar, and retention's mark")
}

func TestADirectoryKeepsToItsLake(t *testing.T) {
	options := lake.Options{Directory: t.TempDir()}
	require.NoError(t, laketest.Open(t, laketest.In(options.Directory)).Close())
	options.CatalogURL = fmt.Sprint("postgres://127.0.0.1:", servicetest.FreePort())
	_, err := lake.Open(t.Context(), options)
	require.ErrorContains(t, err, "belongs to a lake with a catalog in SQLite")
	require.NoError(t, os.RemoveAll(options.Directory))
	_, err = lake.Open(t.Context(), options)
	require.ErrorContains(t, err, "opening the catalog postgres://127.0.0.1")
	_, err = lake.Open(t.Context(), lake.Options{Directory: options.Directory})
	require.ErrorContains(t, err, "belongs to a lake with a catalog in PostgreSQL")
}
