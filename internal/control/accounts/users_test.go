package accounts_test

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/accounts"
)

func TestANameIsOneUserInAnyCase(t *testing.T) {
	f := newFixture(t)
	f.addUser(" Åsa.O'Neil+1@Example.com ", access.Grants{"shop": access.Editor, "*": access.Viewer})
	require.Equal(t, map[string]access.Grants{"åsa.o'neil+1@example.com": {"shop": access.Editor, "*": access.Viewer}}, f.rolesByUser())
	require.NoError(t, f.tryPassword("ÅSA.O'NEIL+1@EXAMPLE.COM", goodPassword))

	twin := accounts.NewUser{Name: "åsa.o'neil+1@EXAMPLE.com", Password: goodPassword}
	requireKind(t, errs.Conflict, errorOf(f.CreateUser(local, twin)))
}

func TestAUserWithAMistakeIsNotCreated(t *testing.T) {
	f := newFixture(t)
	check := func(name, password string, roles access.Grants, kind errs.Kind) {
		t.Helper()
		requireKind(t, kind, errorOf(f.CreateUser(local, accounts.NewUser{Name: name, Password: password, Roles: roles})))
		require.Empty(t, f.rolesByUser())
	}
	for _, name := range []string{"", "two words", "-dash", "Local", "tarn", strings.Repeat("a", 129)} {
		check(name, goodPassword, nil, errs.BadInput)
	}
	check("ann", strings.Repeat("é", 9), nil, errs.BadInput)
	check("ann", strings.Repeat("a", 1025), nil, errs.BadInput)
	check("ann", goodPassword, access.Grants{"shop": access.Ingest}, errs.BadInput)
	check("ann", goodPassword, access.Grants{"main": access.Viewer, "shpo": access.Viewer}, errs.NotFound)
}

func TestAChangeLeavesAloneWhatItDoesNotName(t *testing.T) {
	f := newFixture(t)
	f.addUser("ann", access.Grants{"main": access.Viewer, "shop": access.Viewer, "hosts": access.Viewer})
	login := f.logIn("ann")

	changed, err := f.ChangeUser(local, "Ann", accounts.UserChange{Roles: access.Grants{"main": "", "shop": access.Admin}})
	require.NoError(t, err)
	want := access.Grants{"shop": access.Admin, "hosts": access.Viewer}
	require.Equal(t, want, changed.Roles)
	require.Equal(t, want, access.From(f.as(login)).Grants, "a login that is open has the new roles at once")

	requireKind(t, errs.NotFound, errorOf(f.ChangeUser(local, "bob", accounts.UserChange{LogOut: true})))
	requireKind(t, errs.NotFound, f.DeleteUser(local, "bob"))
}

func TestTheLastAdministratorStays(t *testing.T) {
	f := newFixture(t)
	f.addUser("ann", access.Grants{"*": access.Admin})
	f.addUser("bob", access.Grants{"main": access.Admin, "*": access.Editor})
	before := f.rolesByUser()

	requireKind(t, errs.Conflict, f.DeleteUser(local, "ann"))
	for _, role := range []access.Role{access.Editor, ""} {
		requireKind(t, errs.Conflict, errorOf(f.ChangeUser(local, "ann", accounts.UserChange{Roles: access.Grants{"*": role, "shop": access.Admin}})))
	}
	require.Equal(t, before, f.rolesByUser())

	require.NoError(t, errorOf(f.ChangeUser(local, "bob", accounts.UserChange{Roles: access.Grants{"*": access.Admin}})))
	require.NoError(t, f.DeleteUser(local, "ann"))
	requireKind(t, errs.Conflict, f.DeleteUser(local, "bob"))
}

func TestAdministratorsRemovedTogetherLeaveOne(t *testing.T) {
	f := newFixture(t)
	names := []string{"ann", "bob", "cy"}
	for _, name := range names {
		f.addUser(name, access.Grants{"*": access.Admin})
	}
	results := make([]error, len(names))
	var removals sync.WaitGroup
	for i, name := range names {
		removals.Go(func() { results[i] = f.DeleteUser(local, name) })
	}
	removals.Wait()
	requireKind(t, errs.Conflict, errors.Join(results...))
	require.Len(t, f.rolesByUser(), 1)
}

