package retention_test

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/maintenance/retention"
	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/layout"
	"github.com/tarnhq/tarn/internal/storage/sidecar"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

const day = 24 * time.Hour

// noon is the time of the tests' rows, unless they say otherwise.
var noon = time.Date(2025, 6, 1, 12, 0, 0, 0, time.UTC)

// fixture is a lake without a write path, so that a test chooses when each part's rows arrived.
// Each part holds one request, from a writer whose id is the part's name.
type fixture struct {
	*testing.T
	*lake.Lake
	logs catalog.Table
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	l, err := lake.Open(t.Context(), lake.Options{Directory: t.TempDir()})
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() })
	logs, err := l.EnsureTable(t.Context(), "test", schema.DefaultTenant, schema.Logs.Table)
	require.NoError(t, err)
	return fixture{t, l, logs}
}

func part(name string, at, arrival time.Time) (rows.Selection, datafile.Extent) {
	return telemetrytest.BatchOf(telemetrytest.NamedLogs("service", 2, at)).All(), datafile.Extent{
		MinTime: at.UnixMicro(), MaxTime: at.UnixMicro(), FirstArrival: arrival.UnixMicro(), LastArrival: arrival.UnixMicro(),
		Ranges: []datafile.Range{{Writer: name, First: 1, Last: 1}},
	}
}

// upload writes a file that awaits its commit.
func (f fixture) upload(name string, at, arrival time.Time) catalog.NewFile {
	f.Helper()
	logs, extent := part(name, at, arrival)
	file, err := f.WriteFile(f.Context(), f.logs, extent, func(w *layout.Writer) error { return w.Write(logs) })
	require.NoError(f, err)
	return file
}

// orphan writes a file that no commit will take.
func (f fixture) orphan(name string) catalog.NewFile {
	file := f.upload(name, noon, noon)
	f.Settle(file)
	return file
}

func (f fixture) commit(change func(*catalog.Change)) (snapshot int64) {
	f.Helper()
	snapshot, err := f.Commit(f.Context(), "test", uuid.NewString(), func(c *catalog.Change) error {
		change(c)
		return nil
	})
	require.NoError(f, err)
	return snapshot
}

func (f fixture) addFile(name string, at, arrival time.Time) catalog.NewFile {
	file := f.upload(name, at, arrival)
	f.commit(func(c *catalog.Change) { c.InsertFile(file, intervals.Set{file.Times()}) })
	f.Settle(file)
	return file
}

func (f fixture) addSlice(name string, at, arrival time.Time) {
	logs, extent := part(name, at, arrival)
	f.commit(func(c *catalog.Change) { c.InsertSlice(catalog.PrepareSlice(f.logs, logs, extent)) })
}

// live names the parts of the newest snapshot.
func (f fixture) live() (names []string) {
	f.Helper()
	tables, err := f.AllParts(f.Context(), catalog.AllTime.To)
	require.NoError(f, err)
	for _, table := range tables {
		for _, extent := range table.Extents() {
			names = append(names, extent.Ranges[0].Writer)
		}
	}
	return names
}

func (f fixture) step(policy retention.Policy, now time.Time) (removed retention.Removed) {
	f.Helper()
	more, err := policy.Step(f.Context(), f.Lake, now, &removed)
	require.NoError(f, err)
	require.False(f, more)
	return removed
}

func (f fixture) dropAll() { f.step(retention.Policy{MaxBytes: 1}, noon) }

func (f fixture) cleanUp(keepSince time.Time) (removed retention.Removed) {
	f.Helper()
	require.NoError(f, retention.CleanUp(f.Context(), f.Lake, keepSince, 0, &removed))
	return removed
}

func (f fixture) sweep(now time.Time) (removed retention.Removed) {
	f.Helper()
	require.NoError(f, retention.Sweep(f.Context(), f.Lake, now, &removed))
	return removed
}

// keys lists the objects whose names have a suffix.
func (f fixture) keys(suffix string) (keys []string) {
	f.Helper()
	for object, err := range f.Store().List(f.Context()) {
		require.NoError(f, err)
		if strings.HasSuffix(object.Key, suffix) {
			keys = append(keys, object.Key)
		}
	}
	return keys
}

// otherProgram connects to the catalog.
func (f fixture) otherProgram() *sql.DB {
	return laketest.Unguarded(f, f.Directory().Catalog())
}

func inAnHour() time.Time { return time.Now().Add(time.Hour) }

var errInjected = errors.New("injected failure")

// faultyLake fails the operations that a test names.
type faultyLake struct {
	*lake.Lake
	failCommit, failCreate, failDelete bool
	// unreachable is the suffix of the keys that cannot be read.
	unreachable string
}

