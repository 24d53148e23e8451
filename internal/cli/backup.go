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

const keyHelp = "A backup lacks the key of channels' secrets. Keep control/secret.key of the data directory, or TARN_SECRET_KEY if that is set, somewhere else.\n" +
	"After a restore, put the file back or set the variable."

func newBackupCommand() *cobra.Command {
	return operatorCommand(&cobra.Command{
		Use:   "backup DIR",
		Short: "Copy the lake to a directory, while Tarn runs or not",
		Args:  cobra.ExactArgs(1),
		Long: "Make DIR hold every record acknowledged so far, in place of the backup that it held. Only new files are copied.\n" +
			"A running Tarn writes DIR itself, so it is a path on that machine.\n\n" + keyHelp + locationHelp,
	}, func(args []string) (operation[backup.Summary], error) {
		directory, err := filepath.Abs(args[0])
		return operation[backup.Summary]{
			route:   httpapi.BackupPath,
			request: httpapi.BackupRequest{Directory: directory},
			direct: func(ctx context.Context, at location) (backup.Summary, error) {
				return withBackend(func(ctx context.Context, b *backend.Backend) (backup.Summary, error) {
					if err := encryptBeforeBackup(ctx, at); err != nil {
						return backup.Summary{}, err
					}
					return backup.Write(ctx, b.Lake, b.Writer, directory)
				})(ctx, at)
			},
			print: func(out io.Writer, s backup.Summary) {
				describeBackup(out, s)
				printLine(out, "Copied %s (%s).", count(s.FilesCopied, "new file"), bytesize.Size(s.BytesCopied))
				printLine(out, "%s", keyHelp)
			},
		}, err
	})
}

func describeBackup(out io.Writer, s backup.Summary) {
	printLine(out, "%s holds the lake as of %s: %s in %s (%s).", s.Directory, s.Time.Format(time.RFC3339), count(s.Rows, "row"), count(s.Files, "file"), bytesize.Size(s.Bytes))
}
