package repair_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/ops/repair"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/sidecar"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func named(name string, count, day int) otlpdata.Request {
	return telemetrytest.NamedLogs(name, count, telemetrytest.Epoch.AddDate(0, 0, day).Add(time.Hour))
}

func storedLogs(l *laketest.Lake) map[string]int {
	return laketest.CountByService(l.Read(schema.Logs.Table))
}

func problems(t *testing.T, l *lake.Lake) (kinds []string) {
	found, err := repair.Verify(t.Context(), l)
	require.NoError(t, err)
	for _, problem := range found.Problems {
		require.Contains(t, problem.Remedy, "tarn repair")
		kinds = append(kinds, problem.Kind+" "+filepath.Base(problem.Path))
	}
	return kinds
}

// twoDays has a merged file for each of two days.
func twoDays(t *testing.T) (l *laketest.Maintained, firstPath string) {
	l = laketest.NewMaintained(t, laketest.KeepEverything())
	l.Add(named("a", 30, 0), named("b", 30, 1))
	l.Run(schedule.Cycle)
	require.Empty(t, problems(t, l.Lake.Lake))
	files, _ := l.Live(schema.Logs.Table)
	if files[0].MinTime > files[1].MinTime {
		files[0] = files[1]
	}
	return l, l.Store().Root() + files[0].Key
}

func TestAnyFlippedByteIsFound(t *testing.T) {
	l, path := twoDays(t)
	intact, err := os.ReadFile(path)
	require.NoError(t, err)
	for at := 0; at < len(intact); at += 97 {
		intact[at] ^= 1
		require.NoError(t, os.WriteFile(path, intact, 0o600))
		require.Equal(t, []string{"file " + filepath.Base(path)}, problems(t, l.Lake.Lake), "byte %d", at)
		intact[at] ^= 1
	}
}

func TestQuarantine(t *testing.T) {
	for name, spoil := range map[string]func(string){
		"flipped": func(path string) { laketest.FlipByte(t, path) },
		"missing": func(path string) { require.NoError(t, os.Remove(path)) },
	} {
		l, path := twoDays(t)
		spoil(path)
		for _, dryRun := range []bool{true, false} {
			require.Len(t, problems(t, l.Lake.Lake), 1)
			done, err := repair.Quarantine(t.Context(), l.Lake.Lake, repair.QuarantineOptions{DryRun: dryRun})
			require.NoError(t, err)
			require.Len(t, done.Files, 1)
			require.Equal(t, []any{path, int64(30), "main.logs"}, []any{done.Files[0].Path, done.Files[0].Rows, done.Files[0].Table})
		}
		require.Empty(t, problems(t, l.Lake.Lake))
		require.Equal(t, map[string]int{"b": 30}, storedLogs(l.Lake))
		require.Equal(t, name == "flipped", len(laketest.OnDisk(t, l.Directory().Quarantine(), filepath.Base(path))) == 1)
	}
}

func TestReindex(t *testing.T) {
	l, path := twoDays(t)
	index := sidecar.KeyFor(path)
	for _, spoil := range []func(){func() { laketest.FlipByte(t, index) }, func() { require.NoError(t, os.Remove(index)) }} {
		spoil()
		for _, dryRun := range []bool{true, false} {
			require.Equal(t, []string{"sidecar " + filepath.Base(index)}, problems(t, l.Lake.Lake))
			done, err := repair.Reindex(t.Context(), l.Lake.Lake, dryRun)
			require.NoError(t, err)
			require.Len(t, done.Files, 1)
		}
		require.Empty(t, problems(t, l.Lake.Lake))
	}
}

func TestCatalogThatDisagreesWithAFileIsFound(t *testing.T) {
	for _, statement := range []string{
		"UPDATE ducklake_data_file SET record_count = 29", "UPDATE tarn_file SET max_time = max_time - 1", "UPDATE ducklake_data_file SET end_snapshot = NULL",
	} {
		l, _ := twoDays(t)
		_, err := laketest.Unguarded(t, l.Directory().Catalog()).Exec(statement)
		require.NoError(t, err)
		require.Contains(t, problems(t, l.Lake.Lake), "catalog ducklake.sqlite", statement)
	}
}

// unreachable is a lake whose catalog stops answering once a snapshot is pinned.
type unreachable struct{ *lake.Lake }

func (unreachable) Layout(context.Context, catalog.File) (datafile.Layout, error) {
	return datafile.Layout{}, errs.TryAgain.Errorf("the catalog is unavailable")
}

func TestAnOutageIsNotReportedAsDamage(t *testing.T) {
	t.Parallel()
	l := laketest.New(t)
	l.Add(named("a", 30, 0))
	found, err := repair.Verify(t.Context(), unreachable{l.Lake})
	require.Equal(t, errs.TryAgain, errs.KindOf(err))
	require.Empty(t, found.Problems)
}
