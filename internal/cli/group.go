package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
)

// commandGroup is a command that only holds others.
func commandGroup(use, short string, commands ...*cobra.Command) *cobra.Command {
	var names []string
	for _, command := range commands {
		names = append(names, command.Name())
	}
	parent := &cobra.Command{
		Use:          use,
		Short:        short,
		Long:         short + "." + locationHelp,
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("name one of " + strings.Join(names, ", "))
		},
	}
	parent.AddCommand(commands...)
	return parent
}
