package store_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/control/store"
)

func TestANewerDatabaseIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "control", "control.sqlite")
	db, err := store.Open(t.Context(), path)
	require.NoError(t, err)
	require.NoError(t, db.Change(t.Context(), func(tx store.Tx) error {
		_, err := tx.Do(t.Context(), "INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, true)")
		return err
	}))
	require.NoError(t, db.Close())
	_, err = store.Open(t.Context(), path)
	require.ErrorContains(t, err, "upgrade Tarn")
}
