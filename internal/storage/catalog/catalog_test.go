package catalog_test

import (
	"database/sql"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/servicetest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

const dataPath = "/data/"

// rules hold for a catalog in either database. Each gets a new one.
var rules = map[string]func(*fixture){
	"a snapshot never changes":                checkSnapshots,
	"a repeated commit id changes nothing":    checkRepeatedCommitID,
	"a commit checks its premises":            checkPremises,
	"files are listed by time":                checkFilesByTime,
	"inlined rows come back exactly":          checkInlinedSlices,
	"only what no snapshot has is forgotten":  checkExpiry,
	"dirty times outlive their snapshots":     checkDirtyTimes,
	"another program's changes are refused":   checkForeignChanges,
	"only Tarn can write":                     checkGuard,
	"a format that is not Tarn's is refused":  checkFormat,
	"the history of health is bounded":        checkHistory,
	"tenants have tables of their own":        checkTenants,
	"what cannot be decoded is called damage": checkDamage,
}

func TestSQLite(t *testing.T) {
	for name, check := range rules {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(inSQLite(t))
		})
	}
}

func TestPostgresOnServices(t *testing.T) {
	server := servicetest.StartPostgres(t)
	for name, check := range rules {
		t.Run(name, func(t *testing.T) { check(inPostgres(t, server.Fresh())) })
	}
	t.Run("an evicted node commits no file", func(t *testing.T) { checkEviction(inPostgres(t, server.Fresh())) })
	t.Run("the guard needs no superuser", func(t *testing.T) {
		url := server.Fresh()
		_, err := servicetest.Connect(t, url).Exec("CREATE ROLE plain LOGIN; GRANT CREATE ON SCHEMA public TO plain")
		require.NoError(t, err)
		checkGuard(inPostgres(t, strings.Replace(url, "//tarn:", "//plain:", 1)))
	})
	t.Run("a lost reply has an unknown outcome", func(t *testing.T) {
		cutter := servicetest.NewCutter(t, server.Fresh())
		checkLostReply(inPostgres(t, cutter.URL), cutter)
	})
	t.Run("an outage says to try again", func(t *testing.T) {
		f := inPostgres(t, server.Fresh())
		server.Stop()
		for range 2 { // on connections that were open, and then on none
			_, err := f.Tables(t.Context())
			f.requireKind(errs.TryAgain, err)
			f.requireKind(errs.TryAgain, f.try(func(*catalog.Change) error { return nil }))
		}
	})
}

// fixture is a new catalog. Its files exist only as rows in it.
type fixture struct {
	*testing.T
	*catalog.Catalog
	logs catalog.Table
	// other is another program's connection.
	other *sql.DB
	// node is this process's row, in PostgreSQL.
	node catalog.Node
}

func inSQLite(t *testing.T) *fixture {
	path := filepath.Join(t.TempDir(), "ducklake.sqlite")
	opened, err := catalog.OpenSQLite(t.Context(), path, "")
	require.NoError(t, err)
	other, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	t.Cleanup(func() { _ = other.Close() })
	return create(t, opened, other)
}

func inPostgres(t *testing.T, url string) *fixture {
	opened, err := catalog.OpenPostgres(t.Context(), url)
	require.NoError(t, err)
	f := create(t, opened, servicetest.Connect(t, url))
	f.node = catalog.Node{ID: "node", Slot: 1, OldestSnapshot: catalog.AllTime.To}
	f.update(func(tx *catalog.Tx) { tx.Join(&f.node, time.Hour) })
	f.node.OldestSnapshot = catalog.AllTime.To // it reads nothing, so it keeps no snapshot
	require.NoError(t, f.Renew(t.Context(), f.node, time.Hour))
	return f
}

func create(t *testing.T, opened *catalog.Catalog, other *sql.DB) *fixture {
	t.Cleanup(func() { _ = opened.Close() })
	exists, err := opened.Exists(t.Context())
	require.NoError(t, err)
	require.False(t, exists)
	require.NoError(t, opened.Create(t.Context(), dataPath))
	f := &fixture{T: t, Catalog: opened, other: other}
	f.logs = f.table(schema.Logs.Table)
	return f
}

func (f *fixture) table(of *schema.Table) catalog.Table {
	f.Helper()
	table, exists, err := f.Table(f.Context(), schema.DefaultTenant, of)
	require.NoError(f, err)
	require.True(f, exists)
	return table
}

func (f *fixture) try(change func(*catalog.Change) error) error {
	_, err := f.Commit(f.Context(), uuid.NewString(), change)
	return err
}

