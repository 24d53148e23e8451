package quotaprocessor

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/processor/processortest"
	"go.uber.org/goleak"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tarnhq/tarn/extension/lakeextension"
	"github.com/tarnhq/tarn/internal/ingest/writepath"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/testkit/componenttest"
	"github.com/tarnhq/tarn/internal/testkit/metertest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func create(t *testing.T, signal otlpdata.Signal, settings componenttest.Settings) (created component.Component) {
	factory := NewFactory()
	config := componenttest.NewConfig(t, factory, settings)
	nop := processortest.NewNopSettings(factory.Type())
	var err error
	switch signal {
	case otlpdata.Traces:
		created, err = factory.CreateTraces(t.Context(), nop, config, consumertest.NewNop())
	case otlpdata.Logs:
		created, err = factory.CreateLogs(t.Context(), nop, config, consumertest.NewNop())
	default:
		created, err = factory.CreateMetrics(t.Context(), nop, config, consumertest.NewNop())
	}
	require.NoError(t, err)
	return created
}

func consume(ctx context.Context, c component.Component, request otlpdata.Request) error {
	switch request.Signal {
	case otlpdata.Traces:
		return c.(consumer.Traces).ConsumeTraces(ctx, request.Traces)
	case otlpdata.Logs:
		return c.(consumer.Logs).ConsumeLogs(ctx, request.Logs)
	default:
		return c.(consumer.Metrics).ConsumeMetrics(ctx, request.Metrics)
	}
}

// This host does not tell the configuration, so the test also shows that the processor then limits by itself.
func TestLifecycle(t *testing.T) {
	for _, signal := range telemetrytest.Signals {
		t.Run(signal.String(), func(t *testing.T) {
			directory := t.TempDir()
			componenttest.CheckLifecycle(t, componenttest.Lifecycle{
				Needs: func(host *componenttest.Host) {
					host.StartExtension(lakeextension.NewFactory(), componenttest.Settings{"directory": directory})
				},
				Create: func(*componenttest.Host) component.Component {
					return create(t, signal, componenttest.Settings{"tenant": "hosts", "default::bytes_per_second": 1})
				},
				Use: func(t *testing.T, host *componenttest.Host, c component.Component, _ int) {
					request := telemetrytest.NewGenerator(1).Request(signal, 20)
					require.NoError(t, consume(t.Context(), c, request))
					require.Equal(t, codes.ResourceExhausted, status.Code(consume(t.Context(), c, request)))
					path, err := writepath.Find(host, writepath.DefaultLake)
					require.NoError(t, err)
					require.Equal(t, []string{`tarn_quota_refusals_total{limit="bytes_per_second",tenant="hosts"} 1`},
						metertest.Lines(path.Metrics, "tarn_quota_refusals_total"))
				},
			})
		})
	}
}
