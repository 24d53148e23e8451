package session_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/query/duckdb"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func named(name string, count, day int) otlpdata.Request {
	return telemetrytest.NamedLogs(name, count, telemetrytest.Epoch.AddDate(0, 0, day))
}

func TestGeneratedTelemetryComesBackThroughSQL(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for seed, signal := range telemetrytest.Signals {
		g, table := telemetrytest.NewGenerator(uint64(seed)), telemetrytest.TableOf(signal)
		f.answers("SELECT count(*) FROM "+table.Name, "[[0]]")
		var sent []otlpdata.Request
		for _, size := range []int{30, 30, 400, 30, 400, 1} { // inlined alone, and then beside files
			sent = append(sent, g.Request(signal, size))
			f.Add(sent[len(sent)-1])
			out, result := f.query(session.Query{SQL: "FROM " + table.Name, Format: duckdb.Parquet})
			got := telemetrytest.RecordsIn(t, telemetrytest.ReadResult(t, table, []byte(out)))
			telemetrytest.RequireEqual(t, telemetrytest.RecordsOf(t, sent...), got, signal, len(sent))
			require.Equal(t, duckdb.Column{Name: "time", Type: "TIMESTAMP WITH TIME ZONE"}, result.Columns[0])
		}
	}
}

func TestAwkwardAttributesInSQL(t *testing.T) {
	t.Parallel()
	for _, padding := range []int{0, 30} { // inlined, and in a file
		f, request := newFixture(t), named("a", 3+padding, 0)
		records := request.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords()
		for i, attributes := range []map[string]any{
			{"k": 0.5, "id": 9007199254740993, "a.b": 1, "a_b": 2, "A.b": 3, "a": map[string]any{"b": 4}}, {"k": 2, "id": 9007199254740992}, {"k": "n/a"},
		} {
			require.NoError(t, records.At(i).Attributes().FromRaw(attributes))
		}
		f.Add(request)
		f.answers(`SELECT (attributes->'id')::BIGINT FROM logs WHERE (attributes->>'id') = '9007199254740993'`, `[[9007199254740993]]`)
		f.answers(`SELECT attributes->'k' FROM logs WHERE try_cast(attributes->'k' AS DOUBLE) > 0 ORDER BY body`, `[[0.5],[2]]`)
		f.answers(`SELECT attributes->'a.b', attributes->'a_b', attributes->'A.b', attributes->'a'->'b' FROM logs WHERE body = 'a 0'`, `[[1,2,3,4]]`)
	}
}

func TestJoinAcrossSignals(t *testing.T) {
	t.Parallel()
	f, g := newFixture(t), telemetrytest.NewGenerator(1)
	traces, logs := g.Request(otlpdata.Traces, 100), named("a", 2, 0)
	id := [16]byte{1, 2, 3}
	for _, resource := range traces.Traces.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				span.SetTraceID(id)
			}
		}
	}
	logs.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(1).SetTraceID(id)
	f.Add(traces, logs)
	f.answers("SELECT trace_id, body, count(*) FROM spans JOIN logs USING (trace_id) GROUP BY ALL", `[["01020300000000000000000000000000","a 1",100]]`)
}

func TestTimeTravel(t *testing.T) {
	t.Parallel()
	f, total := newFixture(t), 0
	counts := map[int64]int{f.Newest(): 0}
	for _, size := range []int{2, 30, 3, 40} {
		total += size
		counts[f.Add(named("a", size, 0))] = total
	}
	for snapshot, count := range counts {
		out, result := f.query(session.Query{SQL: "SELECT count(*) FROM logs", Snapshot: snapshot})
		require.Equal(t, fmt.Sprintf("[[%d]]", count), out)
		require.Equal(t, snapshot, result.Snapshot)
	}
	_, _, err := f.run(t.Context(), session.Query{SQL: "SELECT 1", Snapshot: 99})
	require.ErrorContains(t, err, "does not exist or has expired")
	require.Equal(t, errs.BadInput, errs.KindOf(err))
}

