// Package maintenanceextension is the maintenance extension, which schedules merges,
// retention, snapshot expiry, rollups and the lake's health.
package maintenanceextension

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"

	"github.com/tarnhq/tarn/internal/base/timeparse"
	"github.com/tarnhq/tarn/internal/ingest/writepath"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
)

// NewFactory returns the factory of the maintenance extension.
func NewFactory() extension.Factory {
	return extension.NewFactory(component.MustNewType("maintenance"), defaultConfig, create, component.StabilityLevelBeta)
}

func defaultConfig() component.Config {
	d := schedule.DefaultSettings
	return &Config{
		Lake: writepath.DefaultLake, MergeInterval: timeparse.Duration(d.MergeInterval), CycleInterval: timeparse.Duration(d.CycleInterval),
		Rollups: RollupsConfig{Interval: timeparse.Duration(d.RollupInterval), Lag: timeparse.Duration(d.RollupLag)},
	}
}

func create(_ context.Context, settings extension.Settings, config component.Config) (extension.Extension, error) {
	return &maintenanceExtension{config: config.(*Config), logger: settings.Logger}, nil
}
