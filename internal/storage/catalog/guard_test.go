package catalog_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func (f *fixture) isShared() bool { return f.node.ID != "" }

func (f *fixture) requireEveryTableGuarded() {
	f.Helper()
	list := "SELECT group_concat(name) FROM sqlite_master WHERE type = 'table'"
	if f.isShared() {
		list = "SELECT string_agg(tablename, ',') FROM pg_tables WHERE schemaname = 'public'"
	}
	var names string
	require.NoError(f, f.other.QueryRow(list).Scan(&names))
	require.Contains(f, names, f.inlinedTable())
	for name := range strings.SplitSeq(names, ",") {
		if slices.Contains([]string{"tarn_writing", "tarn_node", "tarn_lease", "tarn_open_log"}, name) {
			continue
		}
		_, err := f.other.Exec("INSERT INTO " + name + " DEFAULT VALUES")
		require.ErrorContains(f, err, "READ_ONLY", name)
	}
}

func (f *fixture) dropATrigger() {
	if f.isShared() {
		f.exec("ALTER TABLE ducklake_snapshot DISABLE TRIGGER tarn_guard; DROP TRIGGER tarn_guard ON ducklake_view")
	} else {
		f.exec("DROP TRIGGER tarn_guard_ducklake_view_insert")
	}
}

func checkGuard(f *fixture) {
	f.commit(func(c *catalog.Change) error { return c.CreateTenant("later") })
	require.Error(f, f.try(func(*catalog.Change) error { return catalog.ErrNotLive }))
	f.requireEveryTableGuarded()

	f.dropATrigger()
	require.NoError(f, f.Adopt(f.Context(), dataPath))
	f.requireEveryTableGuarded()
	f.dropATrigger()
	f.update(func(tx *catalog.Tx) { tx.ExpireSnapshots(0) })
	f.requireEveryTableGuarded()
}

// erasedChanges are what remains of another program's work once it has expired its snapshots. The file a is merged into b.
var erasedChanges = map[string]struct{ statement, reason string }{
	"a merge":        {"INSERT INTO ducklake_data_file (data_file_id, table_id, begin_snapshot) VALUES (99, 3, 1)", "another program added"},
	"a dropped file": {"UPDATE ducklake_data_file SET end_snapshot = 99 WHERE path = 'b'", "lost data files"},
	"a removed file": {"DELETE FROM ducklake_data_file WHERE path = 'b'", "lost data files"},
	"a small delete": {"CREATE TABLE ducklake_inlined_delete_3 AS SELECT 1 AS file_id", "another program deleted"},
	"a flush":        {"DELETE FROM ducklake_inlined_data_3_1", "inlined rows"},
	"an update":      {"UPDATE ducklake_inlined_data_3_1 SET begin_snapshot = 99", "inlined rows"},
	"a new column":   {"INSERT INTO ducklake_column (column_id, begin_snapshot, table_id) VALUES (99, 99, 3)", "altered"},
	"a drop":         {"DELETE FROM ducklake_table WHERE table_id = 3", "dropped"},
	"only an expiry": {"DELETE FROM ducklake_data_file WHERE path = 'a'", ""},
}

func init() {
	for name, change := range erasedChanges {
		rules["expiry does not hide "+name] = func(f *fixture) {
			input := f.partsAt(f.addFile("a", minutes(0, 1)))
			output := f.newFile("b", input.Files[0].Rows, minutes(0, 1))
			output.MergedAt = 1
			f.commit(func(c *catalog.Change) error { return c.Merge(catalog.Merge{Inputs: input, Output: output}) })
			newest := f.addSlice()
			f.dropATrigger()
			f.exec(change.statement)
			f.update(func(tx *catalog.Tx) { tx.ExpireSnapshots(newest) })
			require.NoError(f, f.Adopt(f.Context(), dataPath))
			require.NoError(f, f.CheckUnchanged(f.Context(), f.table(schema.Spans.Table)))
			err := f.CheckUnchanged(f.Context(), f.logs)
			if change.reason == "" {
				require.NoError(f, err)
			} else {
				require.ErrorContains(f, err, change.reason)
			}
		}
	}
}

// BenchmarkInlinedFlush is the commit of a flush, with the triggers and without.
func BenchmarkInlinedFlush(b *testing.B) {
	for _, rowCount := range []int{10, 200} {
		for _, guarded := range []bool{true, false} {
			b.Run(fmt.Sprintf("rows=%d/guarded=%t", rowCount, guarded), func(b *testing.B) {
				path := filepath.Join(b.TempDir(), "ducklake.sqlite")
				opened, err := catalog.OpenSQLite(b.Context(), path, "")
				require.NoError(b, err)
				defer opened.Close()
				require.NoError(b, opened.Create(b.Context(), dataPath))
				if !guarded {
					laketest.Unguarded(b, path)
				}
				logs, _, err := opened.Table(b.Context(), schema.DefaultTenant, schema.Logs.Table)
				require.NoError(b, err)
				batch := telemetrytest.BatchOf(telemetrytest.NamedLogs("a", rowCount, telemetrytest.Epoch))
				slice := catalog.PrepareSlice(logs, batch.All(), extentOf(minutes(0, 1)))
				for b.Loop() {
					_, err := opened.Commit(b.Context(), uuid.NewString(), func(c *catalog.Change) error {
						c.InsertSlice(slice)
						return nil
					})
					require.NoError(b, err)
				}
			})
		}
	}
}
