package meter_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	sdk "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/tarnhq/tarn/internal/base/meter"
)

func exported(t *testing.T, reader sdk.Reader) (points []string) {
	var collected metricdata.ResourceMetrics
	require.NoError(t, reader.Collect(t.Context(), &collected))
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			add := func(labels attribute.Set, value any) {
				points = append(points, fmt.Sprintf("%s{%s} %v", m.Name, labels.Encoded(attribute.DefaultEncoder()), value))
			}
			switch data := m.Data.(type) {
			case metricdata.Sum[int64]:
				add(data.DataPoints[0].Attributes, data.DataPoints[0].Value)
			case metricdata.Gauge[float64]:
				add(data.DataPoints[0].Attributes, data.DataPoints[0].Value)
			case metricdata.Histogram[float64]:
				add(data.DataPoints[0].Attributes, data.DataPoints[0].BucketCounts)
			}
		}
	}
	return points
}

func TestMetricsReachTheProviderAndTheHandler(t *testing.T) {
	reader := sdk.NewManualReader()
	registry := meter.NewRegistry(sdk.NewMeterProvider(sdk.WithReader(reader)))
	registry.Counter("rows_total", "Rows.", "table").Add(2, "logs")
	registry.Counter("rows_total", "Rows.", "table").Add(3, "logs")
	registry.Counter("failures_total", "Failures.")
	registry.Timer("wait_seconds", "Waits.", meter.Buckets{First: 1, Factor: 10, Count: 2}, "caller").Observe(2*time.Second, "flush")
	known, unknown := &meter.Gauge{Name: "files", Labels: []string{"tenant"}}, &meter.Gauge{Name: "full_at"}
	registry.Gauges([]*meter.Gauge{known, unknown}, func(_ context.Context, report meter.Report) { report(known, 7, "main") })

	recorded := []string{"rows_total{table=logs} 5", "failures_total{} 0", "wait_seconds{caller=flush} [0 1 0]"}
	require.ElementsMatch(t, append(recorded, "files{tenant=main} 7"), exported(t, reader))

	reply := httptest.NewRecorder()
	registry.Handler().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, line := range []string{`rows_total{table="logs"} 5`, `failures_total 0`, `wait_seconds_bucket{caller="flush",le="10"} 1`, `files{tenant="main"} 7`} {
		require.Contains(t, reply.Body.String(), "\n"+line+"\n")
	}
	require.NotContains(t, reply.Body.String(), "full_at")

	require.NoError(t, registry.Close())
	require.ElementsMatch(t, recorded, exported(t, reader), "a gauge is not read after Close")
}

func TestANilRegistryRecordsNothing(t *testing.T) {
	var none *meter.Registry
	require.NotPanics(t, func() {
		none.Counter("rows_total", "Rows.").Add(1)
		none.Timer("wait_seconds", "Waits.", meter.Buckets{}).Observe(time.Second)
		none.Gauge("files", "Files.", func() float64 { panic("read") })
	})
}
