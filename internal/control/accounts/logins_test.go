package accounts_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/accounts"
	"github.com/tarnhq/tarn/internal/control/store"
)

func TestOnlyTheRightPasswordLogsIn(t *testing.T) {
	f := newFixture(t)
	f.addUser("ann", access.Grants{"shop": access.Editor})

	wrong := f.tryPassword("ann", otherPassword)
	requireKind(t, errs.Unauthenticated, wrong)
	require.Equal(t, wrong, f.tryPassword("nobody", goodPassword), "nothing tells which users exist")
	require.Equal(t, wrong, f.tryPassword("nobody", ""))

	secret := f.logIn("ann")
	caller := access.From(f.as(secret))
	require.Equal(t, "ann", caller.Name)
	require.Equal(t, access.Grants{"shop": access.Editor}, caller.Grants)
	require.True(t, caller.HasPassword)
	f.requireEnded(secret + "x")
	f.requireEnded("")

	stored := f.column("SELECT secret_hash FROM login")
	require.Len(t, stored, 1)
	f.requireEnded(stored[0])
	require.NotContains(t, stored[0], secret)
}

func TestALoginLastsItsLifetime(t *testing.T) {
	withClock(t, func(t *testing.T, f fixture) {
		f.addUser("ann", nil)
		early := f.logIn("ann")
		time.Sleep(loginLifetime - time.Second)
		f.as(early)
		late := f.logIn("ann")

		time.Sleep(time.Second)
		f.requireEnded(early)
		logins, err := f.Logins(f.as(late))
		require.NoError(t, err)
		require.Len(t, logins, 1)
	})
}

func TestWhatEndsAUsersLogins(t *testing.T) {
	f := newFixture(t)
	f.addUser("ann", nil)
	f.addUser("bob", nil)
	bystander := f.logIn("bob")
	for _, change := range []accounts.UserChange{{LogOut: true}, {Password: goodPassword}} {
		secret := f.logIn("ann")
		require.NoError(t, errorOf(f.ChangeUser(local, "ann", change)))
		f.requireEnded(secret)
	}

	secret := f.logIn("ann")
	require.NoError(t, f.DeleteUser(local, "ann"))
	f.addUser("ann", nil)
	f.requireEnded(secret)
	f.as(bystander)
}

func TestAUserSeesAndEndsOnlyTheirOwnLogins(t *testing.T) {
	f := newFixture(t)
	f.addUser("ann", nil)
	f.addUser("bob", nil)
	older, newer := f.logIn("ann"), f.logIn("ann")
	bob := f.as(f.logIn("bob"))

	logins, err := f.Logins(f.as(older))
	require.NoError(t, err)
	require.Len(t, logins, 2)
	require.False(t, logins[0].Current)
	require.True(t, logins[1].Current)
	require.Equal(t, browser, logins[0].Client)

	requireKind(t, errs.NotFound, f.EndLogin(bob, logins[0].ID))
	f.as(newer)
	require.NoError(t, f.EndLogin(f.as(older), logins[0].ID))
	f.requireEnded(newer)
	f.as(older)
}

func TestChangingOnesOwnPassword(t *testing.T) {
	f := newFixture(t)
	f.addUser("ann", nil)
	here, elsewhere := f.logIn("ann"), f.logIn("ann")
	ann := f.as(here)

	requireKind(t, errs.Forbidden, f.ChangeOwnPassword(ann, "not my password", otherPassword, browser))
	requireKind(t, errs.BadInput, f.ChangeOwnPassword(ann, goodPassword, "", browser))
	requireKind(t, errs.BadInput, f.ChangeOwnPassword(ann, goodPassword, "short", browser))
	requireKind(t, errs.BadInput, f.ChangeOwnPassword(local, goodPassword, otherPassword, browser))
	f.as(elsewhere)

	require.NoError(t, f.ChangeOwnPassword(ann, goodPassword, otherPassword, browser))
	f.as(here)
	f.requireEnded(elsewhere)
	requireKind(t, errs.Unauthenticated, f.tryPassword("ann", goodPassword))
	require.NoError(t, f.tryPassword("ann", otherPassword))
}

func TestWrongPasswordsAreThrottled(t *testing.T) {
	withClock(t, func(t *testing.T, f fixture) {
		f.addUser("ann", nil)
		ann := f.as(f.logIn("ann"))
		for _, spelling := range []string{"ann", "Ann", "ANN", " ann"} {
			requireKind(t, errs.Unauthenticated, f.tryPassword(spelling, otherPassword))
		}
		requireKind(t, errs.Forbidden, f.ChangeOwnPassword(ann, otherPassword, otherPassword, browser))

		sixth := f.tryPassword("ann", goodPassword)
		requireKind(t, errs.Throttled, sixth)
		require.Equal(t, 30*time.Second, errs.RetryAfter(sixth).Round(time.Second))

		credentials := accounts.Credentials{Name: "ann", Password: goodPassword}
		require.NoError(t, errorOf(f.LogIn(t.Context(), credentials, accounts.Client{Address: "192.0.2.2"})))
		time.Sleep(31 * time.Second)
		f.logIn("ann")
		f.logIn("ann") // a right password uses up no try
	})
}

func TestAFailedDatabaseIsNotAWrongPassword(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.db.Change(t.Context(), func(tx store.Tx) error {
		return errorOf(tx.Do(t.Context(), "DROP TABLE account_role"))
	}))
	requireKind(t, errs.Internal, f.tryPassword("ann", goodPassword))
}

func TestTheIdentityProviderDecidesRolesAtEachLogin(t *testing.T) {
	f := newFixture(t)
	first, err := f.LogInBySSO(t.Context(), "issuer 7", "Ann", access.Grants{"main": access.Admin, "shop": access.Viewer}, browser)
	require.NoError(t, err)
	require.False(t, access.From(f.as(first.Secret)).HasPassword)

	require.NoError(t, errorOf(f.LogInBySSO(t.Context(), "issuer 7", "renamed", access.Grants{"shop": access.Editor}, browser)))
	require.Equal(t, map[string]access.Grants{"ann": {"shop": access.Editor}}, f.rolesByUser())

	requireKind(t, errs.Conflict, errorOf(f.ChangeUser(local, "ann", accounts.UserChange{Password: goodPassword})))
	requireKind(t, errs.Conflict, f.SetMember(localIn("shop"), "ann", access.Admin))
	requireKind(t, errs.Unauthenticated, f.tryPassword("ann", ""))

	requireKind(t, errs.Forbidden, errorOf(f.LogInBySSO(t.Context(), "issuer 7", "ann", nil, browser)))
	require.Empty(t, access.From(f.as(first.Secret)).Grants, "the login that was open lost its roles too")

	require.NoError(t, errorOf(f.ChangeUser(local, "ann", accounts.UserChange{LogOut: true})))
	f.requireEnded(first.Secret)
}

func TestSingleSignOnTakesOverNoLocalUserAndAddsNoneWithoutARole(t *testing.T) {
	f := newFixture(t)
	f.addUser("ann", access.Grants{"*": access.Admin})
	requireKind(t, errs.Conflict, errorOf(f.LogInBySSO(t.Context(), "issuer 7", "Ann", access.Grants{"shop": access.Viewer}, browser)))
	requireKind(t, errs.Forbidden, errorOf(f.LogInBySSO(t.Context(), "issuer 8", "bob", nil, browser)))
	require.Equal(t, map[string]access.Grants{"ann": {"*": access.Admin}}, f.rolesByUser())
}
