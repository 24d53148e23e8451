package metrics_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/query/metrics"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
)

func BenchmarkRangeQuery(b *testing.B) {
	l := laketest.NewMaintained(b, laketest.KeepEverything())
	e := shopExport()
	points := e.sum("requests", "", cumulative, true)
	for id := range 1000 {
		for at := 0; at < 1500; at += 15 {
			addPoint(points, -3600, at, "id", strconv.Itoa(id), "shard", strconv.Itoa(id%10)).SetIntValue(int64(id * at))
		}
	}
	waits := e.histogram("wait", "", cumulative)
	for id := range 100 {
		for at := 0; at < 1500; at += 15 {
			setBuckets(addPoint(waits, -60, at, "id", strconv.Itoa(id)), 1, []float64{1, 2, 3, 4, 5, 6, 7}, 1, 2, 3, uint64(at), 5, 6, 7, 8)
		}
	}
	l.Add(e.Request)
	store := metrics.New(l.Lake.Lake, l.Engine(), metrics.DefaultLimits)
	for name, promQL := range map[string]string{
		"aggregate": "sum by (shard) (rate(requests_total[5m]))",
		"one":       `rate(requests_total{id="7"}[5m])`,
		"instants":  "sum(requests_total)",
		"quantile":  "histogram_quantile(0.9, sum by (le) (rate(wait_bucket[5m])))",
		"join":      "sum(rate(requests_total[5m]) / (requests_total + 1))",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := store.Query(b.Context(), overSteps(100, 15*time.Second, promQL))
				require.NoError(b, err)
			}
		})
	}
}
