package session_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func TestACachedListingServesOnlyWhatItCovers(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	first := f.Add(named("a", 30, 0))
	f.Add(named("b", 30, 1))
	find := func(snapshot int64, tenant string, fromDay int) (found, skipped int) {
		pinned, err := f.engine.Pin(t.Context(), snapshot)
		require.NoError(t, err)
		defer pinned.Close()
		within := catalog.TimeRange{From: telemetrytest.Epoch.AddDate(0, 0, fromDay).UnixMicro(), To: catalog.AllTime.To}
		parts, skipped, err := pinned.Find(t.Context(), tenant, schema.Logs.Table, within)
		require.NoError(t, err)
		return len(parts.Files), skipped
	}
	check := func(about string, snapshot int64, tenant string, fromDay, wantFound, wantSkipped int) {
		t.Helper()
		found, skipped := find(snapshot, tenant, fromDay)
		require.Equal(t, []int{wantFound, wantSkipped}, []int{found, skipped}, about)
	}
	check("the first", lake.Newest, "main", 1, 1, 1)
	check("a wider range", lake.Newest, "main", 0, 2, 0)
	check("a narrower range", lake.Newest, "main", 2, 0, 2)
	check("another tenant", lake.Newest, "other", 0, 0, 0)
	check("an older snapshot", first, "main", 0, 1, 0)
	check("the newest again", lake.Newest, "main", 0, 2, 0)
	f.Add(named("c", 30, 2))
	check("after a commit", lake.Newest, "main", 0, 3, 0)
}
