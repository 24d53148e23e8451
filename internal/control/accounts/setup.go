package accounts

import (
	"cmp"
	"context"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/store"
)

// setupLifetime limits what an old log is worth.
const setupLifetime = 24 * time.Hour

// NeedsSetup reports that there is no administrator.
func (s *Service) NeedsSetup(ctx context.Context) (bool, error) {
	done, err := hasAdministrator(ctx, s.store)
	return !done && err == nil, err
}

// OfferSetup returns a secret that creates the first administrator, through any node. It is empty once there is one.
func (s *Service) OfferSetup(ctx context.Context) (string, error) {
	if needed, err := s.NeedsSetup(ctx); !needed {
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
	if done, err := hasAdministrator(ctx, db); done || err != nil {
		return cmp.Or(err, errs.Conflict.Errorf("Tarn is set up already; log in"))
	}
	if _, found, err := store.First(ctx, db, store.Only[int], "SELECT 1 FROM setup_link WHERE secret_hash = $1 AND expires > $2", hashOf(secret), store.At(now())); !found {
		return cmp.Or(err, errs.Forbidden.Errorf("this is not the set-up link that Tarn printed when it started, or it is over a day old; restart Tarn, and look in its log"))
	}
	return nil
}

// SetUp creates the first administrator, and logs them in.
func (s *Service) SetUp(ctx context.Context, secret string, given Credentials, client Client) (Cookie, error) {
	if err := checkSetupSecret(ctx, s.store, secret); err != nil { // before the cost of a hash
		return Cookie{}, err
	}
	ctx = access.With(ctx, access.Caller{Name: normalName(given.Name)})
	user, err := s.createUser(ctx, NewUser{given.Name, given.Password, access.Grants{access.AllTenants: access.Admin}}, func(tx store.Tx) error {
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
