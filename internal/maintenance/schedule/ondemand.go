package schedule

import (
	"context"

	"github.com/tarnhq/tarn/internal/query/rollup"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/storage/catalog"
)

// OnDemand is maintenance as requests and commands see it, on a node that may have no Runner.
// Each method says what it does without one. It is safe for concurrent use.
type OnDemand struct {
	Lake OnDemandLake
	// Flush makes every acknowledged record visible.
	Flush func(context.Context) error
	// Runner returns an error for the caller if the node has none.
	Runner func() (*Runner, error)
}

// OnDemandLake is what OnDemand needs of the lake.
type OnDemandLake interface {
	Updater
	IsShared() bool
	SnapshotRange(ctx context.Context) (oldest, newest int64, err error)
}

// IsReady reports that no Runner is still waiting for its Start.
func (d OnDemand) IsReady() bool {
	runner, err := d.Runner()
	return err != nil || runner.isReady()
}

// Run runs a task now, and returns the newest snapshot afterwards. Only a flush works without a Runner.
func (d OnDemand) Run(ctx context.Context, task Task) (newest int64, result Result, err error) {
	result, err = d.run(ctx, task)
	if err != nil {
		return 0, result, err
	}
	_, newest, err = d.Lake.SnapshotRange(ctx)
	return newest, result, err
}

func (d OnDemand) run(ctx context.Context, task Task) (Result, error) {
	if task == Flush {
		return Result{}, d.Flush(ctx)
	}
	runner, err := d.Runner()
	if err != nil {
		return Result{}, err
	}
	return runner.Run(ctx, task)
}

// DryRun is Runner.DryRun, with the newest snapshot. It fails without a Runner.
func (d OnDemand) DryRun(ctx context.Context) (newest int64, plan DryRun, err error) {
	runner, err := d.Runner()
	if err != nil {
		return 0, plan, err
	}
	plan, err = runner.DryRun(ctx)
	if err != nil {
		return 0, plan, err
	}
	_, newest, err = d.Lake.SnapshotRange(ctx)
	return newest, plan, err
}

// Uninline is Runner.Uninline. Without a Runner, a node of a shared lake asks the maintainer.
func (d OnDemand) Uninline(ctx context.Context, table catalog.Table) error {
	runner, err := d.Runner()
	switch {
	case err == nil:
		return runner.Uninline(ctx, table)
	case d.Lake.IsShared():
		return AskToUninline(ctx, d.Lake, table)
	default:
		return err
	}
}

// Rollups fails without a Runner.
func (d OnDemand) Rollups() (*rollup.Store, error) {
	runner, err := d.Runner()
	if err != nil {
		return nil, err
	}
	return runner.Rollups, nil
}

// Reports are the SQL tables of the lake's health that the context's caller may read. There are none without a Runner.
func (d OnDemand) Reports(ctx context.Context) []session.Report {
	runner, err := d.Runner()
	if err != nil {
		return nil
	}
	return runner.Health.ReportsFor(ctx)
}
