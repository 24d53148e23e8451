package maintenanceextension

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensioncapabilities"
	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/backend"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
)

type maintenanceExtension struct {
	config *Config
	logger *zap.Logger
	runner *schedule.Runner
}

var (
	_ extensioncapabilities.Dependent       = (*maintenanceExtension)(nil)
	_ extensioncapabilities.PipelineWatcher = (*maintenanceExtension)(nil)
)

func (e *maintenanceExtension) Dependencies() []component.ID { return []component.ID{e.config.Lake} }

func (e *maintenanceExtension) Start(_ context.Context, host component.Host) error {
	found, err := backend.Find(host, e.config.Lake)
	if err != nil {
		return err
	}
	settings, err := e.config.Settings()
	if err != nil {
		return err
	}
	settings.AwaitsStart = true
	e.runner, err = found.Maintain(settings, e.logger)
	if err != nil {
		return err
	}
	e.runner.GuardDisk()
	return nil
}

// Ready comes once the whole configuration has started. The lake must not keep the settings of one that fails to.
func (e *maintenanceExtension) Ready() error {
	e.runner.Start()
	return nil
}

func (e *maintenanceExtension) NotReady() error { return nil }

func (e *maintenanceExtension) Shutdown(context.Context) error {
	runner := e.runner
	if runner == nil {
		return nil
	}
	e.runner = nil
	return runner.Close()
}
