// Package alertextension is the alerts extension, which evaluates rules and notifies channels.
package alertextension

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"

	"github.com/tarnhq/tarn/internal/backend"
	"github.com/tarnhq/tarn/internal/base/timeparse"
	"github.com/tarnhq/tarn/internal/ingest/writepath"
)

// NewFactory returns the factory of the alerts extension.
func NewFactory() extension.Factory {
	return extension.NewFactory(component.MustNewType("alerts"), defaultConfig, create, component.StabilityLevelBeta)
}

func defaultConfig() component.Config {
	return &Config{
		Lake: writepath.DefaultLake, Control: backend.DefaultControlID, BuiltInRules: true,
		Delay: timeparse.Duration(15 * time.Second), Timeout: timeparse.Duration(30 * time.Second),
	}
}

func create(_ context.Context, settings extension.Settings, config component.Config) (extension.Extension, error) {
	return &alertExtension{config: config.(*Config), logger: settings.Logger}, nil
}
