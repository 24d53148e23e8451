package cli

import (
	"context"
	"io"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarnhq/tarn/internal/api/httpapi"
	"github.com/tarnhq/tarn/internal/backend"
	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/ops/backup"
)

func newBackupCommand() *cobra.Command {
	return operatorCommand(&cobra.Command{
		Use: "backup DIR", Short: "Copy the lake to a directory, while Tarn runs or not", Args: cobra.ExactArgs(1),
		Long: "Make DIR hold every record acknowledged so far, in place of the backup that it held. Only new files are copied.\n" +
			"A running Tarn writes DIR itself, so it is a path on that machine." + whereHelp,
	}, func(args []string) (operation[backup.Summary], error) {
		directory, err := filepath.Abs(args[0])
		return operation[backup.Summary]{
			route: httpapi.BackupPath, request: httpapi.BackupRequest{Directory: directory},
			direct: withBackend(func(ctx context.Context, b *backend.Backend) (backup.Summary, error) {
				return backup.Write(ctx, b.Lake, b.Writer, directory)
			}),
			print: func(out io.Writer, s backup.Summary) {
				describeBackup(out, s)
				say(out, "Copied %s (%s).", count(s.FilesCopied, "new file"), bytesize.Size(s.BytesCopied))
			},
		}, err
	})
}

func describeBackup(out io.Writer, s backup.Summary) {
	say(out, "%s holds the lake as of %s: %s in %s (%s).", s.Directory, s.Time.Format(time.RFC3339), count(s.Rows, "row"), count(s.Files, "file"), bytesize.Size(s.Bytes))
}

func newRestoreCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "restore DIR", Short: "Copy a backup into a new data directory", Args: cobra.ExactArgs(1),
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
				say(out, "%s it to %s.", did(*dryRun, "Restored", "restore"), into)
				for _, path := range s.Skipped {
					say(out, "Left out %s, which is damaged or missing. Run `tarn verify` for the remedy.", path)
				}
			},
		}, err
	})
}
