package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func TestServiceTelemetryExportsTarnsOwnMetrics(t *testing.T) {
	t.Parallel()
	receiving := tarntest.Start(t)
	// This is the example in docs/configuration.md, with a shorter interval.
	watched := tarntest.Start(t, "--config", inProject("configs/local.yaml"), "--config", fmt.Sprintf(`yaml:
service:
  telemetry:
    metrics:
      level: basic
      readers:
        - periodic:
            interval: 200
            exporter:
              otlp: {protocol: http/protobuf, endpoint: "http://%s/v1/metrics"}
`, receiving.OTLPHTTP))
	watched.Send(telemetrytest.NamedLogs("a", 7, time.Now()))

	const rows = "SELECT DISTINCT value_int FROM metrics WHERE name = 'tarn_ingest_rows_total' AND (attributes->>'table') = 'logs' AND value_int > 0"
	watched.Await("the export", func() bool { return receiving.SQL(rows) == "[[7]]" })
	require.Equal(t, `[["tarn_wal_append_seconds","histogram"],["tarn_wal_bytes","gauge"]]`,
		receiving.SQL("SELECT DISTINCT name, type FROM metrics WHERE name IN ('tarn_wal_append_seconds', 'tarn_wal_bytes') ORDER BY 1"))

	require.EqualValues(t, 7, metricOf(t, watched, `tarn_ingest_rows_total{table="logs"}`))
	require.Positive(t, metricOf(t, watched, "tarn_wal_append_seconds_count"))
	watched.Stop()
}
