package maintenanceextension

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.uber.org/goleak"

	"github.com/tarnhq/tarn/extension/lakeextension"
	"github.com/tarnhq/tarn/internal/backend"
	"github.com/tarnhq/tarn/internal/ingest/writepath"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/componenttest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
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
	componenttest.CheckLifecycle(t, componenttest.Lifecycle{
		Needs: func(host *componenttest.Host) { startLake(host, directory) },
		Create: func(host *componenttest.Host) component.Component {
			return host.NewExtension(NewFactory(), componenttest.Settings{"merge_interval": "10ms"})
		},
		Use: func(t *testing.T, host *componenttest.Host, _ component.Component, _ int) {
			b := find(t, host)
			logs := telemetrytest.NamedLogs("a", 3, time.Now())
			require.NoError(t, b.Writer.Write(t.Context(), schema.DefaultTenant, telemetrytest.Convert(logs)))
			// The rollups have a database of their own, which the next run must be able to open.
			_, _, err := b.Tasks.Run(t.Context(), schedule.Rollup)
			require.NoError(t, err)
			runner, err := b.Maintenance.Get()
			require.NoError(t, err)
			require.Eventually(t, func() bool {
				status, _, err := runner.Health.Status(t.Context())
				return err == nil && status.LastMerge != nil
			}, time.Minute, 10*time.Millisecond, "merges run without being asked for")
		},
	})
}

func TestASecondFailsToStartAndLeavesTheFirstWorking(t *testing.T) {
	host := componenttest.NewHost(t)
	startLake(host, t.TempDir())
	host.StartExtension(NewFactory(), nil)
	host.Ready()
	second := host.NewExtension(NewFactory(), nil)
	require.ErrorContains(t, host.Start(second), "only one maintenance extension")
	require.NoError(t, second.Shutdown(t.Context()))
	_, _, err := find(t, host).Tasks.Run(t.Context(), schedule.Cycle)
	require.NoError(t, err)
}

func TestNothingIsStoredOrRunBeforeThePipelinesAreReady(t *testing.T) {
	host := componenttest.NewHost(t)
	startLake(host, t.TempDir())
	host.StartExtension(NewFactory(), componenttest.Settings{"retention": map[string]any{"max_age": "1h"}})
	b := find(t, host)
	storedAge := func() time.Duration {
		stored, err := schedule.StoredSettings(t.Context(), b.Lake)
		require.NoError(t, err)
		return stored.Retention.MaxAge
	}
	brief, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, _, err := b.Tasks.Run(brief, schedule.Cycle)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.Zero(t, storedAge())
	require.False(t, b.Tasks.IsReady())

	host.Ready()
	require.Equal(t, time.Hour, storedAge())
	require.True(t, b.Tasks.IsReady())
}
