package cli

import (
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/tarnhq/tarn/configs"
	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/base/memory"
)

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
