package accounts_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/accounts"
)

func (f fixture) offerSetup() string {
	f.t.Helper()
	secret, err := f.OfferSetup(f.t.Context())
	require.NoError(f.t, err)
	return secret
}

func (f fixture) setUp(secret, name, password string) error {
	return errorOf(f.SetUp(f.t.Context(), secret, accounts.Credentials{Name: name, Password: password}, browser))
}

func TestTheSetupLinkWorksOnceOnAnyNode(t *testing.T) {
	f := newFixture(t)
	f.addUser("bob", access.Grants{"main": access.Admin, "*": access.Editor})
	first, second := f.offerSetup(), f.offerSetup()
	require.NotEqual(t, first, second)

	requireKind(t, errs.Forbidden, f.setUp("", "ann", goodPassword))
	requireKind(t, errs.Forbidden, f.setUp(first+"x", "ann", goodPassword))
	// A mistake does not use the link up.
	requireKind(t, errs.BadInput, f.setUp(first, "ann", "short"))
	requireKind(t, errs.Conflict, f.setUp(first, "bob", goodPassword))

	cookie, err := f.otherNode(false).SetUp(t.Context(), first, accounts.Credentials{Name: "ann", Password: goodPassword}, browser)
	require.NoError(t, err)
	require.Equal(t, access.Grants{"*": access.Admin}, access.From(f.as(cookie.Secret)).Grants)

	requireKind(t, errs.Conflict, f.setUp(first, "eve", goodPassword))
	requireKind(t, errs.Conflict, f.setUp(second, "eve", goodPassword))
	require.Empty(t, f.offerSetup())
}

func TestTheSetupLinkLastsADay(t *testing.T) {
	withClock(t, func(t *testing.T, f fixture) {
		older := f.offerSetup()
		time.Sleep(time.Second)
		newer := f.offerSetup()
		time.Sleep(24*time.Hour - time.Second)
		requireKind(t, errs.Forbidden, f.setUp(older, "ann", goodPassword))
		require.NoError(t, f.setUp(newer, "ann", goodPassword))
	})
}

func TestOneOfSeveralSetupsAtOnceWins(t *testing.T) {
	f := newFixture(t)
	secret := f.offerSetup()
	results := make([]error, 3)
	var attempts sync.WaitGroup
	for i := range results {
		attempts.Go(func() { results[i] = f.setUp(secret, fmt.Sprint("user", i), goodPassword) })
	}
	attempts.Wait()
	requireKind(t, errs.Conflict, errors.Join(results...))
	require.Len(t, f.rolesByUser(), 1)
}
