package accounts

import (
	"context"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/store"
)

// setupLifetime is short because the link is printed in the log, which others may read later.
const setupLifetime = 24 * time.Hour

// NeedsSetup reports that there is no administrator of all tenants.
func (s *Service) NeedsSetup(ctx context.Context) (bool, error) {
	done, err := hasAdministrator(ctx, s.store)
	if err != nil {
		return false, err
	}
	return !done, nil
}

// OfferSetup returns a secret that creates the first administrator, through any node. It is empty once there is one.
func (s *Service) OfferSetup(ctx context.Context) (string, error) {
	needed, err := s.NeedsSetup(ctx)
	if err != nil || !needed {
		return "", err
	}
	secret := newSecret()
	return secret, s.store.Change(ctx, func(tx store.Tx) error {
		if _, err := tx.Do(ctx, "DELETE FROM setup_link WHERE expires < $1", store.At(now())); err != nil {
			return err
		}
		_, err := tx.Do(ctx, "INSERT INTO setup_link VALUES ($1, $2)", hashOf(secret), store.At(now().Add(setupLifetime)))
		return err
	})
}

func checkSetupSecret(ctx context.Context, db store.Querier, secret string) error {
	done, err := hasAdministrator(ctx, db)
	if err != nil {
		return err
	}
	if done {
		return errs.Conflict.Errorf("Tarn is set up already; log in")
	}
	_, found, err := store.First(ctx, db, store.Only[int], "SELECT 1 FROM setup_link WHERE secret_hash = $1 AND expires > $2", hashOf(secret), store.At(now()))
	if err != nil {
		return err
	}
	if !found {
		return errs.Forbidden.Errorf("this is not the set-up link that Tarn printed when it started, or it is over a day old; restart Tarn, and look in its log")
	}
	return nil
}

// SetUp creates the first administrator, and logs them in.
func (s *Service) SetUp(ctx context.Context, secret string, given Credentials, client Client) (Cookie, error) {
	// This first check spares the cost of a hash. The one in the transaction decides.
	if err := checkSetupSecret(ctx, s.store, secret); err != nil {
		return Cookie{}, err
	}
	ctx = access.With(ctx, access.Caller{Name: normalName(given.Name)})
	administrator := NewUser{Name: given.Name, Password: given.Password, Roles: access.Grants{access.AllTenants: access.Admin}}
	user, err := s.createUser(ctx, administrator, func(tx store.Tx) error {
		if err := checkSetupSecret(ctx, tx, secret); err != nil {
			return err
		}
		_, err := tx.Do(ctx, "DELETE FROM setup_link")
		return err
	})
	if err != nil {
		return Cookie{}, err
	}
	return s.beginLogin(ctx, client, func(store.Tx) (User, error) { return user, nil })
}
