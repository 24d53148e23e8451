// Package cli is the tarn command: the Collector itself, and one file for each subcommand.
//
// A command that queries or sends needs a running Tarn, which environment.go finds. An operator's command works whether
// Tarn runs or not: it describes an operation (operation.go), which goes through the server or takes the lock (direct.go).
package cli

import (
	"runtime/debug"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/featuregate"
	"go.opentelemetry.io/collector/otelcol"
	"go.uber.org/zap"
)

const commandName = "tarn"

// NewRootCommand returns the command of a Collector made of components. With no version, it reports the module's.
func NewRootCommand(version string, components func() (otelcol.Factories, error)) *cobra.Command {
	// A replica or a maintainer has extensions and no pipeline. This fails only in a Collector that allows that without a gate.
	_ = featuregate.GlobalRegistry().Set("service.AllowNoPipelines", true)
	reloads := &reloader{components: components}
	validate := &validation{components: components}
	settings := otelcol.CollectorSettings{
		BuildInfo:               component.BuildInfo{Command: commandName, Description: "Tarn", Version: buildVersion(version)},
		Factories:               reloads.beginLoad,
		DisableGracefulShutdown: true, // lifecycle handles those signals
		LoggingOptions:          []zap.Option{reloads.lifecycle.followLog()},
		ConfigProviderSettings: otelcol.ConfigProviderSettings{ResolverSettings: confmap.ResolverSettings{
			ProviderFactories:  providers(reloads.files()),
			ConverterFactories: validate.converters(),
		}},
	}
	root := otelcol.NewCommand(settings)
	validate.attach(root)
	root.Short = "An OpenTelemetry Collector that is also the backend"
	root.Long = `With no command, tarn takes OTLP and serves queries until it is stopped.

With no --config it runs its built-in configuration, which --set changes, and which reads:
  TARN_DATA_DIR    the data directory (./data)
  TARN_HTTP        the API (127.0.0.1:7480)
  TARN_OTLP_GRPC   OTLP over gRPC (127.0.0.1:4317)
  TARN_OTLP_HTTP   OTLP over HTTP (127.0.0.1:4318)`
	root.PersistentPreRunE = defaultToBuiltInConfig
	root.PreRunE = func(*cobra.Command, []string) error { return prepareToServe() }
	root.RunE = reloads.survive(runCollector(root, settings, &reloads.lifecycle))
	root.AddCommand(newSQLCommand(), newPromQLCommand(), newLogsCommand(), newTraceCommand(), newImportCommand(), newDemoCommand(),
		newMaintainCommand(), newVerifyCommand(), newRepairCommand(), newBackupCommand(), newRestoreCommand(),
		newUserCommand(), newTokenCommand(), newTenantCommand(), newMigrateCommand(), newFilesCommand(), newMCPCommand())
	return root
}

func buildVersion(version string) string {
	if version != "" {
		return version
	}
	if info, found := debug.ReadBuildInfo(); found && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}
