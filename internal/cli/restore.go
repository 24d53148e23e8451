package cli

import (
	"context"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tarnhq/tarn/internal/ops/backup"
)

func newRestoreCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "restore DIR",
		Short:   "Copy a backup into a new data directory",
		Args:    cobra.ExactArgs(1),
		Long:    "Copy the backup in DIR into TARN_DATA_DIR, which must hold no lake, checking every file on the way.",
		Example: "  TARN_DATA_DIR=/var/lib/tarn tarn restore /mnt/backup/tarn",
	}
	dryRun := command.Flags().Bool("dry-run", false, "only check the backup's files against their checksums")
	skipDamaged := command.Flags().Bool("skip-damaged", false, "go on without data files that are damaged or missing")
	return operatorCommand(command, func(args []string) (operation[backup.Summary], error) {
		var into string
		from, err := filepath.Abs(args[0])
		return operation[backup.Summary]{
			direct: func(ctx context.Context, at location) (backup.Summary, error) {
				into = at.Directory
				if *dryRun {
					return backup.Check(ctx, from)
				}
				return backup.Restore(ctx, from, at.Options, *skipDamaged)
			},
			print: func(out io.Writer, s backup.Summary) {
				describeBackup(out, s)
				printLine(out, "%s it to %s.", verbFor(*dryRun, "Restored", "restore"), into)
				for _, path := range s.Skipped {
					printLine(out, "Left out %s, which is damaged or missing. Run `tarn verify` for the remedy.", path)
				}
			},
		}, err
	})
}
