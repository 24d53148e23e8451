package session_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func TestFootersDoNotPileUp(t *testing.T) {
	t.Parallel()
	const days, daysAtOnce = 360, 10
	f, request := newFixture(t), named("a", 0, 0)
	for day := range days {
		named("a", 30, day-days).Logs.ResourceLogs().MoveAndAppendTo(request.Logs.ResourceLogs())
	}
	f.Add(otlpdata.FromLogs(request.Logs))
	f.Add(named("inlined", 2, 0))
	footerBytes := func() (bytes int64) {
		reader, err := f.engine.Begin(t.Context(), lake.Newest)
		require.NoError(t, err)
		defer reader.Close()
		require.NoError(t, reader.Conn.QueryRowContext(t.Context(), "SELECT memory_usage_bytes FROM duckdb_memory() WHERE tag = 'OBJECT_CACHE'").Scan(&bytes))
		return bytes
	}
	count := func(fromDay, days int) (count int) {
		reader, err := f.engine.Begin(t.Context(), lake.Newest)
		require.NoError(t, err)
		defer reader.Close()
		within := catalog.TimeRange{From: telemetrytest.Epoch.AddDate(0, 0, fromDay).UnixMicro(), To: telemetrytest.Epoch.AddDate(0, 0, fromDay+days).UnixMicro() - 1}
		parts, _, err := reader.Find(t.Context(), schema.DefaultTenant, schema.Logs.Table, within)
		require.NoError(t, err)
		rows, err := reader.Select(t.Context(), parts, "true")
		require.NoError(t, err)
		require.NoError(t, reader.Conn.QueryRowContext(t.Context(), "SELECT count(body) FROM ("+rows+")").Scan(&count))
		return count
	}
	var most int64
	for day := -days; day < 0; day += daysAtOnce {
		require.Equal(t, 30*daysAtOnce, count(day, daysAtOnce))
		require.Equal(t, 2, count(0, 1))
		most = max(most, footerBytes())

		// A worker is replaced for the same reason, and its inlined rows with it.
		from := telemetrytest.Epoch.AddDate(0, 0, day).Format("2006-01-02")
		f.answers(fmt.Sprintf("SELECT count(body) FROM logs WHERE time BETWEEN '%s' AND DATE '%[1]s' + %d", from, daysAtOnce-1), fmt.Sprintf("[[%d]]", 30*daysAtOnce))
		f.answers("SELECT count(*) FROM logs WHERE time >= '2026-03-01'", "[[2]]")
	}
	require.Less(t, footerBytes(), most/4)
}
