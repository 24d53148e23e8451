package accounts_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/accounts"
)

func (f fixture) tryToken(token accounts.IssuedToken) error {
	return errorOf(f.ByAuthorization("Bearer " + token.Secret))
}

func TestATokenHasOneRoleInOneTenant(t *testing.T) {
	f := newFixture(t)
	token := f.issue(administratorOf("shop"), accounts.NewToken{Name: " grafana ", Role: access.Viewer})
	for _, header := range []string{"Bearer " + token.Secret, " bearer  " + token.Secret + " "} {
		caller, err := f.ByAuthorization(header)
		require.NoError(t, err)
		require.Equal(t, access.Caller{ID: token.ID, Name: "token grafana", Grants: access.Grants{"shop": access.Viewer}}, caller)
	}

	stored := f.column("SELECT secret_hash FROM token")
	require.Len(t, stored, 1)
	require.NotContains(t, stored[0], token.Secret)
	for _, header := range []string{"", "Bearer", token.Secret, "Basic " + token.Secret, "Bearer " + token.ID, "Bearer " + stored[0]} {
		requireKind(t, errs.Unauthenticated, errorOf(f.ByAuthorization(header)))
	}
}

func TestATokenWithAMistakeIsNotIssued(t *testing.T) {
	f := newFixture(t)
	check := func(ctx context.Context, asked accounts.NewToken, kind errs.Kind) {
		t.Helper()
		requireKind(t, kind, errorOf(f.CreateToken(ctx, asked)))
		require.Empty(t, f.column("SELECT id FROM token"))
	}
	for _, name := range []string{" ", "two\nlines", strings.Repeat("a", 129)} {
		check(local, accounts.NewToken{Name: name, Role: access.Ingest}, errs.BadInput)
	}
	for _, lifetime := range []string{"90", "0s", "-1h"} {
		check(local, accounts.NewToken{Name: "a", Role: access.Ingest, Lifetime: lifetime}, errs.BadInput)
	}
	check(local, accounts.NewToken{Name: "a"}, errs.BadInput)
	check(localIn("shpo"), accounts.NewToken{Name: "a", Role: access.Ingest}, errs.NotFound)
	check(administratorOf("shop"), accounts.NewToken{Name: "a", Role: access.Viewer, AllTenants: true}, errs.Forbidden)
}

func TestATokenExpiresOnlyIfItHasALifetime(t *testing.T) {
	withClock(t, func(t *testing.T, f fixture) {
		lasting := f.issue(local, accounts.NewToken{Name: "lasting", Role: access.Ingest})
		brief := f.issue(local, accounts.NewToken{Name: "brief", Role: access.Ingest, Lifetime: "90d"})
		time.Sleep(90*24*time.Hour - time.Second)
		require.NoError(t, f.tryToken(brief))
		time.Sleep(2 * time.Second)
		requireKind(t, errs.Unauthenticated, f.tryToken(brief))
		require.NoError(t, f.tryToken(lasting))
	})
}

func TestAnAdministratorSeesAndRevokesOnlyTheirTenantsTokens(t *testing.T) {
	f := newFixture(t)
	ada := administratorOf("shop")
	own := f.issue(ada, accounts.NewToken{Name: "own", Role: access.Ingest})
	others := []accounts.IssuedToken{
		f.issue(local, accounts.NewToken{Name: "main", Role: access.Ingest}),
		f.issue(local, accounts.NewToken{Name: "all", Role: access.Ingest, AllTenants: true}),
	}
	listed := func(ctx context.Context) (names []string) {
		tokens, err := f.Tokens(ctx)
		require.NoError(t, err)
		for _, token := range tokens {
			names = append(names, token.Name)
		}
		return names
	}
	require.Equal(t, []string{"own"}, listed(ada))
	require.Equal(t, []string{"own", "main", "all"}, listed(local))

	for _, token := range others {
		requireKind(t, errs.NotFound, f.RevokeToken(ada, token.ID))
		require.NoError(t, f.tryToken(token))
	}
	require.NoError(t, f.RevokeToken(ada, own.ID))
	requireKind(t, errs.Unauthenticated, f.tryToken(own))
}

