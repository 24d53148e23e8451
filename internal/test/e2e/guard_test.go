package e2e

import (
	"archive/zip"
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/query/duckdb"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/providertest"
	"github.com/tarnhq/tarn/internal/testkit/servicetest"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// The embedded DuckDB has no ducklake extension, so these tests issue the statements that it would.

// duckLakeWrites are a transaction each. Those that begin with DDL must leave no trace of it.
var duckLakeWrites = []string{
	"DELETE FROM ducklake_inlined_data_3_1 WHERE begin_snapshot <= 1000",
	"UPDATE ducklake_inlined_data_3_1 SET end_snapshot = 1000 WHERE end_snapshot IS NULL",
	"DELETE FROM ducklake_data_file",
	"INSERT INTO ducklake_files_scheduled_for_deletion VALUES (1, 'main/logs/a.parquet', true, '2026-01-01 00:00:00+00')",
	"DELETE FROM ducklake_snapshot",
	"UPDATE ducklake_table SET end_snapshot = 1000 WHERE end_snapshot IS NULL",
	"CREATE TABLE ducklake_inlined_delete_3 (file_id BIGINT, row_id BIGINT, begin_snapshot BIGINT); INSERT INTO ducklake_snapshot (snapshot_id) VALUES (1000)",
	"ALTER TABLE ducklake_data_file ADD COLUMN row_group_count BIGINT; UPDATE ducklake_metadata SET value = '1.1' WHERE key = 'version'",
	"DELETE FROM tarn_file",
}

func requireGuarded(t *testing.T, catalog *sql.DB, writes ...string) {
	t.Helper()
	for _, statement := range writes {
		tx := must(catalog.Begin())
		_, err := tx.Exec(statement)
		require.NoError(t, tx.Rollback())
		require.ErrorContains(t, err, "attach it with READ_ONLY", statement)
	}
}

// requireGuardedAt requires that an SQLite catalog refuses writes, and names a place for its files.
func requireGuardedAt(t *testing.T, path, dataPath string) {
	t.Helper()
	catalog := must(sql.Open("sqlite", path+"?_pragma=busy_timeout(60000)&_txlock=immediate"))
	defer catalog.Close()
	requireGuarded(t, catalog, "DELETE FROM ducklake_snapshot", "INSERT INTO ducklake_inlined_data_3_1 (row_id) VALUES (1)")
	var named string
	require.NoError(t, catalog.QueryRow("SELECT value FROM ducklake_metadata WHERE key = 'data_path'").Scan(&named))
	require.Equal(t, dataPath, named)
}

func directoryOf(s *tarntest.Server) lake.Directory { return lake.Directory(s.DataDir) }

// guardedLake is running, and has merged files, fresh ones and inlined rows in each table, over two days.
func guardedLake(t *testing.T) (s *tarntest.Server, sent map[*schema.Table][]otlpdata.Request) {
	s = tarntest.Start(t, "--set", "extensions.maintenance.merge_interval=1h", "--set", "exporters.ducklake.inline_rows=20")
	sent = map[*schema.Table][]otlpdata.Request{}
	for i, size := range []int{200, 10, 201, 11} {
		for _, signal := range telemetrytest.Signals {
			g := telemetrytest.NewGenerator(uint64(size))
			g.Start, g.Spread = time.Now().UTC().Truncate(24*time.Hour).Add(-25*time.Hour), 2*time.Hour
			request := g.Request(signal, size)
			s.Send(request)
			sent[telemetrytest.TableOf(signal)] = append(sent[telemetrytest.TableOf(signal)], request)
		}
		s.Maintain("flush")
		if i == 1 {
			s.Maintain("cycle")
		}
	}
	return s, sent
}

func requireHolds(t *testing.T, s *tarntest.Server, sent map[*schema.Table][]otlpdata.Request) {
	t.Helper()
	for table, requests := range sent {
		telemetrytest.RequireEqual(t, telemetrytest.RecordsOf(t, requests...), s.Records(table), table.Name)
	}
}

// asDuckDBWrites is a table's rows in one SNAPPY file with field ids. A flush or a merge adds each row's snapshot, and an INSERT does not.
func asDuckDBWrites(t *testing.T, s *tarntest.Server, table *schema.Table, columns string, withSnapshot bool) []byte {
	scratch := t.TempDir()
	result := s.Post("/api/v1/sql", map[string]string{"sql": "FROM " + table.Name, "format": "parquet"})
	require.NoError(t, os.WriteFile(scratch+"/in.parquet", result, 0o600))
	var ids []string
	for _, c := range table.Columns {
		id := fmt.Sprint(c.FieldID)
		if c.Is(schema.List) {
			id = fmt.Sprintf("{__duckdb_field_id: %d, element: %d}", c.FieldID, c.ElementID())
		}
		ids = append(ids, duckdb.QuoteName(c.Name)+": "+id)
	}
	if withSnapshot {
		columns += ", 1::BIGINT AS _ducklake_internal_snapshot_id"
		ids = append(ids, "_ducklake_internal_snapshot_id: 2147483539")
	}
	db := must(sql.Open("duckdb", "?autoinstall_known_extensions=false&threads=1"))
	defer db.Close()
	// DuckDB 1.5's own dictionaries would turn 0 into -0.
	must(db.Exec(fmt.Sprintf("COPY (SELECT %s FROM '%s/in.parquet') TO '%[2]s/out.parquet' (COMPRESSION snappy, DICTIONARY_SIZE_LIMIT 0, FIELD_IDS {%s})",
		columns, scratch, strings.Join(ids, ", "))))
	return must(os.ReadFile(scratch + "/out.parquet"))
}

// leaveBehind puts a file where DuckDB would, and returns its path within the table.
func leaveBehind(t *testing.T, s *tarntest.Server, table *schema.Table, content []byte) string {
	root := filepath.Join(directoryOf(s).Parquet(), "main", table.Name)
	path := filepath.Join(must(filepath.Glob(root + "/*/*/*"))[0], "ducklake-"+uuid.Must(uuid.NewV7()).String()+".parquet")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return must(filepath.Rel(root, path))
}

// copyOfLake is a stopped server with a copy of another's directory.
func copyOfLake(t *testing.T, of *tarntest.Server) *tarntest.Server {
	s := tarntest.New(t, of.Args...)
	require.NoError(t, os.CopyFS(s.DataDir, os.DirFS(of.DataDir)))
	return s
}

func TestOtherProgramsCannotChangeTheLake(t *testing.T) {
	t.Parallel()
	s, sent := guardedLake(t)
	d := directoryOf(s)
	catalog := must(sql.Open("sqlite", d.Catalog()+"?_pragma=busy_timeout(60000)&_txlock=immediate"))
	requireGuarded(t, catalog, duckLakeWrites...)
	require.NoError(t, catalog.Close())

	// What a refused merge, a refused INSERT and an interrupted one leave behind.
	merged := asDuckDBWrites(t, s, schema.Logs.Table, "*", true)
	inserted := asDuckDBWrites(t, s, schema.Logs.Table, "* REPLACE ('intruder' AS service)", false)
	litter := func() {
		for _, content := range [][]byte{merged, inserted, merged[:len(merged)/2]} {
			leaveBehind(t, s, schema.Logs.Table, content)
		}
	}
	litter()
	s.Run("verify")
	require.NotContains(t, s.Run("files", "--table", "logs"), "ducklake-")
	backup := t.TempDir()
	s.Run("backup", backup)
	require.Len(t, laketest.OnDisk(t, backup, ".parquet"), len(laketest.OnDisk(t, restoredFrom(t, backup).Parquet(), ".parquet")))
	s.Maintain("cycle")
	require.Len(t, laketest.OnDisk(t, d.Quarantine(), ".parquet"), 3)
	requireHolds(t, s, sent)

	copied := must(filepath.Glob(backup + "/catalog-*"))
	require.Len(t, copied, 1)
	requireGuardedAt(t, copied[0], backup+"/parquet/")
	require.Equal(t, []byte{1, 1}, must(os.ReadFile(copied[0]))[18:20], "it needs no journal, so it can be read on a read-only disk")
	laketest.CheckCatalog(t, copied[0])
	s.Run("restore", "--dry-run", backup)

	s.Kill()
	requireGuardedAt(t, d.Catalog(), d.Parquet()+"/")
	litter()
	output := s.Run("repair", "rebuild-catalog")
	require.Contains(t, output, "Recovered 0 rows from 3 files that another program wrote")
	require.NotContains(t, output, "Cannot recover")
	requireGuardedAt(t, d.Catalog(), d.Parquet()+"/")
	requireGuardedAt(t, laketest.OnDisk(t, d.Quarantine(), ".sqlite")[0], "/nonexistent/tarn/")

	moved := copyOfLake(t, s)
	require.NoError(t, laketest.Unguarded(t, directoryOf(moved).Catalog()).Close())
	moved.Start()
	requireGuardedAt(t, directoryOf(moved).Catalog(), directoryOf(moved).Parquet()+"/")
	requireHolds(t, moved, sent)
}

// restoredFrom requires that a restored catalog is guarded, and names its own directory.
func restoredFrom(t *testing.T, backup string) lake.Directory {
	s := tarntest.New(t)
	s.Run("restore", backup)
	d := directoryOf(s)
	requireGuardedAt(t, d.Catalog(), d.Parquet()+"/")
	return d
}

// checkpoint does to an unguarded lake what DuckDB's CHECKPOINT does, and then expires the snapshots that tell of it.
func checkpoint(t *testing.T, s *tarntest.Server, merged map[*schema.Table][]byte, rowCount int) {
	catalog := laketest.Unguarded(t, directoryOf(s).Catalog())
	defer catalog.Close()
	for table, content := range merged {
		var id int
		var inlined string
		require.NoError(t, catalog.QueryRow("SELECT table_id, inlined_table FROM tarn_table WHERE table_name = ?", table.Name).Scan(&id, &inlined))
		must(catalog.Exec(fmt.Sprintf(`DELETE FROM %[1]s;
			INSERT INTO ducklake_files_scheduled_for_deletion SELECT data_file_id, 'main/%[2]s/' || path, true, '2026-01-01 00:00:00+00' FROM ducklake_data_file WHERE table_id = %[3]d;
			DELETE FROM ducklake_data_file WHERE table_id = %[3]d;
			INSERT INTO ducklake_data_file (data_file_id, table_id, begin_snapshot, path, path_is_relative, record_count) VALUES (1000 + %[3]d, %[3]d, 1, '%[4]s', true, %[5]d)`,
			inlined, table.Name, id, leaveBehind(t, s, table, content), rowCount)))
	}
}

func deleteFiles(t *testing.T, root string, doomed func(name string) bool) {
	for _, path := range laketest.OnDisk(t, root, "") {
		if doomed(filepath.Base(path)) {
			require.NoError(t, os.Remove(path))
		}
	}
}

func TestRebuildKeepsTheRowsOfALakeThatDuckDBCheckpointed(t *testing.T) {
	t.Parallel()
	original, sent := guardedLake(t)
	merged := map[*schema.Table][]byte{}
	for table := range sent {
		merged[table] = asDuckDBWrites(t, original, table, "*", true)
	}
	require.Equal(t, "[[422,422,422]]", original.SQL(countAll))
	original.Stop()
	checkpoint(t, original, merged, 422)
	isOwn := func(name string) bool { return !strings.HasPrefix(name, "ducklake-") }
	requireRebuilt := func(t *testing.T, s *tarntest.Server, fromForeign string) {
		require.Contains(t, s.Run("repair", "rebuild-catalog"), "Recovered "+fromForeign+" from 3 files that another program wrote")
		require.Len(t, laketest.OnDisk(t, directoryOf(s).Quarantine(), ".parquet"), 3)
		s.Start()
		s.Maintain("cycle")
		requireHolds(t, s, sent)
		s.Run("verify")
	}

	t.Run("Tarn's files are still there", func(t *testing.T) {
		t.Parallel()
		s := copyOfLake(t, original)
		before := laketest.OnDisk(t, directoryOf(s).Parquet(), ".parquet")
		s.Start()
		require.Contains(t, s.Fail("sql", "FROM logs"), "has data files that another program added")
		require.Contains(t, s.Fail("maintain", "cycle"), "another program")
		s.Stop()
		require.Equal(t, before, laketest.OnDisk(t, directoryOf(s).Parquet(), ".parquet"))
		requireRebuilt(t, s, "33 rows")
	})
	t.Run("they are gone", func(t *testing.T) {
		t.Parallel()
		s := copyOfLake(t, original)
		deleteFiles(t, directoryOf(s).Parquet(), isOwn)
		requireRebuilt(t, s, "1,266 rows")
	})
	t.Run("so is the catalog", func(t *testing.T) {
		t.Parallel()
		s := copyOfLake(t, original)
		deleteFiles(t, directoryOf(s).Parquet(), isOwn)
		deleteFiles(t, s.DataDir, func(name string) bool { return strings.HasPrefix(name, "ducklake.sqlite") })
		requireRebuilt(t, s, "1,266 rows")
	})
	t.Run("rows are lost", func(t *testing.T) {
		t.Parallel()
		s := copyOfLake(t, original)
		deleteFiles(t, filepath.Join(directoryOf(s).Parquet(), "main", "logs"), func(name string) bool { return !isOwn(name) })
		stored := func() (all []string) {
			for _, path := range laketest.OnDisk(t, filepath.Join(s.DataDir, "telemetry"), "") {
				all = append(all, path, string(must(os.ReadFile(path))))
			}
			return all
		}
		before := stored()
		require.Contains(t, s.Run("repair", "rebuild-catalog", "--dry-run"), "Would lose 11 of the 422 rows of main.logs")
		require.Regexp(t, `(?s)nothing was changed.*11 of the 422 rows of main.logs.*--accept-loss`, s.Fail("repair", "rebuild-catalog"))
		require.True(t, slices.Equal(before, stored()), "the lake has changed")
		require.Contains(t, s.Run("repair", "rebuild-catalog", "--accept-loss"), "Lost 11 of the 422 rows of main.logs")
		s.Start()
		require.Equal(t, "[[422,411,422]]", s.SQL(countAll))
	})
}

func TestALakeOfFormat1GainsItsGuardAtStart(t *testing.T) {
	t.Parallel()
	eachRelease(t, "directory.zip", func(t *testing.T, _, stored fs.FS) {
		s := storedOnDisk(t, providertest.Start(t, "anthropic"))
		require.NoError(t, os.CopyFS(s.DataDir, must(fs.Sub(stored, "data"))))
		format := func() string { return string(must(os.ReadFile(filepath.Join(s.DataDir, "format")))) }
		before := format()
		s.Run("verify")
		require.NotContains(t, s.Run("repair", "rebuild-catalog", "--dry-run"), "Would lose")
		require.Equal(t, before, format(), "looking upgrades nothing")
		s.Start()
		require.Equal(t, "2\n", format())
		requireGuardedAt(t, directoryOf(s).Catalog(), directoryOf(s).Parquet()+"/")
	})
}

func TestASharedCatalogIsUpgradedAndGuardedOnServices(t *testing.T) {
	t.Parallel()
	stored := must(zip.OpenReader(inProject("testdata/format-1/postgres.zip")))
	defer stored.Close()
	c := storedCluster(t)
	must(servicetest.Connect(t, c.database).Exec(string(must(fs.ReadFile(stored, "dump.sql")))))
	catalog := servicetest.Connect(t, c.database)
	const format = "SELECT value FROM tarn_metadata WHERE key = 'format'"
	s := c.storedNode(providertest.Start(t, "anthropic"))

	must(catalog.Exec("INSERT INTO tarn_node VALUES ('old', 'an old writer', 9, now() + interval '1h', 0, 0, 0, 0)"))
	require.Contains(t, s.Fail(s.Args...), "an old writer, of an earlier release, is using it")
	require.Equal(t, "1", c.ask(format))
	must(catalog.Exec("UPDATE tarn_node SET expires = now()"))
	s.Start()
	require.Equal(t, "2", c.ask(format))
	requireGuarded(t, catalog, append(duckLakeWrites, "TRUNCATE ducklake_data_file")...)
	s.Stop()

	// The bucket is empty, so every file is lost.
	rebuild := append([]string{"repair", "rebuild-catalog"}, c.configs("--config")...)
	require.Contains(t, s.Fail(rebuild...), "--accept-loss")
	s.Run(append(rebuild, "--accept-loss")...)
	old := c.ask("SELECT nspname FROM pg_namespace WHERE nspname LIKE 'tarn_old%'")
	requireGuarded(t, catalog, append(duckLakeWrites, "DELETE FROM "+old+".ducklake_snapshot")...)
	require.Equal(t, "/nonexistent/tarn/", c.ask("SELECT value FROM "+old+".ducklake_metadata WHERE key = 'data_path'"))
}
