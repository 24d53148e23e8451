package alert

import (
	"maps"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/ingest/quota"
	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// tripped names the built-in rules whose condition holds at a time.
func (r *rig) tripped(tenant string, at time.Time) (ids []string) {
	r.t.Helper()
	r.data.facts.latest = nil
	for _, id := range slices.Sorted(maps.Keys(lakeRules)) {
		p, err := lakeRules[id].compile(tenant, id)
		require.NoError(r.t, err)
		readings, err := readLake(r.ctx, r.data, p, []time.Time{at})
		require.NoError(r.t, err)
		if state, _ := p.advance(ruleState{}, readings[0]); len(state.Alerts) > 0 {
			ids = append(ids, id)
		}
	}
	return ids
}

// flush commits so many files.
func (r *rig) flush(count int) {
	at := time.Now().Add(-48 * time.Hour).Truncate(24 * time.Hour)
	for range count {
		r.lake.Add(telemetrytest.NamedLogs("a", 20, at))
	}
}

func TestSmallFilesAndSnapshotsTrip(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	require.Empty(t, r.tripped("main", time.Now()))
	r.flush(53)
	require.Empty(t, r.tripped("main", time.Now().Add(time.Minute)))
	r.flush(1)
	require.Equal(t, []string{"lake-small-files"}, r.tripped("main", time.Now().Add(time.Minute)))
	r.flush(150)
	require.Equal(t, []string{"lake-small-files", "lake-small-files-critical", "lake-snapshots"}, r.tripped("main", time.Now().Add(time.Minute)))
	require.Equal(t, []string{"lake-snapshots"}, r.tripped("other", time.Now().Add(time.Minute)))
	r.lake.Run(schedule.Cycle)
	require.Empty(t, r.tripped("main", time.Now().Add(6*time.Minute)))
}

func TestLinksOpenForAllWhoSeeTheAlert(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.flush(1)
	for id, page := range map[string]string{
		"lake-small-files": "/alerts/rules/lake-small-files?", "lake-quota": "/alerts/rules/lake-quota?", "lake-disk": "/lake?",
	} {
		rule := lakeRules[id]
		rule.Op, rule.Threshold = Exists, ""
		p, err := rule.compile("main", id)
		require.NoError(t, err)
		readings, err := readLake(r.ctx, r.data, p, []time.Time{time.Now()})
		require.NoError(t, err)
		state, _ := p.advance(ruleState{}, readings[0])
		require.Regexp(t, "^"+regexp.QuoteMeta(page), state.Alerts[0].link("main", time.Now()))
	}
}

func TestStallsTrip(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.lake.Run(schedule.Rollup, schedule.Merge, schedule.Cycle)
	require.Empty(t, r.tripped("main", time.Now().Add(5*time.Minute)))
	require.Equal(t, []string{"lake-rollups"}, r.tripped("main", time.Now().Add(11*time.Minute)))
	require.Equal(t, []string{"lake-maintenance", "lake-rollups"}, r.tripped("main", time.Now().Add(16*time.Minute)))

	f := facts{at: noon, watchedSince: noon.Add(-3 * time.Hour), maintenance: schedule.DefaultSettings}
	f.status.LastMerge = &noon
	require.InDelta(t, float64(time.Hour), f.maintenanceDelay(""), 0, "merges that work do not hide cycles that fail")
}

func TestGrowthTripsTheQuotaAndTheDisk(t *testing.T) {
	t.Parallel()
	const disk = 1 << 62
	settings := laketest.KeepEverything()
	settings.MinFreeBytes = new(int64(disk))
	require.Equal(t, []string{"lake-disk"}, rigOver(t, laketest.Maintain(laketest.New(t), settings)).tripped("main", time.Now()))

	r, now := newRig(t), time.Now()
	for hours := 8; hours > 0; hours-- {
		require.NoError(t, r.lake.Runner.Health.Sample(r.ctx, now.Add(-time.Duration(hours)*time.Hour)))
		r.flush(1)
	}
	tables, err := r.lake.Usage(r.ctx)
	require.NoError(t, err)
	daily := 3 * slices.MaxFunc(tables, func(a, b catalog.TableUsage) int { return int(a.Bytes - b.Bytes) }).Bytes
	limiter := r.data.Quotas.Share("quota", &quota.Limiter{})
	for days, want := range map[int64][]string{0: nil, 6: {"lake-quota"}, 9: nil} {
		limiter.Default.StoredBytes = days * daily
		require.Equal(t, want, r.tripped("main", now), "a quota of %d days", days)
		require.Empty(t, r.tripped("other", now))
	}
}

func TestProjection(t *testing.T) {
	const day = 24 * time.Hour
	check := func(why string, hours int, bytesAt func(hour int) int, maxAge time.Duration, room float64, want time.Duration) {
		t.Helper()
		g := growth{maxAge: maxAge}
		for hour := range hours + 1 {
			g.sizes = append(g.sizes, size{noon.Add(time.Duration(hour) * time.Hour), float64(bytesAt(hour))})
		}
		require.Equal(t, want, g.timeToFill(room).Round(time.Hour), why)
	}
	steady := func(hour int) int { return hour }
	check("steady growth", 48, steady, 0, 72, 3*day)
	check("too little history", 3, steady, 0, 72, never)
	check("retention is too late", 48, steady, 30*day, 72, 3*day)
	check("retention stops the growth", 48, steady, 3*day, 72, never)
	check("one import", 10, func(hour int) int { return hour / 9 * 1000 }, 0, 72, never)
	check("retention's daily steps", 30*24+20, func(hour int) int { return 100 + hour%24 }, 5*day, 30, never)
	check("a rise that retention cannot offset", 72, func(hour int) int { return max(0, hour-48) * 3 }, 4*day, 72+48, 2*day)
	check("a rise after retention has begun", 30*24, func(hour int) int { return 1000 + max(0, hour-28*24) }, 5*day, 72, 3*day)
}

func TestABusyLakeHasNoExcessOfSnapshots(t *testing.T) {
	check := func(perMinute int64, prepare func(*facts), excessive bool) {
		t.Helper()
		f := facts{at: noon, ingest: writer.DefaultSettings}
		for i := range 5 {
			f.rates = append(f.rates, catalog.SnapshotRate{Minute: noon.Add(-time.Duration(i+1) * time.Minute), Snapshots: perMinute})
		}
		prepare(&f)
		require.Equal(t, excessive, f.snapshotExcess("") > 2)
	}
	check(78, func(*facts) {}, false)
	check(200, func(*facts) {}, true)
	check(200, func(f *facts) { f.ingest.Ack = writer.AckCommit }, false)
	check(2000, func(f *facts) { f.ingest.Ack = writer.AckCommit }, true)
	writers := slices.Repeat([]catalog.Node{{FlushInterval: 250 * time.Millisecond}, {}}, 5)
	check(1200, func(f *facts) { f.nodes = writers }, false)
	check(1200, func(f *facts) { f.nodes = writers[:2] }, true)
	check(600, func(f *facts) { f.ingest.FlushInterval = 100 * time.Millisecond }, false)
	check(200, func(f *facts) { f.activity = []catalog.Activity{{Hour: noon.Add(-time.Hour), Rows: 100_000_000}} }, false)
	check(200, func(f *facts) { f.merges = slices.Repeat([]catalog.Compaction{{Time: noon.Add(-time.Minute)}}, 700) }, false)
}
