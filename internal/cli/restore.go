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
				if s.Control != nil {
					printRestoredControl(out, *s.Control, *dryRun)
				}
			},
		}, err
	})
}

func printRestoredControl(out io.Writer, c backup.RestoredControl, dryRun bool) {
	printLine(out, "%s %s. Users, their passwords and their roles are as they were then.", verbFor(dryRun, "Ended", "end"), count(c.LoginsEnded, "login"))
	printLine(out, "%s %s.", verbFor(dryRun, "Brought back", "bring back"), count(int64(len(c.Tokens)), "token"))
	if len(c.Tokens) > 0 {
		printTokens(out, c.Tokens)
		printLine(out, "Any that was revoked since the backup works again, until `tarn token revoke ID`.")
	}
	printNeedingKey(out, c.NeedKey)
	if len(c.NeedKey) > 0 {
		printLine(out, "Before you start Tarn, copy the old control/secret.key to the same place in the new data directory, or set TARN_SECRET_KEY. "+
			"If the key is lost, save each of them again.")
	}
}