func (l faultyLake) Commit(ctx context.Context, caller lake.Caller, id string, change func(*catalog.Change) error) (int64, error) {
	if l.failCommit {
		return 0, errInjected
	}
	return l.Lake.Commit(ctx, caller, id, change)
}

func (l faultyLake) Delete(ctx context.Context, key string) error {
	if l.failDelete {
		return errInjected
	}
	return l.Lake.Delete(ctx, key)
}

func (l faultyLake) Store() blob.Store { return faultyStore{l.Lake.Store(), l} }

type faultyStore struct {
	blob.Store
	faults faultyLake
}

func (s faultyStore) Create(ctx context.Context, key string) (blob.Upload, error) {
	if s.faults.failCreate {
		return nil, errInjected
	}
	return s.Store.Create(ctx, key)
}

func (s faultyStore) Open(ctx context.Context, key string) (blob.Object, error) {
	if s.faults.unreachable != "" && strings.HasSuffix(key, s.faults.unreachable) {
		return nil, blob.ErrUnavailable
	}
	return s.Store.Open(ctx, key)
}

func TestTheMostSpecificAgeCounts(t *testing.T) {
	policy := retention.Policy{MaxAge: day, Grace: time.Hour, Overrides: map[string]time.Duration{".logs": 2 * day, "team.": 3 * day, "team.spans": 0}}
	check := func(tenant string, table *schema.Table, want time.Duration) {
		t.Helper()
		require.Equal(t, retention.Rule{MaxAge: want, Grace: time.Hour}, policy.For(catalog.Table{Tenant: tenant, Schema: table}))
	}
	check("main", schema.Spans.Table, day)
	check("main", schema.Logs.Table, 2*day)
	check("team", schema.Logs.Table, 3*day)
	check("team", schema.Spans.Table, 0)
}

func TestAPartExpiresByItsNewestRowAndItsLastArrival(t *testing.T) {
	rule := retention.Rule{MaxAge: 100 * time.Microsecond, Grace: 10 * time.Microsecond}
	check := func(extent datafile.Extent, lastKept int64) {
		t.Helper()
		require.False(t, rule.Expired(extent, time.UnixMicro(lastKept)))
		require.True(t, rule.Expired(extent, time.UnixMicro(lastKept+1)))
		require.False(t, retention.Rule{}.Expired(extent, time.Now()), "no age is no limit")
	}
	check(datafile.Extent{MinTime: 1, MaxTime: 5, FirstArrival: 1, LastArrival: 6}, 105)
	check(datafile.Extent{MinTime: 1, MaxTime: 5, FirstArrival: 500, LastArrival: 600}, 610)
	check(datafile.Extent{MinTime: 1, MaxTime: 5, FirstArrival: 1, LastArrival: 6, MergedAt: 900}, 105)
}

func TestAMergeMayNotKeepRowsLongPastTheirTime(t *testing.T) {
	lateRows := func(apart time.Duration) datafile.Extent {
		return datafile.Extent{FirstArrival: noon.UnixMicro(), LastArrival: noon.Add(apart).UnixMicro()}
	}
	short := retention.Rule{MaxAge: time.Minute, Grace: time.Hour}
	require.True(t, short.AllowsMerge(lateRows(119*time.Minute)))
	require.False(t, short.AllowsMerge(lateRows(121*time.Minute)))
	long := retention.Rule{MaxAge: 30 * day, Grace: day}
	require.True(t, long.AllowsMerge(lateRows(23*time.Hour)))
	require.False(t, long.AllowsMerge(lateRows(25*time.Hour)))
	require.True(t, retention.Rule{}.AllowsMerge(lateRows(900*day)))
}

func TestFilesAndSlicesGoWhenPastBothAgeAndGrace(t *testing.T) {
	f := newFixture(t)
	policy := retention.Policy{MaxAge: 2 * day, Grace: time.Hour}
	old := noon.Add(-9 * day)
	f.addFile("old file", old, old)
	f.addSlice("old slice", old, old)
	f.addFile("late file", old, noon)
	f.addSlice("late slice", old, noon)
	f.addFile("recent file", noon.Add(-day), noon.Add(-day))

	require.Equal(t, retention.Removed{FilesDropped: 1, RowsDropped: 4}, f.step(policy, noon))
	require.Equal(t, []string{"late file", "recent file", "late slice"}, f.live())
	require.Zero(t, f.step(policy, noon.Add(time.Hour)))
	f.step(policy, noon.Add(61*time.Minute))
	require.Equal(t, []string{"recent file"}, f.live())
}

