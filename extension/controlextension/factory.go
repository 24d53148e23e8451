// Package controlextension is the control extension. It keeps users, tokens, tenants
// and dashboards, and is the authenticator that gives a receiver's data its tenant.
package controlextension

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/extension"

	"github.com/tarnhq/tarn/internal/backend"
	"github.com/tarnhq/tarn/internal/base/timeparse"
	"github.com/tarnhq/tarn/internal/ingest/writepath"
)

// NewFactory returns the factory of the control extension.
func NewFactory() extension.Factory {
	return extension.NewFactory(backend.DefaultControlID.Type(), defaultConfig, create, component.StabilityLevelBeta)
}

func defaultConfig() component.Config {
	return &Config{
		Lake: writepath.DefaultLake, LoginLifetime: timeparse.Duration(7 * 24 * time.Hour),
		OIDC: configoptional.Default(OIDCConfig{Label: "single sign-on", Scopes: []string{"profile", "email"}}),
	}
}

func create(_ context.Context, settings extension.Settings, config component.Config) (extension.Extension, error) {
	return &controlExtension{config: config.(*Config), logger: settings.Logger}, nil
}
