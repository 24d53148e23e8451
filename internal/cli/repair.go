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
		Use:   "repair",
		Short: "Mend what `tarn verify` finds",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("name a repair: quarantine, reindex or rebuild-catalog")
		},
	}
	dryRun := command.PersistentFlags().Bool("dry-run", false, "say what would be done, and change nothing")
	command.AddCommand(newQuarantineCommand(dryRun), newReindexCommand(dryRun), newRebuildCommand(dryRun))
	return command
}

func newQuarantineCommand(dryRun *bool) *cobra.Command {
	const short = "Take unreadable files out of the lake, so that queries work without their rows"
	command := &cobra.Command{Use: "quarantine", Short: short, Long: short + "." + locationHelp, Args: cobra.NoArgs}
	acceptLoss := command.Flags().Bool("accept-loss", false, "go on even if most of the lake's files are missing")
	return operatorCommand(command, func([]string) (operation[repair.Mending], error) {
		options := repair.QuarantineOptions{DryRun: *dryRun, AcceptLoss: *acceptLoss}
		return operation[repair.Mending]{
			route:   httpapi.QuarantinePath,
			request: options,
			direct: withLake(lake.Options{Inspect: *dryRun}, func(ctx context.Context, l *lake.Lake) (repair.Mending, error) {
				return repair.Quarantine(ctx, l, options)
			}),
			print: printQuarantine,
		}, nil
	})
}

func printQuarantine(out io.Writer, m repair.Mending) {
	for _, file := range m.Files {
		printLine(out, "%s: %s.\n  It held %s of %s, from %s to %s.", file.Path, file.Detail,
			count(file.Rows, "row"), file.Table, file.From.Format(time.RFC3339), file.To.Format(time.RFC3339))
		if file.MovedTo != "" {
			printLine(out, "  It is now %s.", file.MovedTo)
		}
	}
	printLine(out, "%s %d of %s.", verbFor(m.DryRun, "Quarantined", "quarantine"), len(m.Files), count(m.FilesChecked, "file"))
	if m.NeedsAcceptLoss {
		printLine(out, "Most files are missing, as when a disk is not mounted, so that needs --accept-loss.")
	}
}

func newReindexCommand(dryRun *bool) *cobra.Command {
	const short = "Write missing and damaged sidecars again"
	command := &cobra.Command{Use: "reindex", Short: short, Long: short + "." + locationHelp, Args: cobra.NoArgs}
	return operatorCommand(command, func([]string) (operation[repair.Mending], error) {
		return operation[repair.Mending]{
			route:   httpapi.ReindexPath,
			request: httpapi.RepairRequest{DryRun: *dryRun},
			direct: withLake(lake.Options{Inspect: *dryRun}, func(ctx context.Context, l *lake.Lake) (repair.Mending, error) {
				return repair.Reindex(ctx, l, *dryRun)
			}),
			print: printReindex,
		}, nil
	})
}

func printReindex(out io.Writer, m repair.Mending) {
	for _, file := range m.Files {
		printLine(out, "%s: %s.", file.Path, file.Detail)
	}
	printLine(out, "%s %d of %s.", verbFor(m.DryRun, "Reindexed", "reindex"), len(m.Files), count(m.FilesChecked, "file"))
}

func newRebuildCommand(dryRun *bool) *cobra.Command {
	command := &cobra.Command{
		Use:   "rebuild-catalog",
		Short: "Make a new catalog from the Parquet files",
		Long: "Make a new catalog for the lake in TARN_DATA_DIR, from its Parquet files and its write-ahead log. Tarn must be stopped.\n" +
			"The old catalog, if there is one, gives what inlined rows it can, and is kept in quarantine.\n" +
			"If the new catalog would have fewer rows than the old one, it stops and changes nothing.",
		Args: cobra.NoArgs,
	}
	acceptLoss := command.Flags().Bool("accept-loss", false, "go on even if rows that the old catalog has would be lost")
	return operatorCommand(command, func([]string) (operation[repair.Rebuilding], error) {
		return operation[repair.Rebuilding]{
			direct: withLake(lake.Options{WithoutCatalog: true}, func(ctx context.Context, l *lake.Lake) (repair.Rebuilding, error) {
				return repair.RebuildCatalog(ctx, l, repair.RebuildOptions{DryRun: *dryRun, AcceptLoss: *acceptLoss})
			}),
			print: printRebuilding,
		}, nil
	})
}

func printRebuilding(out io.Writer, r repair.Rebuilding) {
	printLine(out, "%s %s from %s, %d from the write-ahead log, and %d from the old catalog.",
		verbFor(r.DryRun, "Recovered", "recover"), count(r.Rows, "row"), count(r.Files, "file"), r.RowsFromLog, r.RowsFromOldCatalog)
	if r.ForeignFiles > 0 {
		printLine(out, "%s %s from %s that another program wrote. Such files go to quarantine.",
			verbFor(r.DryRun, "Recovered", "recover"), count(r.RowsFromForeignFiles, "row"), count(r.ForeignFiles, "file"))
	}
	if r.FilesSuperseded > 0 {
		printLine(out, "%s out %s that merges or retention had replaced.", verbFor(r.DryRun, "Left", "leave"), count(r.FilesSuperseded, "file"))
	}
	for _, loss := range r.Unrecoverable {
		printLine(out, "Cannot recover: %s.", loss)
	}
	for _, loss := range r.Losses {
		printLine(out, "%s %s.", verbFor(r.DryRun, "Lost", "lose"), loss)
	}
	if r.DryRun && len(r.Losses) > 0 {
		printLine(out, "That needs --accept-loss.")
	}
	printLine(out, "Older snapshots and the history of the lake's health are not carried over.")
	if r.OldCatalog != "" {
		printLine(out, "The old catalog is now %s.", r.OldCatalog)
	}
}
