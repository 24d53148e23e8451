package laketest

import (
	"database/sql"
	"testing"

	"github.com/stretchr/testify/require"
)

// Unguarded connects to an SQLite catalog as another program, and drops its triggers, so that a test can change it
// as that program could change one of format 1. Tarn puts them back when it starts, and when it expires snapshots.
func Unguarded(t testing.TB, path string) *sql.DB {
	t.Helper()
	db, err := sql.Open("sqlite", path+"?_pragma=busy_timeout(10000)")
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	var drops string
	require.NoError(t, db.QueryRow(`SELECT coalesce(group_concat('DROP TRIGGER ' || name, ';'), 'SELECT 1') FROM sqlite_master WHERE type = 'trigger'`).Scan(&drops))
	_, err = db.Exec("BEGIN IMMEDIATE;" + drops + ";COMMIT")
	require.NoError(t, err)
	return db
}