func TestATenantsAdministratorManagesOnlyItsMembers(t *testing.T) {
	f := newFixture(t)
	f.addUser("ann", access.Grants{"shop": access.Viewer, "main": access.Editor})
	f.addUser("bob", access.Grants{"*": access.Viewer})
	ada := administratorOf("shop")

	members, err := f.Members(ada)
	require.NoError(t, err)
	require.Equal(t, []accounts.Member{{Name: "ann", Role: access.Viewer}}, members)

	outsider := f.SetMember(ada, "bob", access.Viewer)
	requireKind(t, errs.NotFound, outsider)
	require.EqualError(t, f.SetMember(ada, "zed", access.Viewer), strings.Replace(outsider.Error(), "bob", "zed", 1), "nothing tells which users exist")

	require.NoError(t, f.SetMember(ada, "Ann", access.Admin))
	require.Equal(t, access.Grants{"shop": access.Admin, "main": access.Editor}, f.rolesByUser()["ann"])
	require.NoError(t, f.SetMember(ada, "ann", ""))
	require.Equal(t, access.Grants{"main": access.Editor}, f.rolesByUser()["ann"])
	requireKind(t, errs.NotFound, f.SetMember(ada, "ann", access.Viewer))

	require.NoError(t, f.SetMember(localIn("shop"), "bob", access.Editor))
	require.Equal(t, access.Grants{"*": access.Viewer, "shop": access.Editor}, f.rolesByUser()["bob"])
}

func TestTenants(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.CreateTenant(local, "acme"))
	require.Equal(t, []string{"acme", "hosts", "main", "shop"}, f.Tenants())
	for _, name := range []string{"acme", "hosts", "main"} {
		requireKind(t, errs.Conflict, f.CreateTenant(local, name))
		require.NoError(t, f.CheckTenant(name))
	}
	for _, name := range []string{"", "*", "Shop", "a-b", "information_schema"} {
		requireKind(t, errs.BadInput, f.CreateTenant(local, name))
	}
	require.NoError(t, f.CheckTenant(access.AllTenants))
	requireKind(t, errs.NotFound, f.CheckTenant("shpo"))
}

func TestEveryChangeIsAuditedAndNoRefusalIs(t *testing.T) {
	f := newFixture(t)
	f.addUser("ann", access.Grants{"shop": access.Viewer})
	f.logIn("ann")
	require.NoError(t, errorOf(f.ChangeUser(local, "ann", accounts.UserChange{LogOut: true, Roles: access.Grants{"shop": access.Viewer}})))
	require.NoError(t, errorOf(f.ChangeUser(local, "ann", accounts.UserChange{Password: otherPassword, Roles: access.Grants{"shop": ""}})))
	requireKind(t, errs.NotFound, errorOf(f.ChangeUser(local, "ann", accounts.UserChange{LogOut: true, Roles: access.Grants{"shpo": access.Admin}})))
	token := f.issue(administratorOf("shop"), accounts.NewToken{Name: "cart", Role: access.Ingest})
	require.NoError(t, f.RevokeToken(local, token.ID))
	require.NoError(t, f.DeleteUser(local, "ann"))

	require.Equal(t, []string{
		"local shop tenant.create shop",
		"local * user.create ann",
		"local shop user.set_role ann (viewer)",
		"ann * user.log_in from 192.0.2.1",
		"local * user.log_out ann",
		"local * user.set_password ann",
		"local shop user.set_role ann (none)",
		"ada shop token.create cart (ingest)",
		"local shop token.revoke cart",
		"local * user.delete ann",
	}, f.column("SELECT actor || ' ' || tenant || ' ' || action || ' ' || target FROM audit ORDER BY id"))
}
