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

var _ extensioncapabilities.Dependent = (*maintenanceExtension)(nil)

func (e *maintenanceExtension) Dependencies() []component.ID { return []component.ID{e.config.Lake} }

func (e *maintenanceExtension) Start(_ context.Context, host component.Host) error {
	found, err := backend.Find(host, e.config.Lake)
	if err != nil {
		return err
	}
	settings, err := e.config.settings()
	if err != nil {
		return err
	}
	e.runner, err = found.Maintain(settings, e.logger)
	if err != nil {
		return err
	}
	e.runner.Start()
	return nil
}

func (e *maintenanceExtension) Shutdown(context.Context) error {
	runner := e.runner
	if runner == nil {
		return nil
	}
	e.runner = nil
	return runner.Close()
}
