package componenttest

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	collectortest "go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/receiver"
	"go.yaml.in/yaml/v3"
)

// CheckMetadata requires that metadata.yaml gives the factory's type, class and stability,
// and that the configuration's struct follows the Collector's conventions.
func CheckMetadata(t testing.TB, factory component.Factory) {
	t.Helper()
	text, err := os.ReadFile("metadata.yaml")
	require.NoError(t, err)
	var metadata struct {
		Type   string
		Status struct {
			Class string
			// Stability lists the signals at each level.
			Stability map[string][]string
		}
	}
	require.NoError(t, yaml.Unmarshal(text, &metadata))
	stated := map[string]string{}
	for level, signals := range metadata.Status.Stability {
		for _, signal := range signals {
			stated[signal] = level
		}
	}
	require.Equal(t, factory.Type().String(), metadata.Type)
	require.Equal(t, classOf(factory), metadata.Status.Class)
	require.Equal(t, stabilityOf(factory), stated)
	require.NoError(t, collectortest.CheckConfigStruct(factory.CreateDefaultConfig()))
}

func classOf(factory component.Factory) string {
	switch factory.(type) {
	case extension.Factory:
		return "extension"
	case exporter.Factory:
		return "exporter"
	case processor.Factory:
		return "processor"
	case receiver.Factory:
		return "receiver"
	default:
		return "unknown"
	}
}

// pipelineFactory is the factory of a receiver, a processor or an exporter.
type pipelineFactory interface {
	TracesStability() component.StabilityLevel
	LogsStability() component.StabilityLevel
	MetricsStability() component.StabilityLevel
}

// stabilityOf gives the level of each signal that a factory supports, as metadata.yaml spells both.
func stabilityOf(factory component.Factory) map[string]string {
	levels := map[string]string{}
	note := func(signal string, level component.StabilityLevel) {
		if level != component.StabilityLevelUndefined {
			levels[signal] = strings.ToLower(level.String())
		}
	}
	switch factory := factory.(type) {
	case extension.Factory:
		note("extension", factory.Stability())
	case pipelineFactory:
		note("traces", factory.TracesStability())
		note("logs", factory.LogsStability())
		note("metrics", factory.MetricsStability())
	}
	return levels
}