func TestMaxBytesCountsLiveBytesAndDropsTheOldestFirst(t *testing.T) {
	f := newFixture(t)
	var newestTwo int64
	for _, age := range []time.Duration{2, 4, 1, 3} {
		file := f.addFile((age * day).String(), noon.Add(-age*day), noon)
		if age <= 2 {
			newestTwo += file.Size + file.SidecarSize
		}
	}
	f.step(retention.Policy{MaxBytes: newestTwo, Grace: day}, noon)
	require.Equal(t, []string{"48h0m0s", "24h0m0s"}, f.live(), "the grace does not outrank the size")
	require.Len(t, f.keys(".parquet"), 4)
	require.Zero(t, f.step(retention.Policy{MaxBytes: newestTwo}, noon), "files that only older snapshots have do not count")
	f.step(retention.Policy{MaxBytes: newestTwo - 1}, noon)
	require.Equal(t, []string{"24h0m0s"}, f.live())
}

func TestAStepIsBounded(t *testing.T) {
	f := newFixture(t)
	logs, extent := part("slice", noon, noon)
	f.commit(func(c *catalog.Change) {
		for range 250 {
			c.InsertSlice(catalog.PrepareSlice(f.logs, logs, extent))
		}
	})
	more, err := retention.Policy{MaxBytes: 1}.Step(t.Context(), f.Lake, noon, &retention.Removed{})
	require.NoError(t, err)
	require.True(t, more)
	require.Len(t, f.live(), 50)
	f.dropAll()
	require.Empty(t, f.live())

	f.cleanUp(inAnHour())
	var inlinedTable string
	var left int
	db := f.otherProgram()
	require.NoError(t, db.QueryRow("SELECT inlined_table FROM tarn_table WHERE table_id = $1", f.logs.ID).Scan(&inlinedTable))
	require.NoError(t, db.QueryRow("SELECT count(*) FROM "+inlinedTable).Scan(&left))
	require.Zero(t, left, "clean-up goes on until no ended row is in the catalog")
}

func TestNoRowsGoWithoutAMark(t *testing.T) {
	f := newFixture(t)
	arrival := inAnHour() // by a clock that was ahead
	file := f.addFile("a", noon, arrival)
	policy := retention.Policy{MaxBytes: 1}

	_, err := policy.Step(t.Context(), faultyLake{Lake: f.Lake, failCreate: true}, noon, &retention.Removed{})
	require.ErrorIs(t, err, errInjected)
	require.Equal(t, []string{"a"}, f.live())

	_, err = policy.Step(t.Context(), faultyLake{Lake: f.Lake, failCommit: true}, noon, &retention.Removed{})
	require.ErrorIs(t, err, errInjected)
	marks := f.keys(retention.MarkSuffix)
	require.Len(t, marks, 1, "it comes before the commit")
	require.Equal(t, filepath.Dir(file.Key()), filepath.Dir(marks[0]))
	mark, err := retention.ReadMark(t.Context(), f.Store(), marks[0])
	require.NoError(t, err)
	require.Equal(t, file.Ranges, mark.Ranges)
	require.Greater(t, mark.MarkedAt, arrival.UnixMicro())
}

func TestCleanUpDeletesOnlyWhatNoReaderCanNeed(t *testing.T) {
	f := newFixture(t)
	start := time.Now().Add(-time.Hour)
	file := f.addFile("a", noon, noon)
	reader, err := f.Pin(t.Context(), lake.Newest)
	require.NoError(t, err)
	f.dropAll()
	kept := f.addFile("b", noon, noon)

	require.Zero(t, f.cleanUp(start), "recent snapshots are kept")
	require.Equal(t, retention.Removed{SnapshotsExpired: reader.ID}, f.cleanUp(inAnHour()), "a pinned one is kept")
	require.NoError(t, f.Hold(t.Context(), reader.ID, inAnHour()))
	reader.Release()
	require.Zero(t, f.cleanUp(inAnHour()), "a held one is kept")
	require.Equal(t, []string{file.Key(), kept.Key()}, f.keys(".parquet"))

	_, err = f.otherProgram().Exec("UPDATE tarn_hold SET expires = 1")
	require.NoError(t, err)
	require.Equal(t, retention.Removed{SnapshotsExpired: 2, FilesDeleted: 1}, f.cleanUp(inAnHour()))
	require.Equal(t, []string{kept.Key()}, f.keys(".parquet"))
	require.NotContains(t, f.keys(""), sidecar.KeyFor(file.Key()))
}

