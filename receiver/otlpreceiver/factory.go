// Package otlpreceiver is Tarn's otlp receiver. It takes the place of the Collector's, with the same settings,
// and decodes requests straight into rows where a pipeline has only Tarn's components.
package otlpreceiver

import (
	"context"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configgrpc"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"

	"github.com/tarnhq/tarn/internal/ingest/admission"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

// NewFactory returns the factory of the otlp receiver.
func NewFactory() receiver.Factory {
	const stability = component.StabilityLevelBeta
	admission.BoundGRPCDecompression() // a Collector makes its factories before it starts anything
	f := &factory{receivers: map[*Config]*otlpReceiver{}}
	return receiver.NewFactory(component.MustNewType("otlp"), defaultConfig,
		receiver.WithTraces(f.createTraces, stability),
		receiver.WithLogs(f.createLogs, stability),
		receiver.WithMetrics(f.createMetrics, stability))
}

func defaultConfig() component.Config {
	grpc := configgrpc.NewDefaultServerConfig()
	grpc.NetAddr.Endpoint = "localhost:4317"
	grpc.ReadBufferSize = 512 << 10

	http := HTTPConfig{Server: confighttp.NewDefaultServerConfig(), TracesPath: "/v1/traces", LogsPath: "/v1/logs", MetricsPath: "/v1/metrics"}
	http.Server.NetAddr.Endpoint = "localhost:4318"
	http.Server.WriteTimeout = 0 // a pipeline may take any time
	http.Server.ReadHeaderTimeout = 0
	return &Config{Protocols: Protocols{GRPC: configoptional.Default(grpc), HTTP: configoptional.Default(http)}}
}

// factory gives all the signals of one configuration the same receiver, since they share its ports.
type factory struct {
	mu        sync.Mutex
	receivers map[*Config]*otlpReceiver
}

type consumeFunc = func(context.Context, otlpdata.Request) error

func (f *factory) join(settings receiver.Settings, config component.Config, signal otlpdata.Signal, consume consumeFunc) *otlpReceiver {
	f.mu.Lock()
	defer f.mu.Unlock()
	key := config.(*Config)
	if f.receivers[key] == nil {
		f.receivers[key] = &otlpReceiver{settings: settings, config: key, consumers: map[otlpdata.Signal]consumeFunc{}, forget: func() { f.forget(key) }}
	}
	f.receivers[key].consumers[signal] = consume
	return f.receivers[key]
}

func (f *factory) forget(config *Config) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.receivers, config)
}

func (f *factory) createTraces(_ context.Context, settings receiver.Settings, config component.Config, next consumer.Traces) (receiver.Traces, error) {
	return f.join(settings, config, otlpdata.Traces, func(ctx context.Context, r otlpdata.Request) error { return next.ConsumeTraces(ctx, r.Traces) }), nil
}

func (f *factory) createLogs(_ context.Context, settings receiver.Settings, config component.Config, next consumer.Logs) (receiver.Logs, error) {
	return f.join(settings, config, otlpdata.Logs, func(ctx context.Context, r otlpdata.Request) error { return next.ConsumeLogs(ctx, r.Logs) }), nil
}

func (f *factory) createMetrics(_ context.Context, settings receiver.Settings, config component.Config, next consumer.Metrics) (receiver.Metrics, error) {
	return f.join(settings, config, otlpdata.Metrics, func(ctx context.Context, r otlpdata.Request) error { return next.ConsumeMetrics(ctx, r.Metrics) }), nil
}
