package session_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/table/schema"
)

func TestStatementsOtherThanSelectAreRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Add(named("a", 30, 0))
	target := filepath.Join(f.Directory().Parquet(), "out.csv")
	for _, sql := range []string{
		"DELETE FROM logs", "INSERT INTO logs SELECT * FROM logs", "UPDATE logs SET body = ''", "DROP TABLE logs", "CREATE TABLE t (a INT)",
		"CREATE MACRO m() AS 1", "SET threads = 1", "RESET threads", "SET VARIABLE v = 1", "PRAGMA version", "INSTALL httpfs", "LOAD httpfs",
		"ATTACH ':memory:' AS other", "CHECKPOINT", "BEGIN", "CALL pragma_version()", "EXPLAIN ANALYZE SELECT 1", "PREPARE p AS SELECT 1",
		"COPY logs TO '" + target + "'", "EXPORT DATABASE '" + target + "'", "SELECT 1; DELETE FROM logs",
		"WITH gone AS (DELETE FROM logs RETURNING *) FROM gone",
	} {
		f.refuses(sql, "only SELECT")
	}
	require.NoFileExists(t, target)
	f.answers("SELECT count(*) FROM logs", "[[30]]")
}

func TestNoFileIsReadByName(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Add(named("a", 30, 0))
	files, _ := f.Live(schema.Logs.Table)
	outside := filepath.Join(t.TempDir(), "notes.csv")
	require.NoError(t, os.WriteFile(outside, []byte("a\n1\n"), 0o600))
	for _, path := range []string{f.Store().Root() + files[0].Key, outside} {
		for _, source := range []string{"'%s'", `"%s"`, "read_parquet('%s')", "read_text('%s')", "glob('%s')", "main.read_csv('%s')", "query_table('%s')", "query('FROM ''%s''')"} {
			for _, place := range []string{
				"FROM %s", "SELECT (SELECT count(*) FROM %s)", "WITH c AS (FROM %s) FROM c", "FROM logs JOIN %s ON true", "FROM logs UNION ALL FROM %s",
				"FROM logs ORDER BY EXISTS (FROM %s)", "DESCRIBE FROM %s", "FROM range((SELECT count(*) FROM %s))",
			} {
				f.refuses(fmt.Sprintf(place, fmt.Sprintf(source, path)), "no file by name")
			}
		}
	}
}

func TestDuckDBsOwnStateIsOutOfReach(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Add(named("a", 2, 0))
	f.answers("SELECT count(*) FROM logs", "[[2]]") // now DuckDB holds a copy of the inlined rows
	for sql, reason := range map[string]string{
		"FROM tarn_inlined.rows_1":                                      "there is no table",
		"FROM information_schema.tables":                                "there is no table",
		"FROM duckdb_tables":                                            "there is no table",
		"FROM duckdb_settings()":                                        "not allowed",
		"SHOW ALL TABLES":                                               "not allowed",
		"SELECT current_setting('temp_directory')":                      "not allowed",
		"SELECT 'temp_directory'.current_setting()":                     "not allowed",
		"SELECT system.main.repeat('x', 1)":                             "not allowed",
		"WITH duckdb_views AS (FROM duckdb_views) FROM duckdb_views":    "there is no table",
		"FROM (WITH duckdb_views AS (SELECT 1) SELECT 1), duckdb_views": "there is no table",
	} {
		f.refuses(sql, reason)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for sql, reason := range map[string]string{
		"":                             "empty",
		"SELECT 1; SELECT 2":           "2 statements",
		"SELECT 1\nFROM logs WHER x y": "line 2",
		"SELECT servce FROM logs":      "service",
		"FROM traces":                  "spans, logs, metrics",
		"SELECT $1":                    "parameter",
		"SELECT 1\x00":                 "NUL",
		"FROM logs AT (VERSION => 1)":  "snapshot",
		"FROM logs WHERE time > 'soon'::TIMESTAMPTZ OR error('boom') UNION ALL BY NAME SELECT 'soon'::INT": "soon",
	} {
		f.refuses(sql, reason)
	}
}

func TestOrdinarySQLRuns(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Add(named("a", 2, 0))
	for sql, want := range map[string]string{
		"-- why\nselect count(*) from LOGS; -- end":                                          "[[2]]",
		"WITH logs AS (SELECT count(*) FROM logs) FROM logs":                                 "[[2]]",
		"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2) FROM n": "[[1],[2]]",
		"SELECT DISTINCT key FROM logs, json_each(resource)":                                 `[["service.name"]]`,
		"PIVOT (SELECT service FROM logs) ON service IN ('a', 'b')":                          "[[2,0]]",
		"SELECT body FROM logs QUALIFY row_number() OVER (ORDER BY ingest_id DESC) = 1":      `[["a 1"]]`,
		"SELECT column_name FROM (DESCRIBE logs) LIMIT 1":                                    `[["time"]]`,
		"SHOW TABLES":         `[["logs"],["metrics"],["spans"]]`,
		"VALUES (1, 'it''s')": `[[1,"it's"]]`,
	} {
		f.answers(sql, want)
	}
}
