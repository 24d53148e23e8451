package duckdb_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/query/duckdb"
)

func TestQuotedTextAndNamesComeBack(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	const awkward = `it's "a" \ -- b`
	out, result := f.query(duckdb.Select{SQL: "SELECT " + duckdb.QuoteText(awkward) + " AS " + duckdb.QuoteName(awkward)})
	require.Equal(t, fmt.Sprintf("[[%q]]", awkward), out)
	require.Equal(t, []duckdb.Column{{Name: awkward, Type: "VARCHAR"}}, result.Columns)
}

func TestOnlyTheGivenDirectoriesAreRead(t *testing.T) {
	t.Parallel()
	inside, outside := t.TempDir(), t.TempDir()
	f := open(t, duckdb.Options{Directories: []string{inside + "/"}})
	write := func(path string, value int) {
		content, _ := f.query(duckdb.Select{SQL: fmt.Sprint("SELECT ", value), Format: duckdb.Parquet})
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
	write(filepath.Join(inside, "*.parquet"), 1)
	write(filepath.Join(inside, "other.parquet"), 2)
	write(filepath.Join(outside, "other.parquet"), 3)
	left, err := filepath.Glob(filepath.Join(f.options.SpillDirectory, "result-*"))
	require.NoError(t, err)
	require.Empty(t, left, "a closed result leaves no file")

	f.answers("FROM "+duckdb.ReadParquet([]string{filepath.Join(inside, "*.parquet")}), "[[1]]")
	_, _, err = f.run(duckdb.Select{SQL: "FROM " + duckdb.ReadParquet([]string{filepath.Join(outside, "other.parquet")})})
	require.ErrorContains(t, err, "Permission Error")
	require.ErrorContains(t, f.db.Exec(t.Context(), "SET GLOBAL threads = 1"), "locked")
}

func TestAConnectionsViewsAreItsOwn(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	require.NoError(t, f.db.Exec(t.Context(), "CREATE TEMP VIEW mine AS SELECT 1; FROM mine"))
	require.ErrorContains(t, f.db.Exec(t.Context(), "FROM mine"), "does not exist")
}

func TestFailuresHaveKinds(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	f := open(t, duckdb.Options{MemoryBytes: 32 << 20, SpillBytes: 1 << 20, Threads: 1, Directories: []string{directory + "/"}})
	for _, c := range []struct {
		sql       string
		kind      errs.Kind
		isMistake bool
	}{
		{"SELECT nothing", errs.BadInput, true},
		{"SELECT 'soon'::INTEGER", errs.BadInput, true},
		{"SELECT len(list(md5(range::VARCHAR))) FROM range(20000000)", errs.TooLarge, true},
		{"FROM " + duckdb.ReadParquet([]string{filepath.Join(directory, "missing.parquet")}), errs.Internal, false},
	} {
		_, _, err := f.run(duckdb.Select{SQL: c.sql})
		failure, found := duckdb.FailureOf(err)
		require.True(t, found, c.sql)
		require.Equal(t, c.kind, errs.KindOf(failure.Err()), c.sql)
		require.Equal(t, c.isMistake, failure.IsQueryMistake(), c.sql)
		require.NotContains(t, failure.Message, "LINE ", c.sql)
	}
	_, found := duckdb.FailureOf(errors.New("IO Error: of another program"))
	require.False(t, found)
}

func TestADamagedDatabaseIsCorruption(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "derived.duckdb")
	require.NoError(t, os.WriteFile(path, make([]byte, 1<<16), 0o600))
	_, err := duckdb.Open(t.Context(), duckdb.Options{MemoryBytes: 32 << 20, Threads: 1, SpillDirectory: t.TempDir(), Database: path})
	require.True(t, duckdb.IsCorruption(err), err)

	err = newFixture(t).db.Exec(t.Context(), "SELECT nothing")
	require.Error(t, err)
	require.False(t, duckdb.IsCorruption(err))
}
