package cli

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarnhq/tarn/internal/api/httpapi"
	"github.com/tarnhq/tarn/internal/ops/repair"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

func newRepairCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "repair", Short: "Mend what `tarn verify` finds", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("name a repair: quarantine, reindex or rebuild-catalog")
		},
	}
	dryRun := command.PersistentFlags().Bool("dry-run", false, "say what would be done, and change nothing")
	mending := func(use, short, route string, mend func(context.Context, repair.Lake, bool) (repair.Mending, error), show func(io.Writer, repair.Mending)) *cobra.Command {
		return operatorCommand(&cobra.Command{Use: use, Short: short, Long: short + "." + whereHelp, Args: cobra.NoArgs},
			func([]string) (operation[repair.Mending], error) {
				return operation[repair.Mending]{
					route: route, request: httpapi.RepairRequest{DryRun: *dryRun}, print: show,
					direct: withLake(lake.Options{Inspect: *dryRun}, func(ctx context.Context, l *lake.Lake) (repair.Mending, error) { return mend(ctx, l, *dryRun) }),
				}, nil
			})
	}
	command.AddCommand(
		mending("quarantine", "Take unreadable files out of the lake, so that queries work without their rows", httpapi.QuarantinePath, repair.Quarantine, printQuarantine),
		mending("reindex", "Write missing and damaged sidecars again", httpapi.ReindexPath, repair.Reindex, printReindex),
		newRebuildCommand(dryRun))
	return command
}

func printQuarantine(out io.Writer, m repair.Mending) {
	for _, file := range m.Files {
		say(out, "%s: %s.\n  It held %s of %s, from %s to %s.", file.Path, file.Detail,
			count(file.Rows, "row"), file.Table, file.From.Format(time.RFC3339), file.To.Format(time.RFC3339))
		if file.MovedTo != "" {
			say(out, "  It is now %s.", file.MovedTo)
		}
	}
	say(out, "%s %d of %s.", did(m.DryRun, "Quarantined", "quarantine"), len(m.Files), count(m.FilesChecked, "file"))
}

func printReindex(out io.Writer, m repair.Mending) {
	for _, file := range m.Files {
		say(out, "%s: %s.", file.Path, file.Detail)
	}
	say(out, "%s %d of %s.", did(m.DryRun, "Reindexed", "reindex"), len(m.Files), count(m.FilesChecked, "file"))
}

func newRebuildCommand(dryRun *bool) *cobra.Command {
	return operatorCommand(&cobra.Command{
		Use: "rebuild-catalog", Short: "Make a new catalog from the Parquet files", Args: cobra.NoArgs,
		Long: "Make a new catalog for the lake in TARN_DATA_DIR, from its Parquet files and its write-ahead log. Tarn must be stopped.\n" +
			"The old catalog, if there is one, gives what inlined rows it can, and is kept in quarantine.",
	}, func([]string) (operation[repair.Rebuilding], error) {
		return operation[repair.Rebuilding]{print: printRebuilding, direct: withLake(lake.Options{WithoutCatalog: true},
			func(ctx context.Context, l *lake.Lake) (repair.Rebuilding, error) {
				return repair.RebuildCatalog(ctx, l, *dryRun)
			})}, nil
	})
}

func printRebuilding(out io.Writer, r repair.Rebuilding) {
	say(out, "%s %s from %s, %d from the write-ahead log, and %d from the old catalog.",
		did(r.DryRun, "Recovered", "recover"), count(r.Rows, "row"), count(r.Files, "file"), r.RowsFromLog, r.RowsFromOldCatalog)
	if r.FilesSuperseded > 0 {
		say(out, "%s out %s that merges or retention had replaced.", did(r.DryRun, "Left", "leave"), count(r.FilesSuperseded, "file"))
	}
	for _, loss := range r.Unrecoverable {
		say(out, "Cannot recover: %s.", loss)
	}
	say(out, "Older snapshots and the history of the lake's health are not carried over.")
	if r.OldCatalog != "" {
		say(out, "The old catalog is now %s.", r.OldCatalog)
	}
}
