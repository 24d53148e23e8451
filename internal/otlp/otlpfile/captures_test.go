package otlpfile

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/open-telemetry/opentelemetry-collector-contrib/exporter/fileexporter"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/exporter/exportertest"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/testkit/shareddata"
)

func TestRealCaptures(t *testing.T) {
	check := func(name string, signal otlpdata.Signal, wantRequests, wantRecords int) {
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			file, err := os.Open(shareddata.Path(t, "data/"+name))
			require.NoError(t, err)
			defer file.Close()

			var requests, records int
			for request, err := range Requests(file, OnWarning(func(warning *Error) { t.Error(warning) })) {
				require.NoError(t, err)
				require.Equal(t, signal, request.Signal)
				requests++
				records += request.Records()

				asProtobuf := mustRead(t, marshal(t, request))
				require.Len(t, asProtobuf, 1)
				require.Equal(t, signal, asProtobuf[0].Signal)
			}
			assert.Equal(t, wantRequests, requests)
			assert.Equal(t, wantRecords, records)
		})
	}
	check("otlp/demo-2024-12-traces.jsonl.gz", otlpdata.Traces, 465, 64_151)
	check("otlp/demo-2024-12-traces.pb.zst", otlpdata.Traces, 465, 64_151)
	check("otlp/demo-2024-11-logs.jsonl.gz", otlpdata.Logs, 617, 1443)
	check("otlp/demo-2024-11-metrics.jsonl.gz", otlpdata.Metrics, 82, 4651)
	check("otlp/demo-2024-09-metrics.jsonl.gz", otlpdata.Metrics, 61, 11_680)
	check("otlp/host-and-collector-metrics.jsonl.gz", otlpdata.Metrics, 1407, 208_352)
	check("spec-examples/trace.json", otlpdata.Traces, 1, 1)
	check("spec-examples/logs.json", otlpdata.Logs, 1, 1)
	check("spec-examples/events.json", otlpdata.Logs, 1, 1)
	check("spec-examples/metrics.json", otlpdata.Metrics, 1, 4)
}

func TestFileExporterOutput(t *testing.T) {
	want, err := ReadAll("testdata/mixed.jsonl")
	require.NoError(t, err)

	check := func(format, compression string) {
		t.Run(format+" "+compression, func(t *testing.T) {
			factory := fileexporter.NewFactory()
			config := factory.CreateDefaultConfig().(*fileexporter.Config)
			config.Path = filepath.Join(t.TempDir(), "exported")
			config.FormatType, config.Compression, config.Rotation = format, compression, nil
			ctx, settings := t.Context(), exportertest.NewNopSettings(factory.Type())

			traces, err := factory.CreateTraces(ctx, settings, config)
			require.NoError(t, err)
			logs, err := factory.CreateLogs(ctx, settings, config)
			require.NoError(t, err)
			metrics, err := factory.CreateMetrics(ctx, settings, config)
			require.NoError(t, err)
			exporters := []component.Component{traces, logs, metrics}
			for _, exporter := range exporters {
				require.NoError(t, exporter.Start(ctx, componenttest.NewNopHost()))
			}
			require.NoError(t, traces.ConsumeTraces(ctx, want[0].Traces))
			require.NoError(t, logs.ConsumeLogs(ctx, want[1].Logs))
			require.NoError(t, metrics.ConsumeMetrics(ctx, want[2].Metrics))
			for _, exporter := range exporters {
				require.NoError(t, exporter.Shutdown(ctx))
			}

			got, err := ReadAll(config.Path)
			require.NoError(t, err)
			assert.Equal(t, contents(t, want), contents(t, got))
		})
	}
	check("json", "")
	check("json", "zstd")
	check("proto", "")
	check("proto", "zstd")
}
