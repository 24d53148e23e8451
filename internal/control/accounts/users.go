package accounts

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/accounts/password"
	"github.com/tarnhq/tarn/internal/control/store"
)

// User is a person who can log in.
type User struct {
	Name      string        `json:"name"`
	Roles     access.Grants `json:"roles" doc:"By tenant, or * for all"`
	SSO       bool          `json:"sso" doc:"The identity provider decides the roles, and there is no password"`
	Created   time.Time     `json:"created"`
	LastLogin time.Time     `json:"last_login,omitzero" required:"false"`

	id, passwordHash string
}

// NewUser asks for a user with a password.
type NewUser struct {
	Name     string        `json:"name"`
	Password string        `json:"password"`
	Roles    access.Grants `json:"roles" doc:"viewer, editor or admin by tenant, or * for all"`
}

// UserChange leaves alone what it does not name.
type UserChange struct {
	Password string        `json:"password,omitempty" doc:"Setting it ends the user's logins"`
	Roles    access.Grants `json:"roles,omitempty" doc:"An empty role takes that tenant's away"`
	LogOut   bool          `json:"log_out,omitempty"`
}

const maxNameBytes = 128

var namePattern = regexp.MustCompile(`^[\pL\pN][\pL\pN._@+'-]*$`)

func normalName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func checkName(name string) error {
	if len(name) > maxNameBytes || !namePattern.MatchString(name) || name == access.Local().Name || name == "tarn" {
		return errs.BadInput.Errorf("%.200q cannot be a user's name, which is letters, digits and . _ @ + ' -, and neither local nor tarn", name)
	}
	return nil
}

// readUsers returns the users that a condition selects, by name, with their roles.
func readUsers(ctx context.Context, db store.Querier, where string, args ...any) ([]User, error) {
	type row struct {
		User
		tenant string
		role   access.Role
	}
	found, err := store.Collect(ctx, db, func(r *row) []any {
		return []any{&r.id, &r.Name, &r.passwordHash, &r.SSO, store.Micros{Time: &r.Created}, store.Micros{Time: &r.LastLogin}, &r.tenant, &r.role}
	}, `SELECT id, name, password_hash, subject IS NOT NULL, created, last_login, coalesce(tenant, ''), coalesce(role, '')
		FROM account LEFT JOIN account_role ON account_id = id WHERE `+where+" ORDER BY name", args...)
	// The join gives a row for each role, and one with no role for a user who has none.
	users := []User{}
	for _, r := range found {
		if len(users) == 0 || users[len(users)-1].id != r.id {
			r.Roles = access.Grants{}
			users = append(users, r.User)
		}
		if r.role != "" {
			users[len(users)-1].Roles[r.tenant] = r.role
		}
	}
	return users, err
}

func userNamed(ctx context.Context, db store.Querier, name string) (User, error) {
	users, err := readUsers(ctx, db, "name = $1", normalName(name))
	if err != nil {
		return User{}, err
	}
	if len(users) == 0 {
		return User{}, errs.NotFound.Errorf("there is no user %q", name)
	}
	return users[0], nil
}

// Users lists everyone.
func (s *Service) Users(ctx context.Context) ([]User, error) { return readUsers(ctx, s.store, "1 = 1") }

// CreateUser adds a user who has a password.
func (s *Service) CreateUser(ctx context.Context, asked NewUser) (User, error) {
	return s.createUser(ctx, asked, func(store.Tx) error { return nil })
}

// createUser runs precondition in the transaction that adds the user, so that what it checks still holds at the commit.
func (s *Service) createUser(ctx context.Context, asked NewUser, precondition func(store.Tx) error) (user User, err error) {
	hash, err := password.Hash(ctx, asked.Password)
	if err != nil {
		return user, err
	}
	err = s.store.Change(ctx, func(tx store.Tx) error {
		if err := precondition(tx); err != nil {
			return err
		}
		if user, err = insertUser(ctx, tx, normalName(asked.Name), hash, nil); err != nil {
			return err
		}
		return s.setRoles(ctx, tx, user, asked.Roles)
	})
	return user, err
}

func insertUser(ctx context.Context, tx store.Tx, name, passwordHash string, subject *string) (User, error) {
	user := User{id: store.NewID(), Name: name, Roles: access.Grants{}, SSO: subject != nil, Created: now()}
	if err := checkName(name); err != nil {
		return user, err
	}
	added, err := tx.Do(ctx, "INSERT INTO account VALUES ($1, $2, $3, $4, $5, NULL) ON CONFLICT DO NOTHING", user.id, name, passwordHash, subject, store.At(user.Created))
	if err != nil {
		return user, err
	}
	if added == 0 {
		return user, errs.Conflict.Errorf("another user has the name %s", name)
	}
	return user, tx.Audit(ctx, access.AllTenants, "user.create", name)
}

