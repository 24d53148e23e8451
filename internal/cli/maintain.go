package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/tarnhq/tarn/extension/maintenanceextension"
	"github.com/tarnhq/tarn/internal/api/httpapi"
	"github.com/tarnhq/tarn/internal/backend"
	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/maintenance/retention"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

func newMaintainCommand() *cobra.Command {
	tasks := []string{string(schedule.Flush), string(schedule.Merge), string(schedule.Rollup), string(schedule.Cycle)}
	var dryRun bool
	command := operatorCommand(&cobra.Command{
		Use:   "maintain [TASK]",
		Short: "Run a maintenance task now",
		Long: `Run a task now, and wait for it.

  flush    make every acknowledged record visible; the others begin with this
  merge    move inlined rows to Parquet, and join small files
  rollup   bring the rollups up to date
  cycle    apply retention, compact each day, and clean up (the default)` + locationHelp + `
Directly, it applies the retention that the lake was last served with, and refuses a --config that gives another.
A cycle applies new settings at once, without their usual wait, so see first with --dry-run what would go.`,
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: tasks,
	}, func(args []string) (op operation[httpapi.MaintenanceResponse], err error) {
		task := schedule.Cycle
		if len(args) > 0 {
			task = schedule.Task(args[0])
		}
		if !slices.Contains(tasks, string(task)) {
			return op, fmt.Errorf("there is no task %q; the tasks are flush, merge, rollup and cycle", task)
		}
		op.route = httpapi.RunPath
		op.request = httpapi.MaintenanceRequest{Task: task, DryRun: dryRun}
		if dryRun {
			op.print = printDryRun
			op.direct = dryRunStopped
			return op, task.CheckDryRun()
		}
		op.print = printMaintenance
		op.direct = maintainStopped(task)
		return op, nil
	})
	command.Flags().BoolVar(&dryRun, "dry-run", false, "say which rows a cycle would remove, and remove none")
	return command
}

func maintainStopped(task schedule.Task) directFunc[httpapi.MaintenanceResponse] {
	return func(ctx context.Context, at location) (httpapi.MaintenanceResponse, error) {
		return withMaintenance(func(ctx context.Context, b *backend.Backend) (done httpapi.MaintenanceResponse, err error) {
			if task == schedule.Cycle {
				if err := checkSameRetention(ctx, at, b.Lake); err != nil {
					return done, err
				}
			}
			done.Task = task
			done.Snapshot, done.Result, err = b.Tasks.Run(ctx, task)
			return done, err
		})(ctx, at)
	}
}

func dryRunStopped(ctx context.Context, at location) (httpapi.MaintenanceResponse, error) {
	return withLake(lake.Options{Inspect: true}, func(ctx context.Context, l *lake.Lake) (done httpapi.MaintenanceResponse, err error) {
		if err := checkSameRetention(ctx, at, l); err != nil {
			return done, err
		}
		_, newest, err := l.SnapshotRange(ctx)
		if err != nil {
			return done, err
		}
		plan, err := schedule.DryRunStopped(ctx, l)
		return httpapi.DryRunResponse(newest, plan), err
	})(ctx, at)
}

// checkSameRetention keeps a cycle from removing rows by the stored settings when the user has given others.
func checkSameRetention(ctx context.Context, at location, l *lake.Lake) error {
	if at.extensions == nil {
		return nil
	}
	factory := maintenanceextension.NewFactory()
	for id := range at.extensions.ToStringMap() {
		kind, _, _ := strings.Cut(id, "/")
		if kind != factory.Type().String() {
			continue
		}
		config := factory.CreateDefaultConfig().(*maintenanceextension.Config)
		if err := readSection(at.extensions, id, config); err != nil {
			return err
		}
		settings, err := config.Settings()
		if err != nil {
			return err
		}
		if err := settings.Chosen.CheckStored(ctx, l); err != nil {
			return err
		}
	}
	return nil
}

func printDryRun(out io.Writer, done httpapi.MaintenanceResponse) {
	plan := done.WouldRemove
	printLine(out, "Retention: %s.", plan.Retention)
	if len(plan.Tables) == 0 {
		printLine(out, "A cycle would remove no rows.")
	} else {
		printLine(out, "A cycle would remove %s:", count(done.Removed.RowsDropped, "row"))
		printAsTable([]string{"tenant", "table", "rows", "size", "from", "to"}, func(r retention.Removal) []string {
			return []string{r.Tenant, r.Table, humanize.Comma(r.Rows), bytesize.Size(r.Bytes).String(), formatTime(r.From), formatTime(r.To)}
		})(out, plan.Tables)
	}
	if plan.Estimate != "" {
		printLine(out, "This is an estimate: %s.", plan.Estimate)
	}
	if plan.WaitsUntil != nil {
		printLine(out, "These settings are new. A Tarn that runs with them waits until %s, and `tarn maintain` applies them at once.", formatTime(*plan.WaitsUntil))
	}
}

func printMaintenance(out io.Writer, done httpapi.MaintenanceResponse) {
	if done.Applied != "" {
		printLine(out, "Applied the new settings that were waiting: %s.", done.Applied)
	}
	if m := done.Merged; m.Merges > 0 {
		printLine(out, "Merged %s and %s (%s, %s) into %s (%s).", count(m.FilesIn, "file"), count(m.SlicesIn, "inlined slice"), count(m.Rows, "row"),
			bytesize.Size(m.BytesIn), count(m.Merges, "file"), bytesize.Size(m.BytesOut))
	}
	r := done.Removed
	if r.RowsDropped > 0 {
		printLine(out, "Retention removed %s.", count(r.RowsDropped, "row"))
	}
	if r.SnapshotsExpired+r.FilesDeleted+r.OrphansDeleted > 0 {
		printLine(out, "Expired %s, and deleted %s and %s.", count(r.SnapshotsExpired, "snapshot"), count(r.FilesDeleted, "old file"), count(r.OrphansDeleted, "orphan"))
	}
	for _, path := range r.OrphansSetAside {
		printLine(out, "Set aside %s, which has rows that the catalog does not know.", path)
	}
	printLine(out, "The %s is done, at snapshot %d.", done.Task, done.Snapshot)
}
