package ducklakeexporter

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.uber.org/goleak"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tarnhq/tarn/extension/lakeextension"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/ingest/writepath"
	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/componenttest"
	"github.com/tarnhq/tarn/internal/testkit/faultfs"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/metertest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func create(t *testing.T, signal otlpdata.Signal, settings componenttest.Settings) (created component.Component) {
	factory := NewFactory()
	config := componenttest.NewConfig(t, factory, settings)
	nop := exportertest.NewNopSettings(factory.Type())
	var err error
	switch signal {
	case otlpdata.Traces:
		created, err = factory.CreateTraces(t.Context(), nop, config)
	case otlpdata.Logs:
		created, err = factory.CreateLogs(t.Context(), nop, config)
	default:
		created, err = factory.CreateMetrics(t.Context(), nop, config)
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

func TestLifecycle(t *testing.T) {
	for _, signal := range telemetrytest.Signals {
		t.Run(signal.String(), func(t *testing.T) {
			directory := t.TempDir()
			componenttest.CheckLifecycle(t, componenttest.Lifecycle{
				Needs: func(host *componenttest.Host) {
					host.StartExtension(lakeextension.NewFactory(), componenttest.Settings{"directory": directory})
				},
				Create: func(*componenttest.Host) component.Component { return create(t, signal, nil) },
				Use: func(t *testing.T, host *componenttest.Host, c component.Component, run int) {
					require.NoError(t, consume(t.Context(), c, telemetrytest.NewGenerator(uint64(run)).Request(signal, 5)))
					path, err := writepath.Find(host, writepath.DefaultLake)
					require.NoError(t, err)
					require.Equal(t, []string{`tarn_ingest_rows_total{table="` + telemetrytest.TableOf(signal).Name + `"} 5`},
						metertest.Lines(path.Metrics, "tarn_ingest_rows_total"))
				},
			})
			require.Equal(t, 10, laketest.Open(t, laketest.In(directory)).Read(telemetrytest.TableOf(signal)).Len, "each shutdown flushed")
		})
	}
}

// openLake has the settings that startLogs gives an exporter.
func openLake(t *testing.T) (*laketest.Lake, *faultfs.FS) {
	disk, err := faultfs.New(t.TempDir())
	require.NoError(t, err)
	options := laketest.In(disk.Root())
	options.Lake.Files = disk
	options.Settings = writer.DefaultSettings
	options.Settings.MaxBufferBytes = 64 << 10
	return laketest.Open(t, options), disk
}

func startLogs(t *testing.T, l *laketest.Lake, login bool, tenant string) exporter.Logs {
	host := l.Host()
	host.Path.Login = login
	created := create(t, otlpdata.Logs, componenttest.Settings{"tenant": tenant, "max_buffer_bytes": "64KiB"})
	require.NoError(t, created.Start(t.Context(), host))
	t.Cleanup(func() { require.NoError(t, created.Shutdown(context.Background())) })
	return created.(exporter.Logs)
}

func logs(service string, count int) otlpdata.Request {
	return telemetrytest.NamedLogs(service, count, telemetrytest.Epoch)
}

func TestWhoseRowsTheyAre(t *testing.T) {
	l, _ := openLake(t)
	shop := access.With(t.Context(), access.Caller{Tenant: "shop"})
	require.NoError(t, consume(t.Context(), startLogs(t, l, false, ""), logs("nobody's", 1)))
	require.NoError(t, consume(t.Context(), startLogs(t, l, true, "hosts"), logs("the exporter's", 1)))
	require.NoError(t, consume(shop, startLogs(t, l, true, "hosts"), logs("the token's", 1)))

	refusal := consume(t.Context(), startLogs(t, l, true, ""), logs("refused", 1))
	require.Equal(t, codes.Unauthenticated, status.Code(refusal))
	require.True(t, consumererror.IsPermanent(refusal))

	require.NoError(t, l.Writer.Flush(t.Context()))
	for tenant, service := range map[string]string{"main": "nobody's", "hosts": "the exporter's", "shop": "the token's"} {
		batch, err := l.ReadAt(tenant, schema.Logs.Table, lake.Newest)
		require.NoError(t, err)
		require.Equal(t, map[string]int{service: 1}, laketest.CountByService(batch))
	}
}

func TestARequestLargerThanTheBufferIsRefusedForGood(t *testing.T) {
	l, _ := openLake(t)
	refusal := consume(t.Context(), startLogs(t, l, false, ""), logs("huge", 10_000))
	require.Equal(t, codes.InvalidArgument, status.Code(refusal))
	require.True(t, consumererror.IsPermanent(refusal))
	require.ErrorContains(t, refusal, "send smaller batches")
}

func TestWithLoginASenderIsNotToldWhoseFileFailed(t *testing.T) {
	l, disk := openLake(t)
	disk.SetHook(func(faultfs.Op) error { return errors.New("writing zebra/logs/a.parquet") })
	defer disk.SetHook(nil)
	require.ErrorContains(t, consume(t.Context(), startLogs(t, l, false, "main"), logs("a", 1)), "zebra")

	withLogin := startLogs(t, l, true, "main")
	told := consume(t.Context(), withLogin, logs("a", 1))
	require.NotContains(t, told.Error(), "zebra")
	require.Equal(t, codes.Unavailable, status.Code(told))
	require.NotEmpty(t, status.Convert(told).Details(), "it has a delay")

	l.Writer.SetGuard(func() error { return errors.New("the disk is at its floor") })
	require.ErrorContains(t, consume(t.Context(), withLogin, logs("a", 1)), "floor", "that names no file")
}

func TestExportersOfOneLakeMustAgree(t *testing.T) {
	l, _ := openLake(t)
	other := create(t, otlpdata.Logs, componenttest.Settings{"ack": "commit"})
	require.ErrorContains(t, other.Start(t.Context(), l.Host()), "may differ only in their tenant")
}

func TestTheWritingComponentsLinkNothingAboveIngest(t *testing.T) {
	packages, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".", "../../processor/quotaprocessor").Output()
	require.NoError(t, err)
	require.Contains(t, string(packages), "tarn/internal/ingest/writer")
	for name := range strings.FieldsSeq(string(packages)) {
		require.NotRegexp(t, `tarn/internal/(backend|query|maintenance|ops|monitor|ai|api|cli)\b|duckdb`, name)
	}
}
