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
	return operatorCommand(&cobra.Command{
		Use: "verify", Short: "Check the catalog, every file and every sidecar", Args: cobra.NoArgs,
		Long: "Read the whole lake, and compare the catalog with the files, the files with their checksums, and the sidecars\n" +
			"with the rows. It changes nothing, and fails if it finds a problem." + whereHelp,
	}, func([]string) (operation[repair.Verification], error) {
		return operation[repair.Verification]{
			route: httpapi.VerifyPath, request: struct{}{}, direct: withLake(lake.Options{Inspect: true}, verify), print: printVerification,
			verdict: func(v repair.Verification) error {
				if len(v.Problems) > 0 {
					return fmt.Errorf("the lake has %s", count(int64(len(v.Problems)), "problem"))
				}
				return nil
			},
		}, nil
	})
}

func verify(ctx context.Context, l *lake.Lake) (repair.Verification, error) {
	return repair.Verify(ctx, l)
}

func printVerification(out io.Writer, v repair.Verification) {
	for _, p := range v.Problems {
		say(out, "%s: %s.\n  %s.", p.Path, p.Detail, p.Remedy)
	}
	say(out, "Checked %s (%s, %s) at snapshot %d, and found %s.",
		count(v.Files, "file"), count(v.Rows, "row"), bytesize.Size(v.Bytes), v.Snapshot, count(int64(len(v.Problems)), "problem"))
}