func (f *fixture) commit(change func(*catalog.Change) error) (snapshot int64) {
	f.Helper()
	snapshot, err := f.Commit(f.Context(), uuid.NewString(), change)
	require.NoError(f, err)
	return snapshot
}

func (f *fixture) update(update func(*catalog.Tx)) {
	f.Helper()
	require.NoError(f, f.Update(f.Context(), func(tx *catalog.Tx) error {
		update(tx)
		return nil
	}))
}

// exec changes the catalog as another program, past the guard.
func (f *fixture) exec(statement string, args ...any) {
	f.Helper()
	unguard := "SET LOCAL tarn.writing = on"
	if !f.isShared() {
		unguard = "INSERT INTO tarn_writing VALUES (1)"
	}
	tx, err := f.other.Begin()
	require.NoError(f, err)
	_, err = tx.Exec(unguard)
	require.NoError(f, err)
	_, err = tx.Exec(statement, args...)
	require.NoError(f, err)
	if !f.isShared() {
		_, err = tx.Exec("DELETE FROM tarn_writing")
	}
	require.NoError(f, errors.Join(err, tx.Commit()))
}

func (f *fixture) requireKind(want errs.Kind, err error) {
	f.Helper()
	require.Equal(f, want.String(), errs.KindOf(err).String(), "%v", err)
}

func (f *fixture) snapshots() [2]int64 {
	f.Helper()
	oldest, newest, err := f.SnapshotRange(f.Context())
	require.NoError(f, err)
	return [2]int64{oldest, newest}
}

// minutes spans those after the tests' epoch.
func minutes(from, to int) intervals.Span {
	at := func(minute int) int64 {
		return telemetrytest.Epoch.Add(time.Duration(minute) * time.Minute).UnixMicro()
	}
	return intervals.Span{From: at(from), To: at(to)}
}

func extentOf(times intervals.Span) datafile.Extent {
	return datafile.Extent{MinTime: times.From, MaxTime: times.To}
}

func (f *fixture) newFile(name string, rowCount int64, times intervals.Span) catalog.NewFile {
	return catalog.NewFile{Table: f.logs, Path: name, Summary: datafile.Summary{Rows: rowCount, Size: 100}, Extent: extentOf(times), Node: f.node.ID}
}

func inserting(file catalog.NewFile) func(*catalog.Change) error {
	return func(c *catalog.Change) error {
		c.InsertFile(file, intervals.Set{file.Times()})
		return nil
	}
}

// addFile commits a file of 10 logs.
func (f *fixture) addFile(name string, times intervals.Span) (snapshot int64) {
	f.Helper()
	return f.commit(inserting(f.newFile(name, 10, times)))
}

// addSlice inlines 2 logs, at the epoch.
func (f *fixture) addSlice() (snapshot int64) {
	f.Helper()
	batch := telemetrytest.BatchOf(telemetrytest.NamedLogs("inlined", 2, telemetrytest.Epoch))
	return f.commit(func(c *catalog.Change) error {
		c.InsertSlice(catalog.PrepareSlice(f.logs, batch.All(), extentOf(minutes(0, 0))))
		return nil
	})
}

func (f *fixture) partsAt(snapshot int64) catalog.Parts {
	f.Helper()
	files, _, err := f.DataFiles(f.Context(), f.logs, snapshot, catalog.AllTime)
	require.NoError(f, err)
	slices, err := f.Slices(f.Context(), f.logs, snapshot)
	require.NoError(f, err)
	return catalog.Parts{Table: f.logs, Files: files, Slices: slices}
}

// namesAt lists a snapshot's files of logs by name, and then each slice as "slice".
func (f *fixture) namesAt(snapshot int64) []string {
	f.Helper()
	parts := f.partsAt(snapshot)
	names := namesOf(parts.Files)
	for range parts.Slices {
		names = append(names, "slice")
	}
	return names
}

func namesOf(files []catalog.File) (names []string) {
	for _, file := range files {
		names = append(names, filepath.Base(file.Key))
	}
	return names
}

func (f *fixture) merging(inputs catalog.Parts, name string) func(*catalog.Change) error {
	rowCount, _ := inputs.Totals()
	return func(c *catalog.Change) error {
		return c.Merge(catalog.Merge{Inputs: inputs, Output: f.newFile(name, rowCount, minutes(0, 9))})
	}
}

func dropping(parts catalog.Parts) func(*catalog.Change) error {
	return func(c *catalog.Change) error { return c.Drop(parts) }
}

// inlinedTable is the name of the table that holds the inlined logs.
func (f *fixture) inlinedTable() (name string) {
	f.Helper()
	require.NoError(f, f.other.QueryRow("SELECT inlined_table FROM tarn_table WHERE table_id = $1", f.logs.ID).Scan(&name))
	return name
}