// setRoles changes a user's roles in the tenants that roles names. It changes the map user.Roles along with the database.
func (s *Service) setRoles(ctx context.Context, tx store.Tx, user User, roles access.Grants) error {
	for _, tenant := range slices.Sorted(maps.Keys(roles)) {
		if roles[tenant] == user.Roles[tenant] {
			continue
		}
		if err := s.setRole(ctx, tx, user, tenant, roles[tenant]); err != nil {
			return err
		}
	}
	return nil
}

// setRole replaces a user's role in one tenant. An empty role takes it away.
func (s *Service) setRole(ctx context.Context, tx store.Tx, user User, tenant string, role access.Role) error {
	if _, err := tx.Do(ctx, "DELETE FROM account_role WHERE account_id = $1 AND tenant = $2", user.id, tenant); err != nil {
		return err
	}
	delete(user.Roles, tenant)
	if role != "" {
		if err := cmp.Or(access.CheckRole(role), s.CheckTenant(tenant)); err != nil {
			return err
		}
		if _, err := tx.Do(ctx, "INSERT INTO account_role VALUES ($1, $2, $3)", user.id, tenant, role); err != nil {
			return err
		}
		user.Roles[tenant] = role
	}
	return tx.Audit(ctx, tenant, "user.set_role", fmt.Sprintf("%s (%s)", user.Name, cmp.Or(role, "none")))
}

// ChangeUser returns the user as changed.
func (s *Service) ChangeUser(ctx context.Context, name string, change UserChange) (User, error) {
	var hash string
	if change.Password != "" {
		var err error
		if hash, err = password.Hash(ctx, change.Password); err != nil {
			return User{}, err
		}
	}
	return s.updateUser(ctx, name, func(tx store.Tx, user User) error {
		if user.SSO && (hash != "" || len(change.Roles) > 0) {
			return errs.Conflict.Errorf("%s uses single sign-on, so the identity provider has the password and decides the roles", user.Name)
		}
		action := "user.log_out"
		if hash != "" {
			action = "user.set_password"
			if _, err := tx.Do(ctx, "UPDATE account SET password_hash = $1 WHERE id = $2", hash, user.id); err != nil {
				return err
			}
		}
		if hash != "" || change.LogOut {
			// Those who do this to themselves keep the login that they did it in.
			if _, err := tx.Do(ctx, "DELETE FROM login WHERE account_id = $1 AND id <> $2", user.id, access.From(ctx).LoginID); err != nil {
				return err
			}
			if err := tx.Audit(ctx, access.AllTenants, action, user.Name); err != nil {
				return err
			}
		}
		return s.setRoles(ctx, tx, user, change.Roles)
	})
}

// DeleteUser ends the user's logins too. Tokens are their tenants', and stay.
func (s *Service) DeleteUser(ctx context.Context, name string) error {
	_, err := s.updateUser(ctx, name, func(tx store.Tx, user User) error {
		if _, err := tx.Do(ctx, "DELETE FROM account WHERE id = $1", user.id); err != nil {
			return err
		}
		return tx.Audit(ctx, access.AllTenants, "user.delete", user.Name)
	})
	return err
}

// updateUser runs work on a user in one transaction, and rolls that back if it leaves no administrator of all tenants.
func (s *Service) updateUser(ctx context.Context, name string, work func(store.Tx, User) error) (user User, err error) {
	err = s.store.Change(ctx, func(tx store.Tx) error {
		found, err := userNamed(ctx, tx, name)
		if err != nil {
			return err
		}
		user = found
		wasAdministrator := user.Roles[access.AllTenants] == access.Admin
		if err := work(tx, user); err != nil {
			return err
		}
		if !wasAdministrator {
			return nil
		}
		remains, err := hasAdministrator(ctx, tx)
		if err != nil {
			return err
		}
		if !remains {
			return errs.Conflict.Errorf("%s is the last administrator of all tenants; make another first", user.Name)
		}
		return nil
	})
	return user, err
}

func hasAdministrator(ctx context.Context, db store.Querier) (bool, error) {
	_, found, err := store.First(ctx, db, store.Only[int], "SELECT 1 FROM account_role WHERE tenant = '*' AND role = 'admin' LIMIT 1")
	return found, err
}
