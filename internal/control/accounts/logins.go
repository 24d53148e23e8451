package accounts

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/printable"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/accounts/password"
	"github.com/tarnhq/tarn/internal/control/store"
)

// Credentials are what a person types.
type Credentials struct {
	Name     string `json:"name" minLength:"1" maxLength:"128"`
	Password string `json:"password" maxLength:"1024"`
}

// Client is where a login comes from.
type Client struct {
	Address   string `json:"address"`
	UserAgent string `json:"user_agent"`
}

// Cookie is the secret of a new login.
type Cookie struct {
	Secret  string
	Expires time.Time
}

// Login is one browser in which a user is logged in.
type Login struct {
	ID string `json:"id"`
	Client
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
	Current bool      `json:"current"`
}

var errWrongPassword = errs.Unauthenticated.Errorf("the name or the password is wrong")

// checkPassword counts an attempt against the throttle, which takes it back if the password is right.
func (s *Service) checkPassword(ctx context.Context, given Credentials, client Client) (User, error) {
	succeeded, err := s.throttle.Try(time.Now(), normalName(given.Name), client.Address)
	if err != nil {
		return User{}, err
	}
	user, err := userNamed(ctx, s.store, given.Name)
	// An unknown name goes on with an empty hash, so that it takes as long, and fails in the same way, as a wrong password.
	if err != nil && errs.KindOf(err) != errs.NotFound {
		return User{}, err
	}
	matches, err := password.Matches(ctx, given.Password, user.passwordHash)
	if err != nil {
		return User{}, err
	}
	if !matches {
		return User{}, errWrongPassword
	}
	succeeded()
	return user, nil
}

// LogIn checks a password, and begins a login.
func (s *Service) LogIn(ctx context.Context, given Credentials, client Client) (Cookie, error) {
	checked, err := s.checkPassword(ctx, given, client)
	if err != nil {
		return Cookie{}, err
	}
	return s.beginLogin(ctx, client, func(tx store.Tx) (User, error) {
		// A hash is too slow for a transaction, so the user may have been removed, or given a new password, since the check.
		user, err := userNamed(ctx, tx, given.Name)
		if err != nil && errs.KindOf(err) != errs.NotFound {
			return User{}, err
		}
		if user.passwordHash != checked.passwordHash {
			return User{}, errWrongPassword
		}
		return user, nil
	})
}

// LogInBySSO takes an identity provider's word for who someone is, and replaces their roles with those given.
// Someone who has none is refused, but that change is still stored, so the logins that they have lose their roles too.
func (s *Service) LogInBySSO(ctx context.Context, subject, name string, roles access.Grants, client Client) (Cookie, error) {
	ctx = access.With(ctx, access.Caller{Name: normalName(name)})
	errNoRole := errs.Forbidden.Errorf("%s has no role in Tarn; an administrator maps the identity provider's claims to roles", name)
	var user User
	err := s.store.Change(ctx, func(tx store.Tx) error {
		// A match by name would let a provider's user take over a local one.
		users, err := readUsers(ctx, tx, "subject = $1", subject)
		if err != nil {
			return err
		}
		switch {
		case len(users) > 0:
			user = users[0]
		case len(roles) == 0:
			return errNoRole
		default:
			user, err = insertUser(ctx, tx, normalName(name), "", &subject)
			if err != nil {
				return err
			}
		}
		changes := access.Grants{}
		for tenant := range user.Roles {
			changes[tenant] = ""
		}
		maps.Copy(changes, roles)
		return s.setRoles(ctx, tx, user, changes)
	})
	if err != nil {
		return Cookie{}, err
	}
	if len(roles) == 0 {
		return Cookie{}, errNoRole
	}
	return s.beginLogin(ctx, client, func(store.Tx) (User, error) { return user, nil })
}

