package duckdb_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/query/duckdb"
)

func TestEveryTypeIsValidJSON(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	out, result := f.query(duckdb.Select{SQL: "FROM test_all_types()"})
	var rows [][]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(out), &rows))
	require.Len(t, rows, 3)
	require.Greater(t, len(result.Columns), 50)
	require.Len(t, rows[0], len(result.Columns))

	for expression, want := range map[string]string{
		"9007199254740993":                        `9007199254740993`,
		"18446744073709551615::UBIGINT":           `18446744073709551615`,
		"-0.5::DECIMAL(3,3)":                      `-0.500`,
		"'nan'::DOUBLE, '-inf'::FLOAT":            `"NaN","-Infinity"`,
		"['inf'::DOUBLE], {'NaN': 'nan'::DOUBLE}": `["Infinity"],{"NaN":"NaN"}`,
		"TIMESTAMPTZ '2026-03-01 01:00:00.5+01'":  `"2026-03-01T00:00:00.5Z"`,
		`'\xff'::BLOB`:                            `"/w=="`,
		`'{"a": [1]}'::JSON, '{"a": [1]}'`:        `{"a": [1]},"{\"a\": [1]}"`,
		"MAP {'k': 1}, NULL, true, chr(0)":        `{"k":1},null,true,"\u0000"`,
		"INTERVAL 90 MINUTE":                      `"01:30:00"`,
	} {
		f.answers("SELECT "+expression, "[["+want+"]]")
	}
}

func TestCSV(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	const sql = `SELECT NULL AS "a,b", '' AS b, 'say "hi"' || chr(10) AS c, '=1+1' AS d, -1 AS e`
	out, _ := f.query(duckdb.Select{SQL: sql, Format: duckdb.CSV})
	require.Equal(t, "\"a,b\",b,c,d,e\n,\"\",\"say \"\"hi\"\"\n\",=1+1,-1\n", out)
	out, _ = f.query(duckdb.Select{SQL: sql, Format: duckdb.SpreadsheetCSV})
	require.Contains(t, out, ",'=1+1,-1\n")
}

func TestRowCapKeepsOrderAndSaysSo(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	const total = 300_000
	for _, maxRows := range []int64{1, total - 1, total} {
		out, result := f.query(duckdb.Select{SQL: "FROM range(300000) ORDER BY 1 DESC", MaxRows: maxRows})
		require.Equal(t, maxRows < total, result.Truncated)
		var rows [][1]int
		require.NoError(t, json.Unmarshal([]byte(out), &rows))
		require.Len(t, rows, int(maxRows))
		for i, row := range rows {
			if row[0] != total-1-i {
				t.Fatalf("row %d is %d", i, row[0])
			}
		}
	}
}
