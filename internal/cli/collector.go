package cli

import (
	"flag"
	"strings"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/otelcol"
)

// runCollector returns a RunE for the Collector's command. That command's own hides its Collector, which then stops
// only when its context ends. Components get that context, and some, such as tail_sampling, drop what they hold when it does.
func runCollector(root *cobra.Command, settings otelcol.CollectorSettings, l *lifecycle) func(*cobra.Command, []string) error {
	configs := recordFlag(root, "config")
	sets := recordFlag(root, "set")
	return func(command *cobra.Command, _ []string) error {
		resolver := &settings.ConfigProviderSettings.ResolverSettings
		resolver.DefaultScheme = "env"
		resolver.URIs = append([]string{}, configs.values...)
		for _, set := range sets.values {
			key, value, _ := strings.Cut(set, "=") // the Collector's flag has checked it
			resolver.URIs = append(resolver.URIs, "yaml:"+strings.TrimSpace(strings.ReplaceAll(key, ".", "::"))+": "+strings.TrimSpace(value))
		}
		collector, err := otelcol.NewCollector(settings)
		if err != nil {
			return err
		}
		l.follow(collector)
		return collector.Run(command.Context())
	}
}

// recordedFlag keeps the values of a flag that does not give them out.
type recordedFlag struct {
	flag.Value
	typeName string
	values   []string
}

func recordFlag(command *cobra.Command, name string) *recordedFlag {
	original := command.Flags().Lookup(name)
	recorded := &recordedFlag{Value: original.Value, typeName: original.Value.Type()}
	original.Value = recorded
	return recorded
}

func (f *recordedFlag) Set(value string) error {
	f.values = append(f.values, value)
	return f.Value.Set(value)
}

func (f *recordedFlag) Type() string { return f.typeName }
