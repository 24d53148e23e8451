package catalog_test

import (
	"errors"
	"fmt"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/servicetest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func checkSnapshots(f *fixture) {
	require.Equal(f, [2]int64{0, 1}, f.snapshots())
	withFile := f.addFile("a", minutes(0, 1))
	withSlice := f.addSlice()
	merged := f.commit(f.merging(f.partsAt(withSlice), "merged"))
	dropped := f.commit(dropping(f.partsAt(merged)))
	require.Equal(f, []int64{2, 3, 4, 5}, []int64{withFile, withSlice, merged, dropped})
	require.Empty(f, f.namesAt(1))
	require.Equal(f, []string{"a"}, f.namesAt(withFile))
	require.Equal(f, []string{"a", "slice"}, f.namesAt(withSlice))
	require.Equal(f, []string{"merged"}, f.namesAt(merged))
	require.Empty(f, f.namesAt(dropped))

	require.Equal(f, dropped, f.commit(func(*catalog.Change) error { return nil }), "an empty change makes no snapshot")
	failure := errors.New("it failed")
	require.ErrorIs(f, f.try(func(c *catalog.Change) error {
		c.InsertFile(f.newFile("b", 10, minutes(0, 1)), nil)
		c.Set("key", "value") // which sends the file's rows to PostgreSQL
		return failure
	}), failure)
	require.Equal(f, [2]int64{0, dropped}, f.snapshots())
	require.Empty(f, f.namesAt(catalog.AllTime.To), "a change that fails leaves nothing")

	// As if the clock had been put back since the last commit.
	f.exec("UPDATE ducklake_snapshot SET snapshot_time = '2200-01-01 00:00:00.000000+00' WHERE snapshot_id = $1", dropped)
	f.addFile("c", minutes(0, 1))
	now, err := f.SnapshotAt(f.Context(), time.Now().Add(time.Hour))
	require.NoError(f, err)
	require.Equal(f, merged, now, "a snapshot's time is never before that of the one that it follows")
	first, err := f.SnapshotAt(f.Context(), time.Now().Add(-time.Hour))
	require.NoError(f, err)
	require.Zero(f, first)
}

func checkRepeatedCommitID(f *fixture) {
	change := inserting(f.newFile("a", 10, minutes(0, 1)))
	first, err := f.Commit(f.Context(), "once", change)
	require.NoError(f, err)
	newest := f.addFile("b", minutes(0, 1))
	f.update(func(tx *catalog.Tx) { tx.ExpireSnapshots(newest) })

	again, err := f.Commit(f.Context(), "once", change)
	require.NoError(f, err)
	require.Equal(f, first, again, "even though that snapshot has expired")
	require.Equal(f, [2]int64{newest, newest}, f.snapshots())
	require.Equal(f, []string{"a", "b"}, f.namesAt(catalog.AllTime.To))
}

func checkPremises(f *fixture) {
	f.addFile("a", minutes(0, 1))
	planned := f.partsAt(f.addSlice())
	require.ErrorContains(f, f.try(func(c *catalog.Change) error {
		return c.Merge(catalog.Merge{Inputs: planned, Output: f.newFile("short", 11, minutes(0, 1))})
	}), "read 11 rows of 12")

	file := catalog.Parts{Table: f.logs, Files: planned.Files}
	slice := catalog.Parts{Table: f.logs, Slices: planned.Slices}
	newest := f.commit(dropping(slice))
	require.ErrorIs(f, f.try(f.merging(planned, "stale")), catalog.ErrNotLive)
	require.Equal(f, []string{"a"}, f.namesAt(catalog.AllTime.To), "the input that was live still is")
	require.Equal(f, newest+1, f.commit(dropping(file)))
	require.ErrorIs(f, f.try(f.merging(file, "stale")), catalog.ErrNotLive)
	require.ErrorIs(f, f.try(dropping(file)), catalog.ErrNotLive)

	advance := func(writer string, first, last uint64, lastIngestID int64) error {
		return f.try(func(c *catalog.Change) error {
			c.InsertFile(f.newFile(fmt.Sprint(writer, first), 10, minutes(0, 1)), nil)
			return c.AdvanceWriter(datafile.Range{Writer: writer, First: first, Last: last}, lastIngestID)
		})
	}
	require.NoError(f, advance("w", 1, 3, 70))
	require.ErrorIs(f, advance("w", 3, 5, 80), catalog.ErrCommitted)
	require.NoError(f, advance("w", 4, 5, 0))
	require.NoError(f, advance("other", 1, 1, 0))
	require.Equal(f, []string{"w1", "w4", "other1"}, f.namesAt(catalog.AllTime.To))
	sequence, err := f.CommittedSequence(f.Context(), "w")
	require.NoError(f, err)
	require.EqualValues(f, 5, sequence)
	lastIngestID, err := f.LastIngestID(f.Context())
	require.NoError(f, err)
	require.EqualValues(f, 70, lastIngestID, "a flush without logs does not lower it")
}

func checkFilesByTime(f *fixture) {
	f.addFile("early", minutes(0, 10))
	f.addFile("late", minutes(20, 30))
	newest := f.addFile("wide", minutes(5, 25))
	check := func(within intervals.Span, want ...string) {
		f.Helper()
		files, skipped, err := f.DataFiles(f.Context(), f.logs, newest, within)
		require.NoError(f, err)
		require.Equal(f, want, namesOf(files))
		require.Equal(f, 3-len(want), skipped)
	}
	check(catalog.AllTime, "early", "late", "wide")
	check(minutes(10, 20), "early", "late", "wide")
	gap := minutes(10, 20)
	check(intervals.Span{From: gap.From + 1, To: gap.To - 1}, "wide")
	check(minutes(0, 0), "early")
	check(minutes(31, 40))

	spans, skipped, err := f.DataFiles(f.Context(), f.table(schema.Spans.Table), newest, catalog.AllTime)
	require.NoError(f, err)
	require.Empty(f, spans)
	require.Zero(f, skipped)
}

func checkInlinedSlices(f *fixture) {
	g := telemetrytest.NewGenerator(1)
	for _, signal := range telemetrytest.Signals {
		table := f.table(telemetrytest.TableOf(signal))
		var sent []*rows.Batch
		var snapshot int64
		for _, size := range []int{80, 1} { // the first is more than PostgreSQL is sent in one statement
			batch := telemetrytest.BatchOf(g.Request(signal, size))
			sent = append(sent, batch)
			snapshot = f.commit(func(c *catalog.Change) error {
				c.InsertSlice(catalog.PrepareSlice(table, batch.All(), extentOf(minutes(0, 1))))
				return nil
			})
		}
		slices, err := f.Slices(f.Context(), table, snapshot)
		require.NoError(f, err)
		require.Len(f, slices, len(sent))
		f.commit(dropping(catalog.Parts{Table: table, Slices: slices})) // a reader of the snapshot before still gets them
		for i, slice := range slices {
			stored := rows.NewBatch(table.Schema)
			require.NoError(f, f.ReadSlice(f.Context(), table, slice, stored))
			telemetrytest.RequireEqual(f.T, telemetrytest.RecordsIn(f, sent[i]), telemetrytest.RecordsIn(f, stored), signal)
		}
	}
}

func checkExpiry(f *fixture) {
	f.addFile("a", minutes(0, 1))
	beforeMerge := f.addSlice()
	merged := f.commit(f.merging(f.partsAt(beforeMerge), "merged"))
	cleanUp := func() (scheduled []catalog.File, inlinedRows int) {
		f.update(func(tx *catalog.Tx) {
			tx.ExpireSnapshots(tx.OldestNeeded(merged))
			tx.ForgetEnded(f.logs)
		})
		scheduled, err := f.Scheduled(f.Context(), f.logs)
		require.NoError(f, err)
		require.NoError(f, f.other.QueryRow("SELECT count(*) FROM "+f.inlinedTable()).Scan(&inlinedRows))
		return scheduled, inlinedRows
	}
	knownKeys := func() []string {
		keys, err := f.KnownKeys(f.Context(), f.logs)
		require.NoError(f, err)
		return keys
	}

	f.update(func(tx *catalog.Tx) {
		require.True(f, tx.Hold(beforeMerge, time.Now().Add(time.Hour)))
		require.False(f, tx.Hold(99, time.Now().Add(time.Hour)))
	})
	scheduled, inlinedRows := cleanUp()
	require.Equal(f, [2]int64{beforeMerge, merged}, f.snapshots())
	require.Empty(f, scheduled)
	require.Equal(f, 2, inlinedRows)

	f.exec("UPDATE tarn_hold SET expires = 1")
	scheduled, inlinedRows = cleanUp()
	require.Equal(f, [2]int64{merged, merged}, f.snapshots())
	require.Equal(f, []string{"a"}, namesOf(scheduled))
	require.Zero(f, inlinedRows)
	require.Equal(f, []string{"merged"}, f.namesAt(merged))

	require.ElementsMatch(f, []string{"main/logs/a", "main/logs/merged"}, knownKeys(), "a file that awaits deletion is no orphan")
	f.update(func(tx *catalog.Tx) { tx.Unschedule(scheduled) })
	require.Equal(f, []string{"main/logs/merged"}, knownKeys())
}

func checkDirtyTimes(f *fixture) {
	after := func(cursor int64) []catalog.Dirty {
		entries, err := f.DirtyAfter(f.Context(), cursor)
		require.NoError(f, err)
		return entries
	}
	entry := func(snapshot int64, times intervals.Set, removed bool) catalog.Dirty {
		return catalog.Dirty{Snapshot: snapshot, TableID: f.logs.ID, Times: times, Removed: removed}
	}
	first := f.addFile("a", minutes(0, 1))
	second := f.addFile("b", minutes(5, 6))
	merged := f.commit(f.merging(f.partsAt(second), "merged"))
	dropped := f.commit(dropping(f.partsAt(merged)))
	f.update(func(tx *catalog.Tx) { tx.ExpireSnapshots(dropped) })

	removal := entry(dropped, intervals.Set{minutes(0, 9)}, true)
	require.ElementsMatch(f, []catalog.Dirty{
		entry(first, intervals.Set{minutes(0, 1)}, false), entry(second, intervals.Set{minutes(5, 6)}, false), removal,
	}, after(0), "the merge has none")
	require.Equal(f, []catalog.Dirty{removal}, after(second))

	f.update(func(tx *catalog.Tx) { tx.FoldDirty(merged) })
	dayStart := rows.DayOf(minutes(0, 0).From).Start().UnixMicro()
	wholeDay := intervals.Set{{From: dayStart, To: dayStart + rows.MicrosPerDay - 1}}
	require.ElementsMatch(f, []catalog.Dirty{entry(second, wholeDay, false), removal}, after(first), "a cursor among folded entries loses nothing")
	require.Equal(f, []catalog.Dirty{removal}, after(second))
}

func checkForeignChanges(f *fixture) {
	newest := f.addSlice()
	slice := f.partsAt(newest).Slices[0]
	requireRefused := func(err error, reason string) {
		f.Helper()
		require.ErrorAs(f, err, new(*catalog.ForeignChangeError))
		require.ErrorContains(f, err, reason)
		f.requireKind(errs.Conflict, err)
	}
	const foreignSnapshot = "INSERT INTO ducklake_snapshot_changes (snapshot_id, changes_made) VALUES ($1, $2)"

	f.exec(foreignSnapshot, -1, fmt.Sprint(`created_view:"main"."v",inserted_into_table:1`, f.logs.ID))
	require.NoError(f, f.CheckUnchanged(f.Context(), f.logs), "a view, and a table whose id only ends like this one's")

	f.exec("DELETE FROM " + f.inlinedTable() + " WHERE row_id = 0")
	requireRefused(f.ReadSlice(f.Context(), f.logs, slice, rows.NewBatch(f.logs.Schema)), "lost inlined rows")

	f.exec("INSERT INTO ducklake_data_file (data_file_id, table_id, begin_snapshot) VALUES (99, $1, 1)", f.logs.ID)
	_, _, err := f.DataFiles(f.Context(), f.logs, newest, catalog.AllTime)
	requireRefused(err, "that another program added")

	f.exec("INSERT INTO ducklake_delete_file (delete_file_id, table_id) VALUES (99, $1)", f.logs.ID)
	requireRefused(f.CheckUnchanged(f.Context(), f.logs), "delete files")

	f.exec(foreignSnapshot, -2, fmt.Sprint("inlined_delete:", f.logs.ID))
	f.update(func(tx *catalog.Tx) { tx.ExpireSnapshots(newest) })
	all, err := f.AllParts(f.Context(), newest)
	requireRefused(err, "changed by another program in snapshot -2")
	require.Len(f, all, 2, "the other tables are still listed")
}

func checkFormat(f *fixture) {
	require.NoError(f, f.Create(f.Context(), "/elsewhere/"), "a second creation does nothing")
	require.NoError(f, f.Adopt(f.Context(), dataPath))
	require.ErrorContains(f, f.Adopt(f.Context(), "s3://bucket/"), "has its files in "+dataPath)

	f.exec(`UPDATE tarn_metadata SET "value" = '99' WHERE "key" = 'format'`)
	require.ErrorContains(f, f.Relocate(f.Context(), dataPath), "has format 99")
	require.ErrorContains(f, f.Adopt(f.Context(), dataPath), "upgrade Tarn")
	f.exec("DROP TABLE tarn_metadata")
	require.ErrorContains(f, f.Relocate(f.Context(), dataPath), "Tarn did not create")
	f.exec(`UPDATE ducklake_metadata SET "value" = '1.1' WHERE "key" = 'version'`)
	require.ErrorContains(f, f.Relocate(f.Context(), dataPath), "DuckLake 1.1")
	require.ErrorContains(f, f.CheckUnchanged(f.Context(), f.logs), "DuckLake 1.1", "a catalog that is open notices too")
}

func checkTenants(f *fixture) {
	creating := func(tenant string) func(*catalog.Change) error {
		return func(c *catalog.Change) error { return c.CreateTenant(tenant) }
	}
	f.addFile("a", minutes(0, 1))
	created := f.commit(creating("team"))
	require.Equal(f, created, f.commit(creating("team")))
	theirs, exists, err := f.Table(f.Context(), "team", schema.Logs.Table)
	require.NoError(f, err)
	require.True(f, exists)
	files, _, err := f.DataFiles(f.Context(), theirs, created, catalog.AllTime)
	require.NoError(f, err)
	require.Empty(f, files)

	require.ErrorContains(f, f.try(creating("../up")), "tenant name")
	f.exec("INSERT INTO ducklake_schema (schema_id, schema_name) VALUES (99, 'Taken')")
	require.ErrorContains(f, f.try(creating("taken")), "another program made a schema")
	names, err := f.TenantNames(f.Context())
	require.NoError(f, err)
	require.ElementsMatch(f, []string{"main", "team"}, names)
}

func checkHistory(f *fixture) {
	f.addFile("a", minutes(0, 1))
	lengthsAfter := func(wait time.Duration) (rates, activity, samples int) {
		f.update(func(tx *catalog.Tx) { tx.SampleStorage(time.Now().Add(wait), map[string]int64{"main": 1}) })
		allRates, ratesErr := f.SnapshotRates(f.Context())
		allActivity, activityErr := f.Activity(f.Context())
		allSamples, samplesErr := f.StorageSamples(f.Context())
		require.NoError(f, errors.Join(ratesErr, activityErr, samplesErr))
		return len(allRates), len(allActivity), len(allSamples)
	}
	const day = 24 * time.Hour
	rates, _, _ := lengthsAfter(0)
	require.Positive(f, rates)
	rates, activity, samples := lengthsAfter(2 * day)
	require.Equal(f, []int{0, 1, 2}, []int{rates, activity, samples}, "minutes are kept for a day")
	rates, activity, samples = lengthsAfter(36 * day)
	require.Equal(f, []int{0, 0, 2}, []int{rates, activity, samples}, "hours are kept for 35 days")
}

func checkDamage(f *fixture) {
	f.addFile("a", minutes(0, 1))
	parts := f.partsAt(f.addSlice())
	f.exec("UPDATE tarn_file SET layout = '{'")
	_, err := f.Layout(f.Context(), parts.Files[0])
	f.requireKind(errs.Damaged, err)
	f.exec("UPDATE " + f.inlinedTable() + ` SET "time" = 'noon'`)
	f.requireKind(errs.Damaged, f.ReadSlice(f.Context(), f.logs, parts.Slices[0], rows.NewBatch(f.logs.Schema)))
}

func checkEviction(f *fixture) {
	reading := f.addFile("a", minutes(0, 1))
	newest := f.addFile("b", minutes(0, 1))
	oldestNeeded := func() (snapshot int64) {
		f.update(func(tx *catalog.Tx) { snapshot = tx.OldestNeeded(newest) })
		return snapshot
	}
	f.update(func(tx *catalog.Tx) { tx.ReadBackTo(f.node.ID, reading) })
	require.Equal(f, reading, oldestNeeded())

	f.exec("UPDATE tarn_node SET expires = now() - interval '1s'")
	f.addFile("c", minutes(0, 1)) // until it is evicted, nothing of the node's has been removed
	require.Equal(f, newest, oldestNeeded())
	err := f.try(inserting(f.newFile("d", 10, minutes(0, 1))))
	require.ErrorIs(f, err, catalog.ErrEvicted)
	f.requireKind(errs.TryAgain, err)
	require.ErrorIs(f, f.Renew(f.Context(), f.node, time.Hour), catalog.ErrEvicted)
	require.Equal(f, []string{"a", "b", "c"}, f.namesAt(catalog.AllTime.To))
}

func checkLostReply(f *fixture, cutter *servicetest.Cutter) {
	change := inserting(f.newFile("a", 10, minutes(0, 1)))
	cutter.LoseReply.Store(true)
	_, err := f.Commit(f.Context(), "once", change)
	require.ErrorIs(f, err, catalog.ErrUnknownOutcome)
	f.requireKind(errs.TryAgain, err)
	require.Equal(f, []string{"a"}, f.namesAt(catalog.AllTime.To), "it did happen")

	_, err = f.Commit(f.Context(), "once", change)
	require.NoError(f, err)
	require.Equal(f, []string{"a"}, f.namesAt(catalog.AllTime.To))
}
