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
	if len(users) == 0 {
		return User{}, cmp.Or(err, errs.NotFound.Errorf("there is no user %q", name))
	}
	return users[0], nil
}

// Users lists everyone.
func (s *Service) Users(ctx context.Context) ([]User, error) { return readUsers(ctx, s.store, "1 = 1") }

// CreateUser adds one.
func (s *Service) CreateUser(ctx context.Context, asked NewUser) (User, error) {
	return s.createUser(ctx, asked, func(store.Tx) error { return nil })
}

func (s *Service) createUser(ctx context.Context, asked NewUser, premise func(store.Tx) error) (user User, err error) {
	hash, err := password.Hash(ctx, asked.Password)
	if err != nil {
		return user, err
	}
	err = s.store.Change(ctx, func(tx store.Tx) error {
		if err := premise(tx); err != nil {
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
	if added == 0 {
		return user, cmp.Or(err, errs.Conflict.Errorf("another user has the name %s", name))
	}
	return user, tx.Audit(ctx, access.AllTenants, "user.create", name)
}

// setRoles changes the user's roles in the tenants that it names, in the database and in user.
func (s *Service) setRoles(ctx context.Context, tx store.Tx, user User, roles access.Grants) error {
	for _, tenant := range slices.Sorted(maps.Keys(roles)) {
		role := roles[tenant]
		if role == user.Roles[tenant] {
			continue
		}
		_, err := tx.Do(ctx, "DELETE FROM account_role WHERE account_id = $1 AND tenant = $2", user.id, tenant)
		delete(user.Roles, tenant)
		if err == nil && role != "" {
			if err := cmp.Or(access.CheckRole(role), s.CheckTenant(tenant)); err != nil {
				return err
			}
			user.Roles[tenant] = role
			_, err = tx.Do(ctx, "INSERT INTO account_role VALUES ($1, $2, $3)", user.id, tenant, role)
		}
		if err == nil {
			err = tx.Audit(ctx, tenant, "user.set_role", fmt.Sprintf("%s (%s)", user.Name, cmp.Or(role, "none")))
		}
		if err != nil {
			return err
		}
	}
	return nil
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
	return s.changeUser(ctx, name, func(tx store.Tx, user User) error {
		if user.SSO && (hash != "" || len(change.Roles) > 0) {
			return errs.Conflict.Errorf("%s uses single sign-on, so the identity provider has the password and decides the roles", user.Name)
		}
		if hash != "" {
			if _, err := tx.Do(ctx, "UPDATE account SET password_hash = $1 WHERE id = $2", hash, user.id); err != nil {
				return err
			}
		}
		if hash != "" || change.LogOut {
			if _, err := tx.Do(ctx, "DELETE FROM login WHERE account_id = $1 AND id <> $2", user.id, access.From(ctx).LoginID); err != nil {
				return err
			}
			if err := tx.Audit(ctx, access.AllTenants, map[bool]string{true: "user.set_password", false: "user.log_out"}[hash != ""], user.Name); err != nil {
				return err
			}
		}
		return s.setRoles(ctx, tx, user, change.Roles)
	})
}

// DeleteUser ends the user's logins too. Tokens are their tenants', and stay.
func (s *Service) DeleteUser(ctx context.Context, name string) error {
	_, err := s.changeUser(ctx, name, func(tx store.Tx, user User) error {
		if _, err := tx.Do(ctx, "DELETE FROM account WHERE id = $1", user.id); err != nil {
			return err
		}
		return tx.Audit(ctx, access.AllTenants, "user.delete", user.Name)
	})
	return err
}

// changeUser keeps the last administrator.
func (s *Service) changeUser(ctx context.Context, name string, work func(store.Tx, User) error) (user User, err error) {
	err = s.store.Change(ctx, func(tx store.Tx) error {
		if user, err = userNamed(ctx, tx, name); err != nil {
			return err
		}
		wasAdministrator := user.Roles[access.AllTenants] == access.Admin
		if err := work(tx, user); err != nil || !wasAdministrator {
			return err
		}
		if remains, err := hasAdministrator(ctx, tx); !remains {
			return cmp.Or(err, errs.Conflict.Errorf("%s is the last administrator of all tenants; make another first", user.Name))
		}
		return nil
	})
	return user, err
}

func hasAdministrator(ctx context.Context, db store.Querier) (bool, error) {
	_, found, err := store.First(ctx, db, store.Only[int], "SELECT 1 FROM account_role WHERE tenant = '*' AND role = 'admin' LIMIT 1")
	return found, err
}
