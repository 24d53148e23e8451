package componenttest

import (
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/confmaptest"
)

// Settings are a component's section of the configuration. A nested key can be written as "retention::grace".
type Settings = map[string]any

// NewConfig returns a factory's defaults with some settings changed, and requires that the result is valid.
func NewConfig(t testing.TB, factory component.Factory, settings Settings) component.Config {
	t.Helper()
	config, err := parse(factory, confmap.NewFromStringMap(settings))
	require.NoError(t, err)
	return config
}

// LoadConfig returns one section of testdata/config.yaml, and requires that it is valid.
func LoadConfig(t testing.TB, factory component.Factory, name string) component.Config {
	t.Helper()
	config, err := parse(factory, section(t, loadFile(t, "config.yaml"), name))
	require.NoError(t, err)
	return config
}

// CheckInvalidConfigs requires that every section of testdata/invalid_configs.yaml is refused,
// with a message that contains the reason given for its name.
func CheckInvalidConfigs(t *testing.T, factory component.Factory, reasons map[string]string) {
	t.Helper()
	file := loadFile(t, "invalid_configs.yaml")
	require.NotEmpty(t, reasons)
	require.ElementsMatch(t, slices.Collect(maps.Keys(file.ToStringMap())), slices.Collect(maps.Keys(reasons)), "each section needs a reason")
	for name, reason := range reasons {
		t.Run(name, func(t *testing.T) {
			require.NotEmpty(t, reason)
			_, err := parse(factory, section(t, file, name))
			require.ErrorContains(t, err, reason)
		})
	}
}

// parse does what the Collector does with a section before it creates the component.
func parse(factory component.Factory, settings *confmap.Conf) (component.Config, error) {
	config := factory.CreateDefaultConfig()
	if err := settings.Unmarshal(config); err != nil {
		return nil, err
	}
	return config, confmap.Validate(config)
}

func loadFile(t testing.TB, name string) *confmap.Conf {
	t.Helper()
	file, err := confmaptest.LoadConf(filepath.Join("testdata", name))
	require.NoError(t, err)
	return file
}

func section(t testing.TB, file *confmap.Conf, name string) *confmap.Conf {
	t.Helper()
	require.Contains(t, file.ToStringMap(), name)
	found, err := file.Sub(name)
	require.NoError(t, err)
	return found
}
