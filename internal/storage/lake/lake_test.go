package lake_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

var stored = map[string]int{"file": 30, "inlined": 2}

// closedLake has a file and an inlined slice of logs.
func closedLake(t *testing.T) lake.Directory {
	l := laketest.New(t)
	for name, count := range stored {
		l.Add(telemetrytest.NamedLogs(name, count, telemetrytest.Epoch))
	}
	require.NoError(t, l.Close())
	return l.Directory()
}

func openCatalog(t *testing.T, directory lake.Directory) *sql.DB {
	return laketest.Unguarded(t, directory.Catalog())
}

func TestSecondOpenIsRefusedUntilTheFirstCloses(t *testing.T) {
	first := laketest.New(t)
	_, err := lake.Open(t.Context(), lake.Options{Directory: string(first.Directory())})
	require.ErrorIs(t, err, lake.ErrLocked)
	require.ErrorContains(t, err, fmt.Sprintf("pid %d", os.Getpid()))
	require.NoError(t, first.Close())
	laketest.Open(t, laketest.In(string(first.Directory())))
}

func TestCopiedDirectoryStandsAlone(t *testing.T) {
	original, copied := closedLake(t), filepath.Join(t.TempDir(), "it's a copy?#%")
	require.NoError(t, os.CopyFS(copied, os.DirFS(string(original))))
	require.NoError(t, os.RemoveAll(string(original)))

	l := laketest.Open(t, laketest.In(copied))
	require.Equal(t, stored, laketest.CountByService(l.Read(schema.Logs.Table)))
	require.NoError(t, l.Close())
	moved := filepath.Join(t.TempDir(), "moved")
	require.NoError(t, os.Rename(copied, moved))
	l = laketest.Open(t, laketest.In(moved))
	var dataPath string
	require.NoError(t, openCatalog(t, l.Directory()).QueryRow("SELECT value FROM ducklake_metadata WHERE key = 'data_path'").Scan(&dataPath))
	require.Equal(t, l.Directory().Parquet()+"/", dataPath)
}

func TestUnusableDirectoryIsRefusedWithTheReason(t *testing.T) {
	check := func(reason string, spoil func(lake.Directory) error) {
		t.Helper()
		directory := closedLake(t)
		require.NoError(t, spoil(directory))
		for range 2 { // a refused start must not make the next one succeed
			_, err := lake.Open(t.Context(), lake.Options{Directory: string(directory)})
			require.ErrorContains(t, err, reason)
		}
	}
	format := func(text string) func(lake.Directory) error {
		return func(d lake.Directory) error {
			return os.WriteFile(filepath.Join(string(d), "format"), []byte(text), 0o600)
		}
	}
	statement := func(text string) func(lake.Directory) error {
		return func(d lake.Directory) error { _, err := openCatalog(t, d).Exec(text); return err }
	}
	check("has format 99", format("99\n"))
	check("should hold a format version", format("one"))
	check("the lake holds data", func(d lake.Directory) error { return os.Remove(d.Catalog()) })
	overwrite := func(d lake.Directory) error { return os.WriteFile(d.Catalog(), make([]byte, 5000), 0o600) }
	check("ducklake.sqlite", overwrite)
	check(lake.CatalogRemedy, overwrite)
	check("DuckLake 1.1", statement("UPDATE ducklake_metadata SET value = '1.1' WHERE key = 'version'"))
	check("Tarn did not create", statement("DROP TABLE tarn_metadata"))
}

func TestChangesByAnotherProgramAreRefused(t *testing.T) {
	for reason, statement := range map[string]string{
		"delete files":               "INSERT INTO ducklake_delete_file (delete_file_id, table_id) VALUES (99, ?1)",
		"changed by another":         "INSERT INTO ducklake_snapshot_changes (snapshot_id, changes_made) VALUES (99, 'inlined_delete:' || ?1)",
		"that another program added": "INSERT INTO ducklake_data_file (data_file_id, table_id, begin_snapshot) VALUES (99, ?1, 1)",
		"lost inlined rows":          "DELETE FROM ducklake_inlined_data_3_1 WHERE ?1 AND body = 'inlined 1'",
	} {
		l := laketest.Open(t, laketest.In(string(closedLake(t))))
		_, err := openCatalog(t, l.Directory()).Exec(statement, l.Table(schema.Logs.Table).ID)
		require.NoError(t, err)
		_, err = l.ReadAt(schema.DefaultTenant, schema.Logs.Table, lake.Newest)
		require.ErrorAs(t, err, new(*catalog.ForeignChangeError))
		require.ErrorContains(t, err, reason)
		require.Zero(t, l.Read(schema.Spans.Table).Len, "other tables still answer")
	}
}

func TestCommitWhoseReplyWasLostIsNotRepeated(t *testing.T) {
	l := laketest.New(t)
	requests := datafile.Range{Writer: "w", First: 1, Last: 2}
	slice := catalog.PrepareSlice(l.Table(schema.Logs.Table), telemetrytest.BatchOf(telemetrytest.NamedLogs("a", 2, telemetrytest.Epoch)).All(), datafile.Extent{})
	commit := func(id string) (int64, error) {
		return l.Commit(t.Context(), lake.Flush, id, func(c *catalog.Change) error {
			c.InsertSlice(slice)
			return c.AdvanceWriter(requests, 0)
		})
	}
	first, err := commit("once")
	require.NoError(t, err)
	second, err := commit("once")
	require.NoError(t, err)
	require.Equal(t, first, second)
	_, err = commit("another id")
	require.ErrorContains(t, err, "committed already")
	require.Equal(t, 2, l.Read(schema.Logs.Table).Len)
}

func TestPins(t *testing.T) {
	l := laketest.New(t)
	pinned := func() (ids []int64) {
		require.NoError(t, l.WithPinned(func(pinned []int64) error { ids = pinned; return nil }))
		return ids
	}
	first, err := l.Pin(t.Context(), lake.Newest)
	require.NoError(t, err)
	second, err := l.Pin(t.Context(), first.ID)
	require.NoError(t, err)
	first.Release()
	first.Release()
	require.Equal(t, []int64{first.ID}, pinned())
	second.Release()
	require.Empty(t, pinned())
	_, err = l.Pin(t.Context(), 77)
	require.EqualError(t, err, "snapshot 77 does not exist or has expired; the lake keeps snapshots 0 to 1")
}
