package health

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/maintenance/retention"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/table/schema"
)

func TestOutlook(t *testing.T) {
	now := time.Date(2026, 3, 20, 0, 0, 0, 0, time.UTC)
	// steady has a file for each stretch of some length up to now, at 1,000 bytes a day.
	steady := func(files int, length time.Duration) catalog.Parts {
		parts := catalog.Parts{Table: catalog.Table{Tenant: "main", Schema: schema.Logs.Table}}
		for i := range files {
			to := now.Add(-time.Duration(i) * length).UnixMicro()
			from := to - length.Microseconds() + 1
			extent := datafile.Extent{MinTime: from, MaxTime: to, FirstArrival: from, LastArrival: to}
			parts.Files = append(parts.Files, catalog.File{Rows: 10, Size: int64(1000 * length / day), Extent: extent})
		}
		return parts
	}
	outlook := func(parts catalog.Parts, maxAge time.Duration, maxBytes, free int64) Outlook {
		status := Status{Time: now, FreeBytes: free, Work: Work{MaxBytes: maxBytes}}
		_, status.LiveBytes = parts.Totals()
		status.project(nil)
		return NewOutlook(status, []catalog.Parts{parts}, retention.Policy{MaxAge: maxAge, GraceFollowsAge: true, MaxBytes: maxBytes}, nil)
	}
	check := func(o Outlook, trend string, bytes, days int) {
		t.Helper()
		require.Equal(t, trend, o.Trend)
		require.InDelta(t, bytes, *o.LevelBytes, 1)
		require.Equal(t, now.AddDate(0, 0, days), *o.LevelAt)
		if trend == "levels_off" {
			require.Nil(t, o.fullAt())
		} else {
			require.Equal(t, o.LevelAt, o.fullAt())
		}
	}
	const roomy = 1 << 40
	tenDays := steady(10, day)

	o := outlook(tenDays, 30*day, 0, roomy)
	check(o, "levels_off", 31_000, 18)
	require.WithinDuration(t, now.AddDate(0, 0, -10), o.Tables[0].Oldest, time.Second)
	require.Equal(t, []any{now.AddDate(0, 0, 21), int64(10)}, []any{o.Tables[0].Next.At, o.Tables[0].Next.Rows})
	check(outlook(tenDays, 30*day, 14_500, roomy), "max_bytes", 14_500, 5)
	check(outlook(tenDays, 30*day, 0, 6_500), "fills_disk", 16_500, 7)
	check(outlook(tenDays, 0, 0, 99_500), "fills_disk", 109_500, 100)
	require.Nil(t, outlook(steady(30, day), 30*day, 0, roomy).LevelAt, "it has levelled off")

	o = outlook(tenDays, 3*day, 0, roomy)
	require.Equal(t, []any{now, int64(70)}, []any{o.Tables[0].Next.At, o.Tables[0].Next.Rows}, "all that is overdue is next")
	check(outlook(steady(60, day), 30*day, 0, roomy), "levels_off", 31_000, 1)

	o = outlook(tenDays, 0, 0, roomy)
	require.Equal(t, "unlimited", o.Trend)
	require.Nil(t, o.Tables[0].Next)
	require.Nil(t, o.LevelBytes)

	o = outlook(steady(1, 30*time.Minute), 30*day, 0, roomy)
	require.Equal(t, "unknown", o.Trend)
	require.Nil(t, o.Tables[0].LevelBytes)
}
