// Command tarn is an OpenTelemetry Collector that is also the backend.
package main

import (
	"os"

	"github.com/tarnhq/tarn/internal/cli"
)

// version is set by the linker.
var version string

func main() {
	if err := cli.NewRootCommand(version, components).Execute(); err != nil {
		os.Exit(1) // cobra has printed it
	}
}
