package controlextension

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensionauth"
	"go.uber.org/goleak"

	"github.com/tarnhq/tarn/extension/lakeextension"
	"github.com/tarnhq/tarn/internal/backend"
	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/accounts"
	"github.com/tarnhq/tarn/internal/ingest/writepath"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/testkit/componenttest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func startLake(host *componenttest.Host, directory string) {
	host.StartExtension(lakeextension.NewFactory(), componenttest.Settings{"directory": directory})
}

func find(t *testing.T, host component.Host) *backend.Backend {
	b, err := backend.Find(host, writepath.DefaultLake)
	require.NoError(t, err)
	return b
}

func TestLifecycle(t *testing.T) {
	directory := t.TempDir()
	settings := componenttest.Settings{"files": t.TempDir()}
	var secret string
	componenttest.CheckLifecycle(t, componenttest.Lifecycle{
		Needs:  func(host *componenttest.Host) { startLake(host, directory) },
		Create: func(host *componenttest.Host) component.Component { return host.NewExtension(NewFactory(), settings) },
		// The token of the first run admits its sender after the reload too.
		Use: func(t *testing.T, host *componenttest.Host, c component.Component, run int) {
			if run == 0 {
				control, err := find(t, host).Control.Get()
				require.NoError(t, err)
				operator := access.Local()
				operator.Tenant = "main"
				token, err := control.Accounts.CreateToken(access.With(t.Context(), operator), accounts.NewToken{Name: "sender", Role: "ingest"})
				require.NoError(t, err)
				secret = token.Secret
			}
			authenticator := c.(extensionauth.Server)
			for _, spelling := range []string{"Authorization", "authorization"} {
				ctx, err := authenticator.Authenticate(t.Context(), map[string][]string{spelling: {"Bearer " + secret}})
				require.NoError(t, err)
				require.Equal(t, "main", access.TenantOf(ctx))
			}
			_, err := authenticator.Authenticate(t.Context(), nil)
			require.Equal(t, errs.Unauthenticated, errs.KindOf(err))
		},
	})
}

func TestItAdmitsNobodyAfterAStartThatFails(t *testing.T) {
	directory := t.TempDir()
	host := componenttest.NewHost(t)
	startLake(host, directory)
	require.NoError(t, os.MkdirAll(lake.Directory(directory).Control(), 0o700), "a directory in the place of its database")
	created := host.NewExtension(NewFactory(), nil)
	require.Error(t, host.Start(created))
	_, err := created.(extensionauth.Server).Authenticate(t.Context(), nil)
	require.ErrorContains(t, err, "has not started")
}

func TestASecondFailsToStartAndLeavesTheOperatorsKey(t *testing.T) {
	directory := t.TempDir()
	host := componenttest.NewHost(t)
	startLake(host, directory)
	host.StartExtension(NewFactory(), nil)
	require.ErrorContains(t, host.Start(host.NewExtension(NewFactory(), nil)), "only one control extension")

	control, err := find(t, host).Control.Get()
	require.NoError(t, err)
	key, err := os.ReadFile(lake.Directory(directory).OperatorKey())
	require.NoError(t, err)
	require.Equal(t, control.Accounts.OperatorKey(), string(key))
}
