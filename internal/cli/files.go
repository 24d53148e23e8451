package cli

import (
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarnhq/tarn/internal/api/httpapi"
	"github.com/tarnhq/tarn/internal/backend"
	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/ops/filelist"
)

func newFilesCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "files --table TABLE",
		Short: "List a table's Parquet files, for Spark or another engine",
		Args:  cobra.NoArgs,
		Long: "Print the files of one snapshot, one full path or URL a line. Together they have each of its rows once.\n" +
			"Without --snapshot, it first moves inlined rows to Parquet. A listed file can also have rows outside --from and --to." + locationHelp,
		Example: "  tarn files --table spans --from now-7d --hold 2h > spans.txt",
	}
	var request filelist.FilesRequest
	flags := command.Flags()
	flags.StringVar(&request.Table, "table", "", "spans, logs or metrics")
	flags.StringVar(&request.Tenant, "tenant", "", "the tenant (default main)")
	snapshot := flags.Int64("snapshot", 0, "an older snapshot, which must have no inlined rows")
	flags.StringVar(&request.From, "from", "", "leave out the files that end before this time")
	flags.StringVar(&request.To, "to", "", "leave out the files that begin at this time or later")
	flags.StringVar(&request.Hold, "hold", "", "keep the files for this long, as in 2h")
	_ = command.MarkFlagRequired("table") // it is defined above
	return operatorCommand(command, func([]string) (operation[filelist.FileList], error) {
		if flags.Changed("snapshot") {
			request.Snapshot = snapshot
		}
		return operation[filelist.FileList]{
			route:   httpapi.FileListPath,
			request: request,
			direct: withMaintenance(func(ctx context.Context, b *backend.Backend) (filelist.FileList, error) {
				return b.Files.List(ctx, request)
			}),
			print: func(out io.Writer, list filelist.FileList) {
				for _, file := range list.Files {
					printLine(out, "%s", file)
				}
				kept := "They can go when the snapshot expires; --hold keeps them."
				if list.HeldUntil != nil {
					kept = "They are kept until " + list.HeldUntil.Format(time.RFC3339) + "."
				}
				printLine(command.ErrOrStderr(), "Snapshot %d: %s in %s (%s). %s", list.Snapshot, count(list.Rows, "row"), count(int64(len(list.Files)), "file"), bytesize.Size(list.Bytes), kept)
			},
		}, nil
	})
}
