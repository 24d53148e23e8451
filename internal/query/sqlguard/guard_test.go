package sqlguard

import (
	"database/sql"
	"testing"

	_ "github.com/duckdb/duckdb-go/v2"
	"github.com/stretchr/testify/require"
)

// Package session tests what is refused. These guard against what a new DuckDB may bring.

func TestMacrosThatReadStateAreForbidden(t *testing.T) {
	db, err := sql.Open("duckdb", "")
	require.NoError(t, err)
	defer db.Close()
	var names []any
	require.NoError(t, db.QueryRow(`SELECT list(DISTINCT function_name) FROM duckdb_functions() WHERE function_type = 'macro'
		AND regexp_matches(macro_definition, 'duckdb_|pragma_|current_setting|read_|query\(|query_table|getenv|sleep')`).Scan(&names))
	require.NotEmpty(t, names)
	for _, name := range names {
		require.Contains(t, forbiddenFunctions, name)
	}
}