func TestEachTenantSeesItsOwnRows(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, size := range []int{2, 30} {
		f.Add(named("ours", size, 0))
		f.AddTo("team", named("theirs", size, 0))
	}
	for tenant, want := range map[string]string{"main": `[["ours",32]]`, "team": `[["theirs",32]]`, "unknown": "[]"} {
		out, _ := f.query(session.Query{Tenant: tenant, SQL: "SELECT service, count(*) FROM main.logs GROUP BY ALL"})
		require.Equal(t, want, out)
	}
}

func TestPruningSkipsFilesAndChangesNoAnswer(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Add(named("a", 30, 0), named("b", 31, 1), named("c", 32, 2))
	check := func(sql string, count, skipped int) {
		t.Helper()
		out, result := f.query(session.Query{SQL: sql})
		require.Equal(t, fmt.Sprintf("[[%d]]", count), out, sql)
		require.Equal(t, skipped, result.Stats.FilesSkipped, sql)
	}
	where := func(condition string, count, skipped int) {
		t.Helper()
		check("SELECT count(*) FROM logs WHERE "+condition, count, skipped)
	}
	where("time >= '2026-03-02'", 63, 1)
	where("time > '2026-03-02'", 32, 1)
	where("'2026-03-02' >= logs.time AND service <> 'x'", 61, 1)
	where("time = TIMESTAMPTZ '2026-03-02 01:00:00+01'", 31, 2)
	where("time BETWEEN DATE '2026-03-01' + INTERVAL 1 HOUR AND '2026-03-02 12:00'", 31, 2)
	where("time > now() - INTERVAL 1 HOUR", 0, 3)
	where("time >= '2026-03-03' OR service = 'a'", 62, 0)
	where("NOT time >= '2026-03-03'", 61, 0)
	where("time NOT BETWEEN '2026-03-02' AND '2026-03-04'", 30, 0)
	where("time > (SELECT min(time) FROM logs)", 63, 0)
	where("time < 'infinity' AND time > '-infinity'", 93, 0)
	where("time >= '2026-03-03' AND (SELECT count(*) FROM logs) = 93", 32, 0)
	check("SELECT count(*) FROM (SELECT time + INTERVAL 9 DAY AS time FROM logs) WHERE time > '2026-03-09'", 93, 0)
	check("SELECT count(*) FROM (FROM logs ORDER BY time LIMIT 40) WHERE time >= '2026-03-02'", 10, 0)
	check("SELECT count(*) FROM logs a JOIN logs b ON a.body = b.body WHERE a.time >= '2026-03-03'", 32, 0)
	check("SELECT count(*) FROM logs l LEFT JOIN spans s USING (trace_id) WHERE l.time >= '2026-03-03'", 32, 2)
	check("SELECT count(*) FROM (SELECT TIMESTAMPTZ '2026-03-09' AS at) p ASOF JOIN logs l ON p.at >= l.time WHERE l.time < '2026-03-02'", 0, 0)
}

func TestDirectoryNameThatLooksLikeAPattern(t *testing.T) {
	t.Parallel()
	f := open(t, filepath.Join(t.TempDir(), "it's [a] *lake?"), roomy)
	f.Add(named("a", 30, 0))
	f.answers("SELECT count(body) FROM logs", "[[30]]")
	_, result := f.query(session.Query{SQL: "FROM logs", Format: duckdb.Parquet})
	require.EqualValues(t, 30, result.Rows)
}

func TestQueriesDuringIngestSeeWholeSnapshots(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var readers sync.WaitGroup
	for range 3 {
		readers.Go(func() {
			for range 15 {
				out, result, err := f.run(t.Context(), session.Query{SQL: "SELECT count(*) FROM logs"})
				if assert.NoError(t, err) {
					assert.Equal(t, fmt.Sprintf("[[%d]]", 32*(result.Snapshot-1)), out)
				}
			}
		})
	}
	for range 30 {
		f.Add(named("file", 30, 0), named("inlined", 2, 1))
	}
	readers.Wait()
}