// beginLogin stores a login for the user whom findUser gives, in the same transaction.
func (s *Service) beginLogin(ctx context.Context, client Client, findUser func(store.Tx) (User, error)) (Cookie, error) {
	cookie := Cookie{Secret: newSecret(), Expires: now().Add(s.options.LoginLifetime)}
	err := s.store.Change(ctx, func(tx store.Tx) error {
		user, err := findUser(tx)
		if err != nil {
			return err
		}
		_, err = tx.Do(ctx, "INSERT INTO login VALUES ($1, $2, $3, $4, $5, $6, $7)",
			store.NewID(), hashOf(cookie.Secret), user.id, client.Address, printable.Excerpt(client.UserAgent, 200), store.At(now()), store.At(cookie.Expires))
		if err != nil {
			return err
		}
		if _, err := tx.Do(ctx, "UPDATE account SET last_login = $1 WHERE id = $2", store.At(now()), user.id); err != nil {
			return err
		}
		asUser := access.With(ctx, access.Caller{Name: user.Name})
		return tx.Audit(asUser, access.AllTenants, "user.log_in", "from "+client.Address)
	})
	if err != nil {
		return Cookie{}, err
	}
	return cookie, nil
}

var errLoginEnded = errs.Unauthenticated.Errorf("the login has ended; log in again")

// ByCookie returns the caller of a login's secret, with the roles that they have now, and no tenant chosen yet.
func (s *Service) ByCookie(ctx context.Context, secret string) (access.Caller, error) {
	caller, found, err := store.First(ctx, s.store, func(c *access.Caller) []any { return []any{&c.LoginID, &c.ID} },
		"SELECT id, account_id FROM login WHERE secret_hash = $1 AND expires > $2", hashOf(secret), store.At(time.Now()))
	if err != nil {
		return access.Caller{}, err
	}
	if !found {
		return access.Caller{}, errLoginEnded
	}
	users, err := readUsers(ctx, s.store, "id = $1", caller.ID)
	if err != nil {
		return access.Caller{}, err
	}
	if len(users) == 0 {
		return access.Caller{}, errLoginEnded
	}
	caller.Name = users[0].Name
	caller.Grants = users[0].Roles
	caller.HasPassword = !users[0].SSO
	return caller, nil
}

// Logins lists the caller's own logins, newest first.
func (s *Service) Logins(ctx context.Context) ([]Login, error) {
	caller := access.From(ctx)
	return store.Collect(ctx, s.store, func(l *Login) []any {
		return []any{&l.ID, &l.Address, &l.UserAgent, store.Micros{Time: &l.Created}, store.Micros{Time: &l.Expires}, &l.Current}
	}, "SELECT id, address, user_agent, created, expires, id = $1 FROM login WHERE account_id = $2 AND expires > $3 ORDER BY id DESC", caller.LoginID, caller.ID, store.At(time.Now()))
}

// EndLogin ends one of the caller's own logins.
func (s *Service) EndLogin(ctx context.Context, id string) error {
	return s.store.Change(ctx, func(tx store.Tx) error {
		ended, err := tx.Do(ctx, "DELETE FROM login WHERE id = $1 AND account_id = $2", id, access.From(ctx).ID)
		if err != nil {
			return err
		}
		if ended == 0 {
			return errs.NotFound.Errorf("you have no such login")
		}
		return nil
	})
}

// ChangeOwnPassword asks for the current password, and ends the caller's other logins.
func (s *Service) ChangeOwnPassword(ctx context.Context, current, next string, client Client) error {
	caller := access.From(ctx)
	if caller.LoginID == "" || next == "" {
		return errs.BadInput.Errorf("this needs a user's login, and a new password")
	}
	_, err := s.checkPassword(ctx, Credentials{Name: caller.Name, Password: current}, client)
	if errors.Is(err, errWrongPassword) {
		return errs.Forbidden.Errorf("the current password is wrong")
	}
	if err != nil {
		return err
	}
	_, err = s.ChangeUser(ctx, caller.Name, UserChange{Password: next})
	return err
}
