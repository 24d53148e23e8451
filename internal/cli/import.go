package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarnhq/tarn/internal/cli/importer"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

func newImportCommand() *cobra.Command {
	var signalName string
	var shiftToNow bool
	command := &cobra.Command{
		Use:   "import FILE...",
		Short: "Send OTLP files to a running Tarn",
		Long: `Send OTLP files to the Tarn at TARN_OTLP_HTTP, with TARN_TOKEN if it is set. A FILE of - is standard input.

A file may hold JSON, JSON Lines, protobuf or the file exporter's framed messages, or traces
downloaded from Tempo, Grafana or Jaeger, and may be compressed with gzip or zstd. Format and
signal are detected from the content.

A record that cannot be read is reported, the rest are imported, and the exit status is 1.

However old they are, records stay for retention's max_age from their arrival, unless the lake
has a grace of its own or reaches max_bytes.

With --shift-to-now, files whose times overlap or lie within an hour of each other are one
capture. Each capture moves as a whole, so that its newest record lands at the present.`,
		Example: `  tarn import traces.jsonl.gz logs.json
  tarn import --shift-to-now capture/*`,
		Args:         cobra.MinimumNArgs(1),
		SilenceUsage: true,
		RunE: func(command *cobra.Command, paths []string) (err error) {
			options := importer.Options{
				Endpoint: otlpHTTPEndpoint(),
				Token:    token(),
				Stdin:    command.InOrStdin(),
				Stdout:   command.OutOrStdout(),
				Stderr:   command.ErrOrStderr(),
			}
			if signalName != "" {
				if options.Signal, err = otlpdata.ParseSignal(signalName); err != nil {
					return fmt.Errorf("--signal: %w", err)
				}
			}
			if shiftToNow {
				options.ShiftTo = time.Now()
			}
			return importer.Run(command.Context(), paths, options)
		},
	}
	command.Flags().BoolVar(&shiftToNow, "shift-to-now", false, "move times so that the newest record of each capture lands at the present")
	command.Flags().StringVar(&signalName, "signal", "", "traces, logs or metrics: the signal of protobuf that fits more than one")
	return command
}
