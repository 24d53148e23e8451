package lakeextension

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	sdk "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.uber.org/goleak"

	"github.com/tarnhq/tarn/internal/backend"
	"github.com/tarnhq/tarn/internal/ingest/writepath"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/componenttest"
	"github.com/tarnhq/tarn/internal/testkit/metertest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// writeLogs finds the lake as another component would, and has it acknowledge three records.
func writeLogs(t *testing.T, host component.Host) *backend.Backend {
	b, err := backend.Find(host, writepath.DefaultLake)
	require.NoError(t, err)
	logs := telemetrytest.NamedLogs("a", 3, time.Now())
	require.NoError(t, b.Writer.Write(t.Context(), schema.DefaultTenant, telemetrytest.Convert(logs)))
	return b
}

func TestLifecycle(t *testing.T) {
	settings := componenttest.Settings{"directory": t.TempDir()}
	componenttest.CheckLifecycle(t, componenttest.Lifecycle{
		Create: func(host *componenttest.Host) component.Component { return host.NewExtension(NewFactory(), settings) },
		Use: func(t *testing.T, host *componenttest.Host, _ component.Component, run int) {
			b := writeLogs(t, host)
			require.NoError(t, b.Writer.Flush(t.Context()))
			usage, err := b.Lake.Usage(t.Context())
			require.NoError(t, err)
			var stored int64
			for _, table := range usage {
				stored += table.Rows
			}
			require.EqualValues(t, 3*(run+1), stored, "a reload keeps the rows of the run before")
		},
	})
}

func TestItCanBeFoundOnlyWhileItRuns(t *testing.T) {
	host := componenttest.NewHost(t)
	created := host.NewExtension(NewFactory(), componenttest.Settings{"directory": t.TempDir()})
	_, err := backend.Find(host, writepath.DefaultLake)
	require.ErrorContains(t, err, "there is no lake extension")
	require.NoError(t, host.Start(created))
	_, err = backend.Find(host, writepath.DefaultLake)
	require.NoError(t, err)
	host.Shutdown()
	_, err = backend.Find(host, writepath.DefaultLake)
	require.ErrorContains(t, err, "there is no lake extension")
}

func TestAStartThatFailsLeavesTheDirectoryToItsOwner(t *testing.T) {
	settings := componenttest.Settings{"directory": t.TempDir()}
	owner := componenttest.NewHost(t)
	owner.StartExtension(NewFactory(), settings)

	second := componenttest.NewHost(t)
	require.ErrorIs(t, second.Start(second.NewExtension(NewFactory(), settings)), lake.ErrLocked)
	second.Shutdown()
	require.True(t, writeLogs(t, owner).Lake.Directory().IsInUse())
}

func TestAStartThatFailsHalfwayReleasesTheDirectory(t *testing.T) {
	directory := lake.Directory(t.TempDir())
	settings := componenttest.Settings{"directory": string(directory)}
	// DuckDB comes last, and cannot make its directory under a file.
	obstacle := filepath.Dir(directory.Spill())
	require.NoError(t, os.WriteFile(obstacle, nil, 0o600))
	host := componenttest.NewHost(t)
	require.ErrorContains(t, host.Start(host.NewExtension(NewFactory(), settings)), obstacle)
	require.FileExists(t, directory.Catalog(), "the start got as far as opening the lake")
	require.False(t, directory.IsInUse())

	require.NoError(t, os.Remove(obstacle))
	host.StartExtension(NewFactory(), settings)
}

func collect(t *testing.T, reader sdk.Reader) map[string]metricdata.Aggregation {
	var collected metricdata.ResourceMetrics
	require.NoError(t, reader.Collect(t.Context(), &collected))
	byName := map[string]metricdata.Aggregation{}
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			byName[m.Name] = m.Data
		}
	}
	return byName
}

func TestOwnMetricsReachTheMeterProviderUntilShutdown(t *testing.T) {
	reader := sdk.NewManualReader()
	host := componenttest.NewHost(t)
	host.Telemetry.MeterProvider = sdk.NewMeterProvider(sdk.WithReader(reader))
	host.StartExtension(NewFactory(), componenttest.Settings{"directory": t.TempDir()})
	b := writeLogs(t, host)

	exported := collect(t, reader)
	require.IsType(t, metricdata.Sum[int64]{}, exported["tarn_ingest_rows_total"])
	var rows int64
	for _, point := range exported["tarn_ingest_rows_total"].(metricdata.Sum[int64]).DataPoints {
		rows += point.Value
	}
	require.EqualValues(t, 3, rows)
	require.IsType(t, metricdata.Histogram[float64]{}, exported["tarn_wal_append_seconds"])
	require.IsType(t, metricdata.Gauge[float64]{}, exported["tarn_wal_bytes"])
	require.Contains(t, metertest.Lines(b.Metrics, "tarn_ingest_rows_total"), `tarn_ingest_rows_total{table="logs"} 3`)

	host.Shutdown()
	require.NotContains(t, collect(t, reader), "tarn_wal_bytes", "a gauge must not read a lake that has closed")
}
