package pdatarows_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/table/pdatarows"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func TestGeneratedRequestsComeBack(t *testing.T) {
	var builder rows.Builder // one for all, since it reuses its memory
	for seed := range uint64(150) {
		g := telemetrytest.NewGenerator(seed)
		signal := telemetrytest.Signals[seed%3]
		joined := rows.NewBatch(telemetrytest.TableOf(signal))
		var sent []otlpdata.Request
		for range 3 {
			request := g.Request(signal, g.IntN(25))
			batch := pdatarows.Convert(&builder, request, time.Now())
			require.Equal(t, telemetrytest.RecordsOf(t, request), telemetrytest.RecordsIn(t, batch), "seed %d", seed)
			requireValidJSON(t, batch)
			require.NoError(t, joined.ReadBinary(batch.AppendBinary(nil)))
			sent = append(sent, request)
		}
		require.Equal(t, telemetrytest.RecordsOf(t, sent...), telemetrytest.RecordsIn(t, joined), "seed %d, through the binary form", seed)
	}
}

func requireValidJSON(t *testing.T, batch *rows.Batch) {
	t.Helper()
	for _, c := range batch.Table.Columns {
		for index := range int32(batch.Len) {
			if row := (rows.Row{Batch: batch, Index: index}); c.Type == schema.JSON && row.Has(c) {
				require.True(t, json.Valid([]byte(row.View(c))), "%s: %.200s", c.Name, row.View(c))
			}
		}
	}
}

func TestByDayKeepsEveryRowOnce(t *testing.T) {
	batch := telemetrytest.BatchOf(telemetrytest.NewGenerator(1).Request(otlpdata.Logs, 200))
	var all []int32
	days := batch.ByDay()
	require.Len(t, days, 3)
	for i, day := range days {
		earliest, latest := day.Times().Hull().From, day.Times().Hull().To
		require.Equal(t, telemetrytest.Epoch.AddDate(0, 0, i), rows.DayOf(earliest).Start())
		require.Equal(t, rows.DayOf(earliest), rows.DayOf(latest))
		require.IsIncreasing(t, day.Rows)
		all = append(all, day.Rows...)
	}
	require.ElementsMatch(t, batch.All().Rows, all)
}

func TestSeriesIDIsTheDocumentedHash(t *testing.T) {
	metrics := pmetric.NewMetrics()
	resource := metrics.ResourceMetrics().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.name", "cart")
	scope := resource.ScopeMetrics().AppendEmpty()
	scope.Scope().SetName("lib")
	scope.Scope().SetVersion("1")
	metric := scope.Metrics().AppendEmpty()
	metric.SetName("orders")
	metric.SetUnit("1")
	metric.SetEmptySum().SetAggregationTemporality(pmetric.AggregationTemporalityDelta)
	metric.Sum().SetIsMonotonic(true)
	attributes := metric.Sum().DataPoints().AppendEmpty().Attributes()
	attributes.PutDouble("b", 2)
	attributes.PutInt("a", 1)

	documented := xxhash.Sum64String(`{"service.name":"cart"}` + "\xfflib\xff1\xff{}\xfforders\xffsum\xff1\xffdelta\xfftrue\xff" + `{"a":1,"b":2.0}` + "\xff")
	row := rows.Row{Batch: telemetrytest.BatchOf(otlpdata.FromMetrics(metrics))}
	require.Equal(t, documented, uint64(row.Word(schema.Metrics.SeriesID)))
}

func FuzzReadBinary(f *testing.F) {
	for i, signal := range telemetrytest.Signals {
		form := telemetrytest.BatchOf(telemetrytest.NewGenerator(7).Request(signal, 4)).AppendBinary(nil)
		for _, end := range []int{len(form), len(form) - 1, len(form) / 2, 1} {
			f.Add(uint8(i), form[:end])
		}
	}
	f.Fuzz(func(t *testing.T, table uint8, form []byte) {
		batch := rows.NewBatch(schema.Tables()[table%3])
		if batch.ReadBinary(form) != nil {
			return
		}
		again := rows.NewBatch(batch.Table)
		require.NoError(t, again.ReadBinary(batch.AppendBinary(nil)))
		require.Equal(t, batch.All().ExpandedSize(), again.All().ExpandedSize())
	})
}
