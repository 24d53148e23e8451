package cli

import (
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/tarnhq/tarn/configs"
	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/base/cores"
	"github.com/tarnhq/tarn/internal/base/memory"
)

// defaultToBuiltInConfig sets the flag, because the Collector drops its own default as soon as it sees --set.
func defaultToBuiltInConfig(command *cobra.Command, _ []string) error {
	config := command.Flags().Lookup("config")
	if config == nil || config.Changed {
		return nil
	}
	// An operator's command has a flag of the same name, for which no value means TARN_DATA_DIR.
	if config.Value.Type() == "stringArray" {
		return nil
	}
	return config.Value.Set("yaml:" + configs.Local)
}

// prepareToServe sets up the memory and the scheduler of the whole process.
func prepareToServe() error {
	if _, err := memory.Plan(); err != nil {
		return err
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(memory.Heap.Size()))
	}
	memory.Start(uint64(min(40*bytesize.MiB, memory.Available()/8)))
	memory.ReleaseWhenIdle()
	memory.ReleaseWhenShort()
	cores.AddSpares()
	return nil
}
