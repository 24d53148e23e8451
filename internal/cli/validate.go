package cli

import (
	"context"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/otelcol"

	"github.com/tarnhq/tarn/internal/ingest/tenancy"
)

// validation adds to the Collector's validate command the check of whole pipelines that the control extension makes
// at a start. That command builds no extension, and shows each component only its own settings.
type validation struct {
	components func() (otelcol.Factories, error)
	// loaded is the configuration that was last read.
	loaded *confmap.Conf
}

func (v *validation) converters() []confmap.ConverterFactory {
	return []confmap.ConverterFactory{confmap.NewConverterFactory(func(confmap.ConverterSettings) confmap.Converter { return v })}
}

// Convert changes nothing. It is how the Collector shows what it has read.
func (v *validation) Convert(_ context.Context, config *confmap.Conf) error {
	v.loaded = config
	return nil
}

func (v *validation) attach(root *cobra.Command) {
	for _, command := range root.Commands() {
		if command.Name() == "validate" {
			command.SilenceUsage = true
			command.PostRunE = func(*cobra.Command, []string) error { return v.check() }
		}
	}
}

func (v *validation) check() error {
	all, err := v.components()
	if err != nil {
		return err
	}
	effective, err := withDefaults(v.loaded, all)
	if err != nil {
		return err
	}
	return tenancy.Check(effective)
}

func factoryOf(f otelcol.Factories, kind component.Kind, name component.Type) component.Factory {
	return map[component.Kind]component.Factory{
		component.KindReceiver: f.Receivers[name], component.KindProcessor: f.Processors[name], component.KindConnector: f.Connectors[name],
		component.KindExporter: f.Exporters[name], component.KindExtension: f.Extensions[name],
	}[kind]
}

// withDefaults turns a valid configuration into what the Collector would show its extensions.
func withDefaults(loaded *confmap.Conf, factories otelcol.Factories) (*confmap.Conf, error) {
	whole := map[string]any{"service": loaded.Get("service")}
	for key, kind := range map[string]component.Kind{
		"receivers": component.KindReceiver, "processors": component.KindProcessor, "connectors": component.KindConnector,
		"exporters": component.KindExporter, "extensions": component.KindExtension,
	} {
		configs := map[component.ID]component.Config{}
		names, _ := loaded.Get(key).(map[string]any)
		for name := range names {
			var id component.ID
			if err := id.UnmarshalText([]byte(name)); err != nil {
				return nil, err
			}
			configs[id] = factoryOf(factories, kind, id.Type()).CreateDefaultConfig()
			section, err := loaded.Sub(key + confmap.KeyDelimiter + name)
			if err != nil {
				return nil, err
			}
			if err := section.Unmarshal(configs[id]); err != nil {
				return nil, err
			}
		}
		whole[key] = configs
	}
	effective := confmap.New()
	return effective, effective.Marshal(whole)
}