func TestADeletionThatFailsIsTriedAgain(t *testing.T) {
	f := newFixture(t)
	f.addFile("a", noon, noon)
	f.dropAll()
	err := retention.CleanUp(t.Context(), faultyLake{Lake: f.Lake, failDelete: true}, inAnHour(), 0, &retention.Removed{})
	require.ErrorIs(t, err, errInjected)
	require.Equal(t, retention.Removed{FilesDeleted: 1}, f.cleanUp(inAnHour()))
	require.Empty(t, f.keys(".parquet"))
	require.Zero(t, f.cleanUp(inAnHour()))
}

func TestATableThatAnotherProgramChangedLosesNoFile(t *testing.T) {
	f := newFixture(t)
	ended := f.addFile("a", noon, noon)
	f.dropAll()
	orphan := f.orphan("a")
	_, err := f.otherProgram().Exec("INSERT INTO ducklake_delete_file (delete_file_id, table_id) VALUES (99, $1)", f.logs.ID)
	require.NoError(t, err)
	f.cleanUp(inAnHour())
	require.ErrorContains(t, retention.Sweep(t.Context(), f.Lake, time.Now(), &retention.Removed{}), "another program")
	require.Equal(t, []string{ended.Key(), orphan.Key()}, f.keys(".parquet"))
}

func TestSweepDeletesOnlyOrphansWhoseRowsAreAccountedFor(t *testing.T) {
	f := newFixture(t)
	ofAnOldSnapshot := f.addFile("expired", noon, noon)
	f.dropAll()
	live := f.addFile("live", noon, noon)
	f.addSlice("inlined", noon, noon)
	lost := f.addFile("lost", noon, noon)
	require.NoError(t, f.Delete(t.Context(), lost.Key()))
	awaitingCommit := f.upload("new", noon, noon)
	for _, name := range []string{"live", "inlined", "expired"} {
		f.orphan(name)
	}
	onlyCopy := f.orphan("lost")
	unknown := f.orphan("unknown")
	directory := filepath.Dir(live.Key())
	for _, name := range []string{"stray" + sidecar.Suffix, "notes.txt", "unreadable.parquet"} {
		require.NoError(t, blob.Put(t.Context(), f.Store(), directory+"/"+name, []byte("text")))
	}

	removed := f.sweep(time.Now())
	require.EqualValues(t, 3, removed.OrphansDeleted)
	var quarantined []string
	for _, key := range []string{onlyCopy.Key(), unknown.Key(), directory + "/unreadable.parquet"} {
		quarantined = append(quarantined, filepath.Join(f.Directory().Quarantine(), key))
		require.FileExists(t, quarantined[len(quarantined)-1])
	}
	require.Equal(t, quarantined, removed.OrphansSetAside)
	require.Equal(t, []string{ofAnOldSnapshot.Key(), live.Key(), awaitingCommit.Key()}, f.keys(".parquet"))
	require.Empty(t, f.keys("stray"+sidecar.Suffix))
	require.Len(t, f.keys("notes.txt"), 1)
}

func TestAnOutageQuarantinesNothing(t *testing.T) {
	f := newFixture(t)
	f.addFile("a", noon, noon)
	f.dropAll()
	f.orphan("a")
	for _, suffix := range []string{".parquet", retention.MarkSuffix} {
		var removed retention.Removed
		err := retention.Sweep(t.Context(), faultyLake{Lake: f.Lake, unreachable: suffix}, time.Now(), &removed)
		require.ErrorIs(t, err, blob.ErrUnavailable, suffix)
		require.Zero(t, removed, suffix)
	}
	require.Equal(t, retention.Removed{OrphansDeleted: 1}, f.sweep(time.Now()))
}

func TestAMarkStaysWhileItsRowsCouldComeBack(t *testing.T) {
	f := newFixture(t)
	f.addFile("a", noon, noon)
	f.dropAll()
	tomorrow := time.Now().Add(day)
	marksAfterSweep := func(now time.Time) []string {
		f.sweep(now)
		return f.keys(retention.MarkSuffix)
	}
	require.Len(t, marksAfterSweep(tomorrow), 1, "the file is still on disk")
	f.cleanUp(inAnHour())
	require.Len(t, marksAfterSweep(time.Now()), 1, "its deletion may not be durable yet")

	segment := filepath.Join(f.Directory().WAL(), "segment.wal")
	require.NoError(t, os.WriteFile(segment, nil, 0o600))
	require.Len(t, marksAfterSweep(tomorrow), 1, "the log may hold the rows")
	require.NoError(t, os.Remove(segment))
	require.Empty(t, marksAfterSweep(tomorrow))
}
