package cli

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/tarnhq/tarn/internal/backend"
	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/control/documents"
	"github.com/tarnhq/tarn/internal/ops/migrate"
)

type migration struct {
	migrate.Summary
	// NeedKey is the channels that the new nodes' configuration has no key for.
	NeedKey []documents.Secret `json:"need_key,omitempty"`
}

func newMigrateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "migrate --to FILE",
		Short: "Copy an embedded lake to S3 and PostgreSQL",
		Args:  cobra.NoArgs,
		Long: "Copy the lake in TARN_DATA_DIR, with its users, dashboards and alerts, to the bucket and the database that a configuration\n" +
			"names, and read the telemetry back. Tarn must be stopped. The original stays as it is. If it is interrupted, run it again.",
		Example: "  TARN_DATA_DIR=/var/lib/tarn tarn migrate --to configs/scaled.yaml",
	}
	to := command.Flags().StringArray("to", nil, "the configuration of the new nodes")
	_ = command.MarkFlagRequired("to") // it exists
	return operatorCommand(command, func([]string) (operation[migration], error) {
		target, err := locate(command.Context(), *to)
		progress := func(news string) { printLine(command.ErrOrStderr(), "%s", news) }
		return operation[migration]{
			direct: func(ctx context.Context, at location) (done migration, err error) {
				done.Summary, err = withBackend(func(ctx context.Context, b *backend.Backend) (migrate.Summary, error) {
					return migrateTo(ctx, b, target, progress)
				})(ctx, at)
				if err != nil {
					return done, err
				}
				done.NeedKey, err = moveSecrets(ctx, at, target)
				return done, err
			},
			print: printMigration,
		}, err
	})
}

// migrateTo gives the target a temporary data directory, since the one in its configuration is on the new nodes.
func migrateTo(ctx context.Context, b *backend.Backend, target location, progress func(string)) (done migrate.Summary, err error) {
	if err := b.Writer.Flush(ctx); err != nil {
		return done, err
	}
	if target.Directory, err = os.MkdirTemp(b.Lake.Directory().Staging(), "migrate"); err != nil {
		return done, err
	}
	defer os.RemoveAll(target.Directory)
	return migrate.Run(ctx, b.Lake, migrate.Target{Lake: target.Options, ControlURL: target.controlURL, Progress: progress})
}

func printMigration(out io.Writer, s migration) {
	printLine(out, "%s and %s hold %s in %s (%s), all verified.", s.Catalog, s.DataPath, count(s.Rows, "row"), count(s.Files, "file"), bytesize.Size(s.Bytes))
	printLine(out, "Start the new nodes, each with an empty data directory. What the old Tarn stores from now on does not reach them.")
	printNeedingKey(out, s.NeedKey)
	if len(s.NeedKey) > 0 {
		printLine(out, "Give every new node the old Tarn's key as TARN_SECRET_KEY: the text of control/secret.key in its data directory, or of _control/secret.key in its bucket, unless it had that variable.")
	}
}
