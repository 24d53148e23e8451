package schedule_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/ops/repair"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/query/duckdb"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/storage/sidecar"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/longrun"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

const day = 24 * time.Hour

// sent is one request. An expired one is past max_age when it arrives.
type sent struct {
	tenant  string
	request otlpdata.Request
	records telemetrytest.Records
	expired bool
}

// model is the requests that each snapshot must hold, beside the lake that must agree.
type model struct {
	*testing.T
	g         *telemetrytest.Generator
	directory string
	lake      *laketest.Maintained
	at        map[int64][]sent
	readers   []*lake.Snapshot
	// These count what the run has exercised.
	promotedChecked, withSidecar, withoutSidecar, olderChecked int
}

func TestEveryAnswerEqualsTheModels(t *testing.T) {
	if laketest.Racing {
		t.Skip("it takes one step at a time, and minutes under the race detector")
	}
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			if seed > 0 {
				longrun.Require(t)
			}
			t.Parallel()
			m := &model{T: t, g: telemetrytest.NewGenerator(seed), directory: t.TempDir(), at: map[int64][]sent{1: nil}}
			m.restart()
			steps := []func(){m.ingest, m.ingest, m.ingest, m.ingest, m.ingest, m.merge, m.cycle, m.restart, m.openReader, m.closeReader, m.spoilSidecar}
			for range 100 {
				telemetrytest.Pick(m.g, steps...)()
				m.check(m.lake.Newest())
				m.check(m.keptSnapshot())
			}
			require.Positive(t, min(m.promotedChecked, m.withSidecar, m.withoutSidecar, m.olderChecked))
			_, err := repair.Reindex(t.Context(), m.lake.Lake.Lake, false)
			require.NoError(t, err)
			found, err := repair.Verify(t.Context(), m.lake.Lake.Lake)
			require.NoError(t, err)
			require.Empty(t, found.Problems)
			require.NoError(t, m.lake.Close())
			laketest.Check(t, m.directory)
		})
	}
}

func (m *model) restart() {
	if m.lake != nil {
		require.NoError(m, m.lake.Close())
	}
	settings := laketest.KeepEverything()
	settings.Retention.MaxAge, settings.KeepSnapshots = 5*day, telemetrytest.Pick(m.g, 0, time.Hour)
	m.lake, m.readers = laketest.Maintain(laketest.Open(m, laketest.In(m.directory)), settings), nil
}

func (m *model) ingest() {
	held, tenant := slices.Clone(m.at[m.lake.Newest()]), telemetrytest.Pick(m.g, "main", "main", "team")
	var requests []otlpdata.Request
	for _, signal := range telemetrytest.Signals {
		age := telemetrytest.Pick(m.g, time.Hour, time.Hour, 3*day, 9*day)
		m.g.Start, m.g.Spread = time.Now().Add(-age), min(age, day)
		request := m.g.Request(signal, telemetrytest.Pick(m.g, 1, 5, 50))
		requests, held = append(requests, request), append(held, sent{tenant, request, telemetrytest.RecordsOf(m, request), age > 5*day})
	}
	m.at[m.lake.AddTo(tenant, requests...)] = held
}

func (m *model) merge() { m.run(schedule.Merge, m.at[m.lake.Newest()]) }

func (m *model) cycle() {
	m.run(schedule.Cycle, slices.DeleteFunc(slices.Clone(m.at[m.lake.Newest()]), func(s sent) bool { return s.expired }))
}

// run requires the same content of every snapshot that a task makes. Retention's one commit comes first.
func (m *model) run(task schedule.Task, held []sent) {
	before := m.lake.Newest()
	m.lake.Run(task)
	for id := before + 1; id <= m.lake.Newest(); id++ {
		m.at[id] = held
	}
}

func (m *model) openReader() {
	reader, err := m.lake.Pin(m.Context(), m.keptSnapshot())
	require.NoError(m, err)
	m.readers = append(m.readers, reader)
}

func (m *model) closeReader() {
	if len(m.readers) > 0 {
		m.check(m.readers[0].ID)
		m.readers[0].Release()
		m.readers = m.readers[1:]
	}
}

func (m *model) spoilSidecar() {
	for _, path := range laketest.OnDisk(m, m.lake.Directory().Parquet(), sidecar.Suffix) {
		switch m.g.IntN(4) {
		case 0:
			require.NoError(m, os.Remove(path))
		case 1:
			laketest.FlipByte(m, path)
		}
	}
}

func (m *model) keptSnapshot() int64 {
	oldest, _, err := m.lake.SnapshotRange(m.Context())
	require.NoError(m, err)
	return telemetrytest.Pick(m.g, slices.DeleteFunc(slices.Sorted(maps.Keys(m.at)), func(id int64) bool { return id < oldest })...)
}

