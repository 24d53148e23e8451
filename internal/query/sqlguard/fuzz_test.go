package sqlguard

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// FuzzCheck has DuckDB bind, and never run, what the guard lets through. The error must not show that it
// reached for a file, another table, or a table of the schema that the guard did not list.
func FuzzCheck(f *testing.F) {
	db, err := sql.Open("duckdb", "?enable_external_access=false&autoinstall_known_extensions=false&autoload_known_extensions=false&threads=1")
	require.NoError(f, err)
	defer db.Close()
	// Each view is of a table that is gone, so binding it gives an error with a name that no SQL could make up.
	const mark = "reached_7c1f_"
	for _, name := range []string{"spans", "logs", "metrics", "secret"} {
		_, err := db.Exec(fmt.Sprintf("CREATE TABLE %s%s (time TIMESTAMPTZ); CREATE VIEW %[2]s AS FROM %[1]s%[2]s; DROP TABLE %[1]s%[2]s", mark, name))
		require.NoError(f, err)
	}
	bind := func(text string) string {
		_, err := db.Exec("DESCRIBE FROM query('" + strings.ReplaceAll(text, "'", "''") + "')")
		return fmt.Sprint(err)
	}
	require.Contains(f, bind("FROM secret"), mark+"secret")
	require.Contains(f, bind("FROM 'x.csv'"), "Permission Error")
	serialize := func(text string) (tree []byte, err error) {
		err = db.QueryRow("SELECT json_serialize_sql(?::VARCHAR, skip_null := true, skip_empty := true)::VARCHAR", text).Scan(&tree)
		return tree, err
	}
	for _, text := range []string{
		"WITH c AS (FROM logs WHERE time > now()) FROM c JOIN spans USING (trace_id)", "FROM 'x.csv'", "FROM read_csv('x')", "SHOW TABLES",
		"WITH secret AS (SELECT 1) FROM secret, (WITH b AS (FROM secret) FROM b)", "FROM (WITH secret AS (SELECT 1) SELECT 1), secret",
		"WITH RECURSIVE secret(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM secret) FROM secret", `WITH "secret" AS (SELECT 1 a) DESCRIBE FROM main.secret`,
		"WITH RECURSIVE secret(i) USING KEY (i) AS (SELECT 1 UNION FROM recurring.secret) FROM secret", "WITH secret AS (SELECT 1 a) FROM (SUMMARIZE FROM secret)",
		"SELECT (SELECT 1 FROM range(2)), [x FOR x IN [1]] ORDER BY EXISTS (FROM metrics) LIMIT (SELECT 1)", "WITH secret AS (SELECT 1 a) PIVOT secret ON a IN (1, 2)",
	} {
		_, err := serialize(text)
		require.NoError(f, err, "the seed would be skipped")
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.ContainsRune(text, 0) || strings.Contains(text, mark) || len(text) > 2000 {
			return
		}
		tree, err := serialize(text)
		if err != nil {
			return
		}
		query, err := Check(text, tree)
		if err != nil {
			require.Equal(t, errs.BadInput, errs.KindOf(err))
			return
		}
		failure := bind(text)
		require.False(t, strings.HasPrefix(failure, "Permission Error") || strings.Contains(failure, mark+"secret"), failure)
		for _, table := range schema.Tables() {
			if strings.Contains(failure, mark+table.Name) {
				require.True(t, slices.ContainsFunc(query.Reads, func(read Read) bool { return read.Table == table }), failure)
			}
		}
	})
}
