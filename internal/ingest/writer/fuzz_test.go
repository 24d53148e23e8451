package writer

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/ingest/senders"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// FuzzRecord requires that a record which replay accepts can be divided for a flush, since one that cannot would stop every start.
func FuzzRecord(f *testing.F) {
	for _, signal := range telemetrytest.Signals {
		r, _, _ := buildRequest(f.Context(), "main", telemetrytest.Convert(telemetrytest.NewGenerator(1).Request(signal, 2)), senders.New().Tally(f.Context(), "main"))
		f.Add(r.record)
	}
	f.Fuzz(func(t *testing.T, record []byte) {
		r, err := parseRequest(record)
		if err != nil {
			return
		}
		require.NoError(t, schema.CheckTenant(r.tenant))
		batch, divided := rows.NewBatch(r.table), 0
		require.NoError(t, r.addTo(batch))
		for _, day := range batch.ByDay() {
			hull := day.Times().Hull()
			require.Equal(t, rows.DayOf(hull.From), rows.DayOf(hull.To))
			require.Positive(t, day.ExpandedSize())
			divided += len(day.Rows)
		}
		require.Equal(t, r.rows, divided)
	})
}