const endless = "SELECT count(*) FROM range(1000000000000000) WHERE hash(range) = 1"

func TestQueryStopsWithItsContextAndFreesItsPlace(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for range roomy.Readers + 1 {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		_, _, err := f.run(ctx, session.Query{SQL: endless})
		cancel()
		require.ErrorIs(t, err, context.DeadlineExceeded)
	}
	f.answers("SELECT 1", "[[1]]")
	require.NoError(t, f.WithPinned(func(pinned []int64) error { require.Empty(t, pinned); return nil }))
}

func TestMemoryIsCapped(t *testing.T) {
	t.Parallel()
	f := open(t, t.TempDir(), session.Options{MemoryBytes: 64 << 20, WorkerBytes: 300 << 20, SpillBytes: 1 << 20, Threads: 1, Readers: 1})
	for _, huge := range []string{"len(list(range)) FROM range(200000000)", "repeat('x', 4000000000)"} {
		f.fails("SELECT "+huge, errs.TooLarge, "more memory than it may have")
	}
	f.answers("SELECT strlen(repeat('x', 17000000))", "[[17000000]]")
}

func TestOnlyTheInlinedRowsThatMatterAreLoaded(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for day := range 6 {
		request := named("wide", 1, day)
		request.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0).Body().SetStr(strings.Repeat("x", 400<<10))
		f.Add(request)
	}
	catalog := laketest.Unguarded(t, f.Directory().Catalog())
	f.answers("SELECT count(*) FROM logs WHERE time < '2026-03-02 12:00'", "[[2]]")
	_, err := catalog.Exec("DELETE FROM ducklake_inlined_data_3_1 WHERE row_id = 2") // loading it would now fail
	require.NoError(t, err)
	f.answers("SELECT count(*) FROM logs WHERE time >= '2026-03-04' AND time < now()", "[[3]]")
	_, _, err = f.run(t.Context(), session.Query{SQL: "FROM logs"})
	require.ErrorContains(t, err, "lost inlined rows")
}

func TestDamagedFileIsNamedWithTheRemedy(t *testing.T) {
	t.Parallel()
	f, g := newFixture(t), telemetrytest.NewGenerator(1)
	g.Spread = time.Hour
	f.Add(g.Request(otlpdata.Traces, 200))
	f.Add(g.Request(otlpdata.Traces, 200))
	query := session.Query{SQL: "SELECT sum(hash(spans)) FROM spans"}
	want, _ := f.query(query)
	files, _ := f.Live(schema.Spans.Table)
	require.Len(t, files, 2)
	for _, file := range files {
		path := f.Store().Root() + file.Key
		intact, err := os.ReadFile(path)
		require.NoError(t, err)
		// Each page's content is a zstd frame. DuckDB has no check of the few bytes around it.
		frames, end, named := bytes.Split(intact, []byte{0x28, 0xb5, 0x2f, 0xfd}), 0, 0
		for i, frame := range frames[:len(frames)-1] {
			end += len(frame) + 4
			damaged, at := bytes.Clone(intact), end+max(0, min(len(frames[i+1])-60, 300))/2+6
			damaged[at] ^= 0x04
			require.NoError(t, os.WriteFile(path, damaged, 0o600))
			if got, _, err := f.run(t.Context(), query); err == nil {
				require.Equal(t, want, got, "byte %d changed the answer", at)
			} else {
				require.ErrorContains(t, err, path+" cannot be read", "byte %d", at)
				require.ErrorContains(t, err, "tarn repair quarantine")
				named++
			}
		}
		require.Positive(t, named)
		for _, spoil := range []func() error{func() error { return os.Truncate(path, 100) }, func() error { return os.Remove(path) }} {
			require.NoError(t, spoil())
			_, _, err = f.run(t.Context(), query)
			require.ErrorAs(t, err, new(*lake.UnreadableFileError))
		}
		require.NoError(t, os.WriteFile(path, intact, 0o600))
	}
}