// check compares one table, chosen at random, through SQL and through the accelerators.
func (m *model) check(snapshot int64) {
	tenant, signal := telemetrytest.Pick(m.g, "main", "team"), telemetrytest.Pick(m.g, telemetrytest.Signals...)
	table := telemetrytest.TableOf(signal)
	var want telemetrytest.Records
	for _, s := range m.at[snapshot] {
		if s.tenant == tenant && s.request.Signal == signal {
			want = append(want, s.records...)
		}
	}
	all := telemetrytest.ReadResult(m, table, m.lake.Query(session.Query{Tenant: tenant, SQL: "FROM " + table.Name, Snapshot: snapshot, Format: duckdb.Parquet}))
	telemetrytest.RequireEqual(m, want, telemetrytest.RecordsIn(m, all), tenant, table.Name, snapshot)
	m.olderChecked += int(rows.BoolWord(snapshot < m.lake.Newest()))
	if all.Len == 0 || signal == otlpdata.Metrics {
		return
	}
	pinned, err := m.lake.Engine().Begin(m.Context(), snapshot)
	require.NoError(m, err)
	defer pinned.Close()
	parts, _, err := pinned.Find(m.Context(), tenant, table, catalog.AllTime)
	require.NoError(m, err)
	if row := (rows.Row{Batch: all, Index: m.g.Int32N(int32(all.Len))}); row.Has(table.Column("trace_id")) {
		traceID := row.Text(table.Column("trace_id"))
		telemetrytest.RequireEqual(m, m.ofTrace(all, traceID), m.ofTrace(m.readCandidates(parts, traceID), traceID), "trace", traceID)
	}
	if len(parts.Files) > 0 {
		m.checkPromoted(pinned, telemetrytest.Pick(m.g, parts.Files...))
	}
}

func (m *model) ofTrace(batch *rows.Batch, traceID string) telemetrytest.Records {
	selection := batch.All()
	selection.Rows = slices.DeleteFunc(selection.Rows, func(i int32) bool {
		return rows.Row{Batch: batch, Index: i}.View(batch.Table.Column("trace_id")) != traceID
	})
	return telemetrytest.RecordsOf(m, telemetrytest.Restore(selection))
}

func (m *model) readCandidates(parts catalog.Parts, traceID string) *rows.Batch {
	batch := rows.NewBatch(parts.Table.Schema)
	for _, slice := range parts.Slices {
		require.NoError(m, m.lake.ReadSlice(m.Context(), parts.Table, slice, batch))
	}
	for _, file := range parts.Files {
		var candidates intervals.Set
		if m.lake.ReadSidecar(m.Context(), file, func(x *sidecar.Index) (err error) { candidates, err = x.TraceRows(traceID); return err }) == nil {
			m.withSidecar++
		} else {
			candidates, m.withoutSidecar = intervals.Set{{To: file.Rows - 1}}, m.withoutSidecar+1
		}
		require.NoError(m, m.lake.ReadFile(m.Context(), file, lake.ReadOptions{}, func(f *pages.File) error {
			return f.ReadRows(candidates, batch.Table.Columns, batch)
		}))
	}
	return batch
}

// checkPromoted has DuckDB compare a promoted column with the JSON, which has just been found right.
func (m *model) checkPromoted(pinned *session.Session, file catalog.File) {
	layout, err := m.lake.Layout(m.Context(), file)
	require.NoError(m, err)
	if len(layout.Promoted) == 0 {
		return
	}
	p := telemetrytest.Pick(m.g, layout.Promoted...)
	selects, err := pinned.SelectFiles(m.Context(), session.Branch{Columns: "*", Where: "true", Files: []catalog.File{file}})
	require.NoError(m, err)
	var differing, present int
	require.NoError(m, pinned.Conn.QueryRowContext(m.Context(), fmt.Sprintf(
		`SELECT count(*) FILTER (to_json(%[1]s) IS DISTINCT FROM to_json((value->>'$')::%[2]s) OR (value IS NULL) <> (%[1]s IS NULL)), count(%[1]s)
		FROM (SELECT %[1]s, (%[3]s::MAP(VARCHAR, JSON))[decode(?)] AS value FROM (%[4]s))`,
		p.Column, p.Type, p.Source, selects[0]), []byte(p.Key)).Scan(&differing, &present))
	require.Zero(m, differing, p)
	m.promotedChecked += min(present, 1)
}

func named(name string, count int, age time.Duration) otlpdata.Request {
	return telemetrytest.NamedLogs(name, count, time.Now().Add(-age))
}

func storedLogs(l *laketest.Maintained) map[string]int {
	return laketest.CountByService(l.Read(schema.Logs.Table))
}
