package accounts_test

import (
	"context"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/accounts"
	"github.com/tarnhq/tarn/internal/control/store"
)

const (
	goodPassword  = "correct horse"
	otherPassword = "battery staple"
	loginLifetime = 12 * time.Hour
)

var (
	local   = access.With(context.Background(), access.Local())
	browser = accounts.Client{Address: "192.0.2.1", UserAgent: "A browser"}
)

// fixture is a service on a database of its own. Besides main, it has the tenant shop.
type fixture struct {
	*accounts.Service
	t  *testing.T
	db *store.Store
}

func newFixture(t *testing.T) fixture {
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "control", "control.sqlite"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	f := fixture{t: t, db: db}.otherNode(false)
	require.NoError(t, f.CreateTenant(local, "shop"))
	return f
}

// withClock runs a test in which time.Sleep moves the clock at once.
func withClock(t *testing.T, test func(*testing.T, fixture)) {
	synctest.Test(t, func(t *testing.T) { test(t, newFixture(t)) })
}

// otherNode is another service on the same database.
func (f fixture) otherNode(trustScopeOrgID bool) fixture {
	service, err := accounts.New(f.t.Context(), f.db, accounts.Options{
		LoginLifetime:   loginLifetime,
		TrustScopeOrgID: trustScopeOrgID,
		OtherTenants:    func(context.Context) ([]string, error) { return []string{"hosts", "main"}, nil },
	})
	require.NoError(f.t, err)
	f.Service = service
	return f
}

func administratorOf(tenant string) context.Context {
	return access.With(context.Background(), access.Caller{ID: "ada", Name: "ada", Tenant: tenant, Grants: access.Grants{tenant: access.Admin}})
}

func localIn(tenant string) context.Context {
	caller := access.Local()
	caller.Tenant = tenant
	return access.With(context.Background(), caller)
}

func requireKind(t *testing.T, kind errs.Kind, err error) {
	t.Helper()
	require.Error(t, err)
	require.Equal(t, kind.String(), errs.KindOf(err).String(), "%v", err)
}

// errorOf drops a call's other result.
func errorOf[T any](_ T, err error) error { return err }

func (f fixture) addUser(name string, roles access.Grants) {
	f.t.Helper()
	require.NoError(f.t, errorOf(f.CreateUser(local, accounts.NewUser{Name: name, Password: goodPassword, Roles: roles})))
}

// rolesByUser is what the database holds.
func (f fixture) rolesByUser() map[string]access.Grants {
	f.t.Helper()
	users, err := f.Users(local)
	require.NoError(f.t, err)
	roles := map[string]access.Grants{}
	for _, user := range users {
		roles[user.Name] = user.Roles
	}
	return roles
}

func (f fixture) tryPassword(name, password string) error {
	return errorOf(f.LogIn(f.t.Context(), accounts.Credentials{Name: name, Password: password}, browser))
}

// logIn returns the secret of a new login.
func (f fixture) logIn(name string) string {
	f.t.Helper()
	cookie, err := f.LogIn(f.t.Context(), accounts.Credentials{Name: name, Password: goodPassword}, browser)
	require.NoError(f.t, err)
	return cookie.Secret
}

// as is the context of a request that comes with a login's secret.
func (f fixture) as(secret string) context.Context {
	f.t.Helper()
	caller, err := f.ByCookie(f.t.Context(), secret)
	require.NoError(f.t, err)
	return access.With(f.t.Context(), caller)
}

func (f fixture) requireEnded(secret string) {
	f.t.Helper()
	requireKind(f.t, errs.Unauthenticated, errorOf(f.ByCookie(f.t.Context(), secret)))
}

func (f fixture) issue(ctx context.Context, asked accounts.NewToken) accounts.IssuedToken {
	f.t.Helper()
	token, err := f.CreateToken(ctx, asked)
	require.NoError(f.t, err)
	return token
}

func (f fixture) column(query string) []string {
	f.t.Helper()
	values, err := store.Collect(f.t.Context(), f.db, store.Only[string], query)
	require.NoError(f.t, err)
	return values
}
