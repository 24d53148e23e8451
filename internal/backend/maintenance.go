package backend

import (
	"context"
	"errors"

	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/query/rollup"
	"github.com/tarnhq/tarn/internal/query/session"
)

// ErrNoMaintenance means that the configuration lacks the extension.
var ErrNoMaintenance = errors.New("this needs the maintenance extension; define it under extensions, and list it in service::extensions")

// Maintain gives the lake its one Runner, which the caller starts if it likes, and closes before the Backend.
func (b *Backend) Maintain(settings schedule.Settings, logger *zap.Logger) (*schedule.Runner, error) {
	runner := schedule.New(b.Lake, b.Writer, settings, b.engineOptions, logger)
	if !b.maintenance.CompareAndSwap(nil, runner) {
		return nil, errors.New("a lake can have only one maintenance extension")
	}
	runner.Health.RegisterGauges(b.Metrics)
	return runner, nil
}

// Maintenance returns the Runner.
func (b *Backend) Maintenance() (*schedule.Runner, error) {
	if runner := b.maintenance.Load(); runner != nil {
		return runner, nil
	}
	return nil, ErrNoMaintenance
}

func (b *Backend) rollups() (*rollup.Store, error) {
	runner, err := b.Maintenance()
	if err != nil {
		return nil, err
	}
	return runner.Rollups, nil
}

// Reports are the SQL tables of the lake's health. They speak of every tenant, so only a caller who sees all gets them.
func (b *Backend) Reports(ctx context.Context) []session.Report {
	runner, err := b.Maintenance()
	if err != nil || !access.From(ctx).May(access.ViewAll) {
		return nil
	}
	return runner.Health.Reports()
}

// RunTask runs a task now, and returns the newest snapshot afterwards. A flush needs no Runner.
func (b *Backend) RunTask(ctx context.Context, task schedule.Task) (newest int64, result schedule.Result, err error) {
	runner, err := b.Maintenance()
	if task == schedule.Flush {
		err = b.Writer.Flush(ctx)
	} else if err == nil {
		result, err = runner.Run(ctx, task)
	}
	if err == nil {
		_, newest, err = b.Lake.SnapshotRange(ctx)
	}
	return newest, result, err
}
