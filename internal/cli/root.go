// Package cli is the tarn command: the Collector itself, and one file for each subcommand.
package cli

import (
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/featuregate"
	"go.opentelemetry.io/collector/otelcol"

	"github.com/tarnhq/tarn/configs"
	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/base/memory"
)

// NewRootCommand returns the command of a Collector made of components. With no version, it reports the module's.
func NewRootCommand(version string, components func() (otelcol.Factories, error)) *cobra.Command {
	// A replica or a maintainer has extensions alone. A Collector in which that is standard has no such gate.
	_ = featuregate.GlobalRegistry().Set("service.AllowNoPipelines", true)
	reloads := &reloads{components: components}
	root := otelcol.NewCommand(otelcol.CollectorSettings{
		BuildInfo: component.BuildInfo{Command: "tarn", Description: "Tarn", Version: buildVersion(version)},
		Factories: reloads.beginLoad,
		ConfigProviderSettings: otelcol.ConfigProviderSettings{ResolverSettings: confmap.ResolverSettings{
			ProviderFactories: providers(reloads.files()),
		}},
	})
	root.Short = "An OpenTelemetry Collector that is also the backend"
	root.Long = `With no command, tarn takes OTLP and serves queries until it is stopped.

With no --config it runs its built-in configuration, which --set changes, and which reads:
  TARN_DATA_DIR    the data directory (./data)
  TARN_HTTP        the API (127.0.0.1:7480)
  TARN_OTLP_GRPC   OTLP over gRPC (127.0.0.1:4317)
  TARN_OTLP_HTTP   OTLP over HTTP (127.0.0.1:4318)`
	root.PersistentPreRunE = defaultToBuiltInConfig
	root.PreRunE = func(*cobra.Command, []string) error { return prepareToServe() }
	root.RunE = reloads.survive(root.RunE)
	root.AddCommand(newSQLCommand(), newLogsCommand(), newTraceCommand(), newImportCommand(), newDemoCommand(),
		newMaintainCommand(), newVerifyCommand(), newRepairCommand(), newBackupCommand(), newRestoreCommand(),
		newUserCommand(), newTokenCommand(), newTenantCommand(), newMigrateCommand(), newFilesCommand(), newMCPCommand())
	return root
}

// defaultToBuiltInConfig sets the flag, because the Collector drops its own default as soon as it sees --set.
func defaultToBuiltInConfig(command *cobra.Command, _ []string) error {
	if config := command.Flags().Lookup("config"); config != nil && !config.Changed && config.Value.Type() != "stringArray" { // that is an operator's command
		return config.Value.Set("yaml:" + configs.Local)
	}
	return nil
}

func prepareToServe() error {
	if _, err := memory.Stated(); err != nil {
		return err
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		// Go would let its heap double. The rest is for DuckDB's queries and rollups, SQLite, and the program itself.
		debug.SetMemoryLimit(int64(memory.Available() / 2))
	}
	memory.Start(uint64(min(128*bytesize.MiB, memory.Available()/8)))
	memory.ReleaseWhenIdle()
	holdSignals()
	return nil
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
