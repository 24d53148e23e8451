// Package queryextension is the query extension, which serves Tarn's HTTP API.
package queryextension

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/extension"

	"github.com/tarnhq/tarn/internal/ai/assistant"
	"github.com/tarnhq/tarn/internal/backend"
	"github.com/tarnhq/tarn/internal/ingest/writepath"
)

// NewFactory returns the factory of the query extension.
func NewFactory() extension.Factory {
	return extension.NewFactory(component.MustNewType("query"), defaultConfig, create, component.StabilityLevelBeta)
}

func defaultConfig() component.Config {
	server := confighttp.NewDefaultServerConfig()
	server.NetAddr.Endpoint = "127.0.0.1:7480"
	server.ReadTimeout = time.Minute
	server.WriteTimeout = 0 // dropStalledReaders gives each write its own deadline
	return &Config{
		Server: server, Lake: writepath.DefaultLake, Control: backend.DefaultControlID, Timeout: time.Minute, MaxRows: 1_000_000,
		Assistant: AssistantConfig{Limits: assistant.DefaultLimits},
	}
}

func create(_ context.Context, settings extension.Settings, config component.Config) (extension.Extension, error) {
	return &queryExtension{config: config.(*Config), settings: settings}, nil
}
