package cli

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/xreceiver"
	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/ingest/otlpstatus"
)

const (
	// drainTime is how long all receivers together may wait for their senders.
	drainTime = 3 * time.Second
	// closeTime is what each has after that, to close its ports.
	closeTime = 300 * time.Millisecond
)

var errDrained = otlpstatus.ConsumerError(&errs.Error{
	Kind: errs.TryAgain, RetryAfter: time.Second, Cause: errors.New("the server is stopping or reloading; send it again"),
})

// drain bounds how long receivers take to stop. One waits for every sender, even one that has stalled, and
// until it is done no processor passes on what it holds. Only the Collector's own goroutine uses a drain.
type drain struct {
	// deadline is zero until the first receiver is stopped.
	deadline time.Time
}

// bound returns a factory of the same receivers, which obey the drain.
func (d *drain) bound(factory receiver.Factory) receiver.Factory {
	traces := func(ctx context.Context, settings receiver.Settings, config component.Config, next consumer.Traces) (receiver.Traces, error) {
		r := d.newReceiver(settings)
		gated, err := consumer.NewTraces(gate[ptrace.Traces](r, next.ConsumeTraces), consumer.WithCapabilities(next.Capabilities()))
		if err == nil {
			r.Component, err = factory.CreateTraces(ctx, settings, config, gated)
		}
		return r, err
	}
	logs := func(ctx context.Context, settings receiver.Settings, config component.Config, next consumer.Logs) (receiver.Logs, error) {
		r := d.newReceiver(settings)
		gated, err := consumer.NewLogs(gate[plog.Logs](r, next.ConsumeLogs), consumer.WithCapabilities(next.Capabilities()))
		if err == nil {
			r.Component, err = factory.CreateLogs(ctx, settings, config, gated)
		}
		return r, err
	}
	metrics := func(ctx context.Context, settings receiver.Settings, config component.Config, next consumer.Metrics) (receiver.Metrics, error) {
		r := d.newReceiver(settings)
		gated, err := consumer.NewMetrics(gate[pmetric.Metrics](r, next.ConsumeMetrics), consumer.WithCapabilities(next.Capabilities()))
		if err == nil {
			r.Component, err = factory.CreateMetrics(ctx, settings, config, gated)
		}
		return r, err
	}
	options := []xreceiver.FactoryOption{
		xreceiver.WithTraces(traces, factory.TracesStability()),
		xreceiver.WithLogs(logs, factory.LogsStability()),
		xreceiver.WithMetrics(metrics, factory.MetricsStability()),
	}
	if profiles, found := factory.(xreceiver.Factory); found {
		options = append(options, xreceiver.WithProfiles(profiles.CreateProfiles, profiles.ProfilesStability()))
	}
	if renamed, found := factory.(interface{ DeprecatedAlias() component.Type }); found {
		options = append(options, xreceiver.WithDeprecatedTypeAlias(renamed.DeprecatedAlias()))
	}
	return xreceiver.NewFactory(factory.Type(), factory.CreateDefaultConfig, options...)
}

func (d *drain) newReceiver(settings receiver.Settings) *drainedReceiver {
	d.deadline = time.Time{}
	return &drainedReceiver{drain: d, logger: settings.Logger}
}

// drainedReceiver is left behind if it does not stop in time.
type drainedReceiver struct {
	component.Component
	drain  *drain
	logger *zap.Logger
	closed atomic.Bool
}

func (r *drainedReceiver) Shutdown(ctx context.Context) error {
	defer r.closed.Store(true)
	if r.Component == nil { // it could not be created
		return nil
	}
	if r.drain.deadline.IsZero() {
		r.drain.deadline = time.Now().Add(drainTime)
	}
	wait := max(time.Until(r.drain.deadline), closeTime)
	outcome := make(chan error, 1)
	go func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), wait)
		defer cancel()
		outcome <- r.Component.Shutdown(ctx)
	}()
	select {
	case err := <-outcome:
		if !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	case <-time.After(wait + closeTime):
	}
	r.logger.Warn("Tarn no longer waits for this receiver's senders. They will have to send their open requests again.")
	return nil
}

// gate has a receiver that was left behind acknowledge nothing, since a processor that has stopped takes data and drops it.
func gate[Data any](r *drainedReceiver, consume func(context.Context, Data) error) func(context.Context, Data) error {
	return func(ctx context.Context, data Data) error {
		if r.closed.Load() {
			return errDrained
		}
		err := consume(ctx, data)
		if err == nil && r.closed.Load() {
			return errDrained
		}
		return err
	}
}