func TestATokenOutlivesItsMakerAndNeedsNoDatabase(t *testing.T) {
	f := newFixture(t)
	f.addUser("ann", access.Grants{"shop": access.Admin})
	ann := access.From(f.as(f.logIn("ann")))
	ann.Tenant = "shop"
	token := f.issue(access.With(t.Context(), ann), accounts.NewToken{Name: "cart", Role: access.Ingest})
	require.NoError(t, f.DeleteUser(local, "ann"))

	restarted := f.otherNode(false)
	require.NoError(t, f.db.Close())
	require.NoError(t, restarted.tryToken(token))
}

func TestAnotherNodeFollowsWithinTwoSeconds(t *testing.T) {
	withClock(t, func(t *testing.T, f fixture) {
		revoked := f.issue(local, accounts.NewToken{Name: "old", Role: access.Ingest})
		other := f.otherNode(false)
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { other.Run(ctx, zap.NewNop()) })
		defer running.Wait()
		defer stop()

		require.NoError(t, other.tryToken(revoked))
		require.NoError(t, f.RevokeToken(local, revoked.ID))
		require.NoError(t, f.CreateTenant(local, "acme"))
		added := f.issue(local, accounts.NewToken{Name: "new", Role: access.Ingest})
		time.Sleep(2 * time.Second)
		synctest.Wait()

		requireKind(t, errs.Unauthenticated, other.tryToken(revoked))
		require.NoError(t, other.tryToken(added))
		require.NoError(t, other.CheckTenant("acme"))
	})
}

func TestTheOperatorKeyWorksInOneProcessAndSendsNothing(t *testing.T) {
	f := newFixture(t)
	header := "Bearer " + f.OperatorKey()
	caller, err := f.ByAuthorization(header)
	require.NoError(t, err)
	require.Equal(t, access.Local(), caller)
	requireKind(t, errs.Forbidden, errorOf(f.Sender(header, "")))
	requireKind(t, errs.Unauthenticated, errorOf(f.otherNode(false).ByAuthorization(header)))
}

func TestTheTenantOfTelemetry(t *testing.T) {
	f := newFixture(t)
	ofShop := "Bearer " + f.issue(localIn("shop"), accounts.NewToken{Name: "cart", Role: access.Ingest}).Secret
	ofAll := "Bearer " + f.issue(local, accounts.NewToken{Name: "gateway", Role: access.Ingest, AllTenants: true}).Secret
	forAPI := "Bearer " + f.issue(local, accounts.NewToken{Name: "script", Role: access.Admin}).Secret
	trusting := f.otherNode(true)
	tenant := func(header, scopeOrgID string) string {
		t.Helper()
		caller, err := trusting.Sender(header, scopeOrgID)
		require.NoError(t, err)
		return caller.Tenant
	}
	require.Equal(t, "shop", tenant(ofShop, ""))
	require.Equal(t, "shop", tenant(ofShop, "main"), "the header moves no token of one tenant")
	require.Equal(t, "hosts", tenant(ofAll, "hosts"))

	requireKind(t, errs.Forbidden, errorOf(f.Sender(ofAll, "hosts")))
	requireKind(t, errs.Forbidden, errorOf(trusting.Sender(ofAll, "")))
	requireKind(t, errs.Forbidden, errorOf(trusting.Sender(ofAll, "*")))
	requireKind(t, errs.NotFound, errorOf(trusting.Sender(ofAll, "shpo")))
	requireKind(t, errs.Forbidden, errorOf(trusting.Sender(forAPI, "")))
	requireKind(t, errs.Unauthenticated, errorOf(trusting.Sender("", "shop")))
}
