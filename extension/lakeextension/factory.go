// Package lakeextension is the lake extension. It owns the data directory, the
// catalog, the write gate and DuckDB, which Tarn's other components borrow.
package lakeextension

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"

	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/ingest/admission"
	"github.com/tarnhq/tarn/internal/ingest/writepath"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

// NewFactory returns the factory of the lake extension.
func NewFactory() extension.Factory {
	return extension.NewFactory(writepath.DefaultLake.Type(), defaultConfig, create, component.StabilityLevelBeta)
}

func defaultConfig() component.Config {
	return &Config{Directory: "./data", SpillLimit: 10 * bytesize.GiB, Readers: 4, Lease: lake.DefaultLease, Intake: IntakeConfig{Timeout: admission.DefaultTimeout}}
}

func create(_ context.Context, settings extension.Settings, config component.Config) (extension.Extension, error) {
	return &lakeExtension{config: config.(*Config), logger: settings.Logger, meters: settings.MeterProvider}, nil
}
