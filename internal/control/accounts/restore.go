package accounts

import (
	"context"

	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/store"
)

// Restored is the access that a copy of the database gave, some of which may have been taken away since it was made.
type Restored struct {
	LoginsEnded int64   `json:"logins_ended"`
	Tokens      []Token `json:"tokens" doc:"They work again, even if they were revoked after the backup"`
}

// EndLogins is for a database that has come back from a backup. It also ends any link that creates an administrator.
// Tokens stay, or every sender would be refused.
func EndLogins(ctx context.Context, db *store.Store) (restored Restored, err error) {
	err = db.Change(ctx, func(tx store.Tx) (err error) {
		restored.LoginsEnded, err = tx.Do(ctx, "DELETE FROM login")
		if err != nil {
			return err
		}
		if _, err := tx.Do(ctx, "DELETE FROM setup_link"); err != nil {
			return err
		}
		restored.Tokens, err = store.Collect(ctx, tx, (*Token).targets, selectTokens+" WHERE expires IS NULL OR expires > $1 ORDER BY id", store.At(now()))
		if err != nil {
			return err
		}
		return tx.Audit(ctx, access.AllTenants, "lake.restore", "")
	})
	return restored, err
}
