package password_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/accounts/password"
)

func TestOnlyThePasswordMatchesItsHash(t *testing.T) {
	hash, err := password.Hash(t.Context(), "żółta łódź podwodna")
	require.NoError(t, err)
	require.Regexp(t, `^\$argon2id\$v=19\$m=19456,t=2,p=1\$`, hash)
	for pair, want := range map[[2]string]bool{{"żółta łódź podwodna", hash}: true, {"żółta łódź podwodna ", hash}: false, {"", hash}: false, {"", ""}: false} {
		got, err := password.Matches(t.Context(), pair[0], pair[1])
		require.NoError(t, err)
		require.Equal(t, want, got, pair)
	}
}

func TestThrottle(t *testing.T) {
	throttle, now := password.NewThrottle(), time.Now()
	allowed := func(name, address func(int) string) (n int) {
		for i := range 100 {
			if _, err := throttle.Try(now, name(i), address(i)); err == nil {
				n++
			}
		}
		return n
	}
	one := func(text string) func(int) string { return func(int) string { return text } }
	many := func(i int) string { return fmt.Sprint(i) }
	require.Equal(t, []int{5, 30, 50}, []int{allowed(one("ann"), one("a")), allowed(one("bob"), many), allowed(many, one("b"))})
	for range 100 {
		succeeded, err := throttle.Try(now, "ann", "her own")
		require.NoError(t, err, "right passwords are free, and a stranger's guesses did not lock her out")
		succeeded()
	}
	now = now.Add(time.Minute)
	require.Equal(t, 2, allowed(one("ann"), one("a")))
}

func TestADamagedHashIsNotAWrongPassword(t *testing.T) {
	for _, hash := range []string{"$argon2id$v=19$m=lots$c2FsdA$a2V5", "$argon2id$v=19$m=8,t=1,p=1$?$a2V5"} {
		matches, err := password.Matches(t.Context(), "any password", hash)
		require.False(t, matches)
		require.Equal(t, errs.Damaged, errs.KindOf(err), hash)
	}
}
