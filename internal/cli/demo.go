package cli

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarnhq/tarn/internal/cli/demo"
	"github.com/tarnhq/tarn/internal/otlp/otlpsend"
)

func newDemoCommand() *cobra.Command {
	var feed demo.Feed
	var endIncidentAfter time.Duration
	command := &cobra.Command{
		Use:   "demo",
		Short: "Feed a running Tarn from a simulated shop, with an incident to find",
		Long: "Demo sends the traces, logs and metrics of a simulated online shop to the Tarn at TARN_OTLP_HTTP:\n" +
			"first its recent history, then live data until it is interrupted.",
		Example:      "  tarn demo\n  tarn demo --once --history 30m\n  tarn demo --end-incident-after 2m",
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			feed.Client = otlpsend.New(otlpHTTPEndpoint(), token())
			feed.Out = command.OutOrStdout()
			if command.Flags().Changed("end-incident-after") {
				feed.EndIncidentAfter = &endIncidentAfter
			}
			return feed.Run(ctx)
		},
	}
	flags := command.Flags()
	flags.DurationVar(&feed.History, "history", time.Hour, "how much of the past to send first")
	flags.BoolVar(&feed.Once, "once", false, "stop after the history")
	flags.Uint64Var(&feed.Seed, "seed", 1, "the same seed gives the same traffic")
	flags.DurationVar(&endIncidentAfter, "end-incident-after", 0, "end the incident this long from now, or ago if negative (default never)")
	return command
}
