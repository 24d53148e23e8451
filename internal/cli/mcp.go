package cli

import (
	"github.com/spf13/cobra"

	"github.com/tarnhq/tarn/internal/api/mcpapi"
)

func newMCPCommand() *cobra.Command {
	return &cobra.Command{
		Use:          "mcp",
		Short:        "Serve MCP over standard input and output",
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		Long: `Serve MCP over standard input and output, for a client that starts its servers as commands.

The tools are those of the Tarn at TARN_HTTP, used with TARN_TOKEN and in TARN_TENANT.`,
		RunE: func(command *cobra.Command, _ []string) error {
			return mcpapi.Relay(command.Context(), apiClient(), command.Root().Version)
		},
	}
}
