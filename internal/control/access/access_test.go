package access_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
)

var permissions = []access.Permission{
	access.Public, access.LoggedIn, access.View, access.Edit, access.Administer, access.ViewAll, access.AdministerAll,
}

// allowed names the permissions that a caller has, and requires that each of the others is refused with one kind.
func allowed(t *testing.T, caller access.Caller, refusal errs.Kind) string {
	t.Helper()
	var names []string
	for _, permission := range permissions {
		err := caller.Check(permission)
		require.Equal(t, err == nil, caller.May(permission), permission)
		if err == nil {
			names = append(names, string(permission))
		} else {
			require.Equal(t, refusal, errs.KindOf(err), permission)
		}
	}
	return strings.Join(names, " ")
}

func TestEveryRoleAgainstEveryPermission(t *testing.T) {
	check := func(grants access.Grants, want string) {
		t.Helper()
		caller := access.Caller{ID: "ann", Tenant: "shop", Grants: grants}
		require.Equal(t, want, allowed(t, caller, errs.Forbidden))
	}
	check(nil, "public logged_in")

	check(access.Grants{"shop": access.Viewer}, "public logged_in view")
	check(access.Grants{"shop": access.Editor}, "public logged_in view edit")
	check(access.Grants{"shop": access.Admin}, "public logged_in view edit administer")
	check(access.Grants{"shop": access.Ingest}, "public")

	check(access.Grants{"*": access.Viewer}, "public logged_in view view_all")
	check(access.Grants{"*": access.Editor}, "public logged_in view edit view_all")
	check(access.Grants{"*": access.Admin}, "public logged_in view edit administer view_all administer_all")
	check(access.Grants{"*": access.Ingest}, "public")

	// A role in another tenant gives nothing here, and roles in every tenant by name are not a role in all.
	check(access.Grants{"main": access.Admin}, "public logged_in")
	check(access.Grants{"main": access.Admin, "shop": access.Viewer}, "public logged_in view")
	check(access.Grants{"main": access.Admin, "shop": access.Admin}, "public logged_in view edit administer")

	// The higher of the two roles counts in the tenant, but only the role in all counts for the server.
	check(access.Grants{"*": access.Viewer, "shop": access.Admin}, "public logged_in view edit administer view_all")
	check(access.Grants{"*": access.Editor, "shop": access.Viewer}, "public logged_in view edit view_all")

	check(access.Grants{"shop": "owner"}, "public logged_in")
}

func TestNobodyHasOnlyWhatIsPublic(t *testing.T) {
	require.Equal(t, "public", allowed(t, access.From(t.Context()), errs.Unauthenticated))
	require.Empty(t, access.TenantOf(t.Context()))

	withoutID := access.Local()
	withoutID.ID = ""
	require.Equal(t, "public", allowed(t, withoutID, errs.Unauthenticated))
}

func TestTheLocalCallerHasEveryPermissionThatExists(t *testing.T) {
	ctx := access.With(t.Context(), access.Local())
	require.Equal(t, "main", access.TenantOf(ctx))
	for _, permission := range permissions {
		require.NoError(t, access.From(ctx).Check(permission))
	}
	for _, unknown := range []access.Permission{"", "anything"} {
		require.Equal(t, errs.Forbidden, errs.KindOf(access.From(ctx).Check(unknown)))
	}
}

func TestARefusalNamesTheRoleThatIsNeeded(t *testing.T) {
	viewer := access.Caller{ID: "ann", Tenant: "shop", Grants: access.Grants{"shop": access.Viewer}}
	require.EqualError(t, viewer.Check(access.Edit), "this needs the role editor in the tenant shop")
	require.EqualError(t, viewer.Check(access.ViewAll), "this needs the role viewer in all tenants")
}

func TestWhichRolesIncludeWhich(t *testing.T) {
	included := map[access.Role][]access.Role{
		"":            nil,
		access.Ingest: {access.Ingest},
		access.Viewer: {access.Viewer},
		access.Editor: {access.Viewer, access.Editor},
		access.Admin:  {access.Viewer, access.Editor, access.Admin},
	}
	for role, want := range included {
		for _, other := range []access.Role{access.Ingest, access.Viewer, access.Editor, access.Admin} {
			require.Equal(t, slices.Contains(want, other), role.Includes(other), "%q includes %q", role, other)
		}
	}
}

func TestTheRolesThatAUserCanHave(t *testing.T) {
	for _, role := range []access.Role{access.Viewer, access.Editor, access.Admin} {
		require.NoError(t, access.CheckRole(role))
	}
	for _, role := range []access.Role{access.Ingest, "", "Admin"} {
		require.Equal(t, errs.BadInput, errs.KindOf(access.CheckRole(role)), role)
	}
}

func TestHomeTenant(t *testing.T) {
	check := func(grants access.Grants, want string) {
		t.Helper()
		require.Equal(t, want, access.Caller{Grants: grants}.HomeTenant())
	}
	check(nil, "main")
	check(access.Grants{"*": access.Viewer, "acme": access.Admin}, "main")
	check(access.Grants{"acme": access.Admin, "main": access.Viewer}, "main")
	check(access.Grants{"shop": access.Admin, "acme": access.Viewer, "zoo": access.Admin}, "acme")
}

func TestGrantsCoverOnlyWhatTheyAllow(t *testing.T) {
	held := access.Grants{"*": access.Viewer, "shop": access.Editor}
	require.True(t, held.Cover(nil))
	require.True(t, held.Cover(held))
	require.True(t, held.Cover(access.Grants{"shop": access.Viewer, "acme": access.Viewer}))
	require.False(t, held.Cover(access.Grants{"shop": access.Admin}))
	require.False(t, held.Cover(access.Grants{"shop": access.Editor, "acme": access.Editor}))
	require.False(t, held.Cover(access.Grants{"*": access.Editor}))
	require.False(t, held.Cover(access.Grants{"shop": access.Ingest}))
	require.False(t, access.Grants{"main": access.Admin}.Cover(access.Grants{"*": access.Viewer}))
}
