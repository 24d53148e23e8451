package sqlite_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/db/sqlite"
)

const rowCount = 1000

// closedDatabase has a table of numbers that takes many pages.
func closedDatabase(t *testing.T) (path string) {
	path = filepath.Join(t.TempDir(), "test.sqlite")
	writer, reader, err := sqlite.Open(t.Context(), path, "")
	require.NoError(t, err)
	_, err = writer.Exec(`CREATE TABLE numbers AS WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < $1)
		SELECT n, zeroblob(100) FROM s`, rowCount)
	require.NoError(t, errors.Join(err, reader.Close(), writer.Close()))
	return path
}

func countRows(t *testing.T, path string) (count int, err error) {
	db, err := sqlite.OpenReader(path)
	require.NoError(t, err)
	defer db.Close()
	rows, err := db.Query("SELECT n FROM numbers")
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	for rows.Next() {
		count++
	}
	return count, rows.Err()
}

func TestCopyHasEveryRow(t *testing.T) {
	db, err := sqlite.OpenReader(closedDatabase(t))
	require.NoError(t, err)
	defer db.Close()
	copied := filepath.Join(t.TempDir(), "copy.sqlite")
	require.NoError(t, sqlite.Copy(t.Context(), db, copied))
	count, err := countRows(t, copied)
	require.NoError(t, err)
	require.Equal(t, rowCount, count)

	_, err = db.Exec("DELETE FROM numbers")
	require.ErrorContains(t, err, "readonly")
	require.Equal(t, errs.Internal, errs.KindOf(err))
}

func TestCorruptionIsDamaged(t *testing.T) {
	const pageSize = 4096
	path := closedDatabase(t)
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	garbage := bytes.Repeat([]byte{0xff}, pageSize)

	copy(content[len(content)-pageSize:], garbage)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	count, err := countRows(t, path)
	require.Positive(t, count, "the damage is met in the middle of the rows")
	require.Equal(t, errs.Damaged, errs.KindOf(err), "%v", err)

	copy(content, garbage)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	_, _, err = sqlite.Open(t.Context(), path, "")
	require.Equal(t, errs.Damaged, errs.KindOf(err), "%v", err)
}
