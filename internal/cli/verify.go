package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/tarnhq/tarn/internal/api/httpapi"
	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/ops/repair"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

func newVerifyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "verify",
		Short: "Check the catalog, every file and every sidecar",
		Long: "Read the whole lake, and compare the catalog with the files, the files with their checksums, and the sidecars\n" +
			"with the rows. It changes nothing, and fails if it finds a problem." + locationHelp,
		Args: cobra.NoArgs,
	}
	return operatorCommand(command, func([]string) (operation[repair.Verification], error) {
		return operation[repair.Verification]{
			route:   httpapi.VerifyPath,
			request: struct{}{},
			direct: withLake(lake.Options{Inspect: true}, func(ctx context.Context, l *lake.Lake) (repair.Verification, error) {
				return repair.Verify(ctx, l)
			}),
			print: printVerification,
			check: func(v repair.Verification) error {
				if len(v.Problems) > 0 {
					return fmt.Errorf("the lake has %s", count(int64(len(v.Problems)), "problem"))
				}
				return nil
			},
		}, nil
	})
}

func printVerification(out io.Writer, v repair.Verification) {
	for _, p := range v.Problems {
		printLine(out, "%s: %s.\n  %s.", p.Path, p.Detail, p.Remedy)
	}
	printLine(out, "Checked %s (%s, %s) at snapshot %d, and found %s.",
		count(v.Files, "file"), count(v.Rows, "row"), bytesize.Size(v.Bytes), v.Snapshot, count(int64(len(v.Problems)), "problem"))
}
