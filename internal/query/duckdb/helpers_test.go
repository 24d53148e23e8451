package duckdb_test

import (
	"bytes"
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/query/duckdb"
)

type fixture struct {
	t       *testing.T
	db      *duckdb.DB
	options duckdb.Options
}

func newFixture(t *testing.T) fixture { return open(t, duckdb.Options{}) }

// open fills in the limits that the options leave out.
func open(t *testing.T, options duckdb.Options) fixture {
	options.MemoryBytes = cmp.Or(options.MemoryBytes, 512<<20)
	options.SpillBytes = cmp.Or(options.SpillBytes, 1<<30)
	options.Threads = cmp.Or(options.Threads, 2)
	options.SpillDirectory = t.TempDir()
	db, err := duckdb.Open(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return fixture{t: t, db: db, options: options}
}

func (f fixture) run(query duckdb.Select) (string, *duckdb.Result, error) {
	query.MaxRows = cmp.Or(query.MaxRows, 1<<20)
	ctx := f.t.Context()
	conn, err := f.db.Connect(ctx)
	require.NoError(f.t, err)
	defer conn.Close()
	_, err = conn.ExecContext(ctx, "BEGIN")
	require.NoError(f.t, err)
	result, err := f.db.Run(ctx, conn, query)
	if err != nil {
		return "", nil, err
	}
	defer result.Close()
	var out bytes.Buffer
	err = result.WriteRows(ctx, &out)
	return out.String(), result, err
}

func (f fixture) query(query duckdb.Select) (string, *duckdb.Result) {
	f.t.Helper()
	out, result, err := f.run(query)
	require.NoError(f.t, err, query.SQL)
	return out, result
}

func (f fixture) answers(sql, want string) {
	f.t.Helper()
	out, _ := f.query(duckdb.Select{SQL: sql})
	require.Equal(f.t, want, strings.ReplaceAll(out, "\n", ""), sql)
}
