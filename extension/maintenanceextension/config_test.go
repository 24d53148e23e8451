package maintenanceextension

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/maintenance/retention"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/testkit/componenttest"
)

func TestReadmeAndMetadata(t *testing.T) {
	componenttest.CheckReadme(t, NewFactory())
	componenttest.CheckMetadata(t, NewFactory())
}

func TestDefaultsAreThoseOfTheScheduleAndChooseNoRetention(t *testing.T) {
	settings, err := componenttest.LoadConfig(t, NewFactory(), "maintenance").(*Config).Settings()
	require.NoError(t, err)
	want := schedule.DefaultSettings
	want.Kept = schedule.Kept{}
	want.Chosen = &schedule.Choices{Retention: retention.Choices{Overrides: map[string]time.Duration{}}}
	require.Equal(t, want, settings)
}

func TestEverySetting(t *testing.T) {
	const day = 24 * time.Hour
	config := componenttest.LoadConfig(t, NewFactory(), "maintenance/all").(*Config)
	require.Equal(t, "lake/other", config.Lake.String())
	settings, err := config.Settings()
	require.NoError(t, err)
	require.Equal(t, schedule.Settings{
		MergeInterval: 30 * time.Second, CycleInterval: 2 * time.Hour,
		Chosen: &schedule.Choices{
			Retention: retention.Choices{
				MaxAge: new(14 * day), Grace: new(time.Hour), MaxBytes: new(int64(50 << 30)),
				Overrides: map[string]time.Duration{".spans": 3 * day, ".metrics": retention.Default, "shop.": 0, "shop.logs": day},
			},
			KeepSnapshots: new(time.Hour),
		},
		MinFreeBytes:   new(int64(1 << 30)),
		RollupInterval: time.Second, RollupLag: 20 * time.Second, RollupsOnly: true,
	}, settings)
}

func TestInvalidConfigs(t *testing.T) {
	componenttest.CheckInvalidConfigs(t, NewFactory(), map[string]string{
		"unknown_key":        "invalid keys: age",
		"no_merge_interval":  "merge_interval is",
		"cycle_without_unit": "give it a unit",
		"age_without_unit":   "give it a unit",
		"age_not_a_duration": "is not a duration",
		"negative_grace":     "grace",
		"bytes_without_unit": "give it a unit, as in 50GiB",
		"negative_floor":     "min_free_bytes",
		"unknown_signal":     "the signals are traces, logs and metrics",
		"one_signal_twice":   "traces and spans are the same signal",
		"bad_tenant":         "tenant name",
		"no_rollup_interval": "rollups.interval is",
	})
}
