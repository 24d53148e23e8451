package cli_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/api/httpapi"
	"github.com/tarnhq/tarn/internal/control/accounts"
	"github.com/tarnhq/tarn/internal/control/store"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

// logIn tries a password against what the commands stored.
func (s *shell) logIn(name, password string) error {
	db, err := store.Open(s.t.Context(), lake.Directory(s.directory).Control())
	require.NoError(s.t, err)
	defer db.Close()
	service, err := accounts.New(s.t.Context(), db, accounts.Options{OtherTenants: func(context.Context) ([]string, error) { return nil, nil }})
	require.NoError(s.t, err)
	_, err = service.LogIn(s.t.Context(), accounts.Credentials{Name: name, Password: password}, accounts.Client{})
	return err
}

func TestTenant(t *testing.T) {
	s := newShell(t).withLake(30)
	require.Contains(t, s.ok("tenant", "add", "shop"), "`tarn token create NAME --tenant shop`")
	s.fails("the tenant shop exists", "tenant", "add", "shop")
	s.fails("lowercase", "tenant", "add", "Shop")

	require.Regexp(t, `^tenant +stored\n[- ]+\nmain +[1-9].*\nshop +0 ?B\n$`, s.ok("tenant", "list"))
	tenants := result[[]httpapi.Tenant](s, "tenant", "list")
	require.Len(t, tenants, 2)
	require.Positive(t, tenants[0].StoredBytes)
}

func TestUser(t *testing.T) {
	s := newShell(t).withLake()
	s.ok("tenant", "add", "shop")
	roles, password, found := strings.Cut(s.ok("user", "add", "Ann", "admin"), "The password is ")
	require.True(t, found)
	require.Equal(t, "ann has the roles: admin in all tenants.\n", roles)
	password = strings.TrimSpace(password)
	require.NoError(t, s.logIn("ann", password))

	reset := result[struct{ Password string }](s, "user", "password", "ann")
	require.Error(t, s.logIn("ann", password))
	require.NoError(t, s.logIn("ann", reset.Password))

	s.ok("user", "add", "bob", "shop=editor", "main=viewer")
	require.Equal(t, "bob has the roles: viewer in all tenants, editor in shop.\n", s.ok("user", "role", "bob", "main=none", "viewer"))
	require.Regexp(t, `\nann +admin in all tenants +password +\d{4}-.*\nbob +viewer in all tenants, editor in shop +password +never\n$`, s.ok("user", "list"))

	require.NotContains(t, s.fails(`"owner" is none of`, "user", "add", "cy", "owner", "--json").stdout, "password")
	s.fails(`there is no tenant "shpo"`, "user", "role", "bob", "shpo=admin")
	s.fails("the last administrator", "user", "remove", "ann")
	require.Equal(t, "Removed bob.\n", s.ok("user", "remove", "bob"))
	require.Len(t, result[[]accounts.User](s, "user", "list"), 1)
}

func TestAPasswordFromStandardInputIsNotPrinted(t *testing.T) {
	s := newShell(t).withLake()
	const password = " żółta łódź "
	for name, typed := range map[string]string{"plain": password + "\n", "marked": "\ufeff" + password, "wide": inUTF16(t, password+"\r\n")} {
		s.stdin = typed
		require.Equal(t, name+" has the roles: viewer in all tenants.\n", s.ok("user", "add", name, "viewer", "--password-stdin"))
		require.NoError(t, s.logIn(name, password), name)
	}
}

func TestToken(t *testing.T) {
	s := newShell(t).withLake()
	s.ok("tenant", "add", "shop")
	secret := s.ok("token", "create", "cart")
	require.Regexp(t, `^tarn_\w+\n$`, secret, "a script takes the whole output as the token")

	t.Setenv("TARN_TENANT", "shop")
	brief := result[accounts.IssuedToken](s, "token", "create", "grafana", "--role", "viewer", "--lifetime", "90d")
	require.Equal(t, 90*24*time.Hour, brief.Expires.Sub(brief.Created))
	s.ok("token", "create", "gateway", "--all-tenants")
	s.fails(`there is no tenant "shpo"`, "token", "create", "a", "--tenant", "shpo")

	listed := s.ok("token", "list")
	require.Regexp(t, `cart +main +ingest +never\n.* grafana +shop +viewer +\d{4}-.*\n.* gateway +all tenants +ingest +never\n$`, listed)
	require.NotContains(t, listed+s.ok("token", "list", "--json"), strings.TrimSpace(secret))

	require.Equal(t, "Revoked "+brief.ID+".\n", s.ok("token", "revoke", brief.ID))
	require.NotContains(t, s.ok("token", "list"), "grafana")
	s.fails("there is no token", "token", "revoke", brief.ID)
}
