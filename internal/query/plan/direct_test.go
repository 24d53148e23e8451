package plan_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/query/explore"
	"github.com/tarnhq/tarn/internal/query/filter"
	"github.com/tarnhq/tarn/internal/query/pagescan"
	"github.com/tarnhq/tarn/internal/query/plan"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// onlySQL holds for every row, and only DuckDB evaluates it.
const onlySQL = ` service~""`

// counted counts from pages alone.
func counted(t *testing.T, l *laketest.Maintained, table *schema.Table, text string, keys ...filter.Key) (total int, isDirect bool) {
	t.Helper()
	where, err := plan.Compile(table, text)
	require.NoError(t, err, text)
	session, err := l.Engine().Pin(t.Context(), lake.Newest)
	require.NoError(t, err)
	defer session.Close()
	var values []plan.Value
	for _, key := range keys {
		values = append(values, plan.Resolve(table, key))
	}
	reader := plan.New(l.Lake.Lake).NewReader(session, schema.DefaultTenant)
	cells, err := pagescan.Count(t.Context(), reader, plan.Scan{Table: table, Times: catalog.AllTime, Where: where}, values, 0, nil)
	if errors.Is(err, pagescan.ErrDeclined) {
		return 0, false
	}
	require.NoError(t, err, text)
	for _, tally := range cells {
		total += int(tally.Count)
	}
	return total, true
}

func randomWindow(g *telemetrytest.Generator, all *rows.Batch) explore.Window {
	at := time.UnixMicro(rows.Row{Batch: all, Index: g.Int32N(int32(all.Len))}.Word(all.Table.Time)).UTC()
	return explore.Window{
		From: at.Add(-telemetrytest.Pick(g, 0, time.Hour, 72*time.Hour, 72*time.Hour)).Format(time.RFC3339Nano),
		To:   at.Add(telemetrytest.Pick(g, time.Microsecond, time.Hour, 72*time.Hour, 72*time.Hour)).Format(time.RFC3339Nano),
	}
}

func TestPagesGiveTheAnswersOfSQLInEveryLayout(t *testing.T) {
	for seed, signal := range []otlpdata.Signal{otlpdata.Traces, otlpdata.Logs} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			l, g, table := laketest.NewMaintained(t, laketest.KeepEverything()), telemetrytest.NewGenerator(uint64(10+seed)), telemetrytest.TableOf(signal)
			e, direct := l.Explorer(), 0 // one explorer, so that its caches meet every change
			for _, changeLayout := range []func(){
				func() { l.Add(g.Request(signal, 300)); l.Add(g.Request(signal, 300)); l.Add(g.Request(signal, 30)) },
				func() { l.Run(schedule.Cycle) },
				func() { l.Add(g.Request(signal, 100)); l.Add(g.Request(signal, 9)) },
				func() {
					for _, path := range laketest.OnDisk(t, l.Directory().Parquet(), ".index") {
						require.NoError(t, os.Remove(path))
					}
				},
			} {
				changeLayout()
				all := l.Read(table)
				for range 20 {
					text, window := telemetrytest.Pick(g, "", randomFilter(g, all, 1), randomFilter(g, all, 2)), randomWindow(g, all)
					q := explore.AggregateRequest{Measures: []string{"rate", "count"}, Step: telemetrytest.Pick(g, "", "auto", "6h"), Limit: 1 + g.IntN(30)}
					for i := 0; i < 2 && signal == otlpdata.Traces; i++ {
						q.Measures = slices.Insert(q.Measures, g.IntN(2), telemetrytest.Pick(g, "min", "max", "sum", "avg", "p0", "p50", "p50", "p99.9", "p100")+"(duration)")
					}
					var keys []filter.Key
					for range g.IntN(3) {
						keys = append(keys, filter.Key{Name: telemetrytest.Pick(g,
							"service", "trace_id", "level", "duration", "http.route", "http.response.status_code", "cached", "host.name", "ratio", "mixed", "absent")})
						q.GroupBy = append(q.GroupBy, keys[len(keys)-1].String())
					}
					if _, isDirect := counted(t, l, table, text, keys...); isDirect {
						direct++
					}
					limit, first := telemetrytest.Pick(g, 1, 7, 100), g.IntN(2) == 0
					answers := func(text string) []any {
						selection := explore.Selection{Window: window, Filter: text}
						q.OfSignal = explore.OfSignal{Signal: table.Name, Selection: selection}
						counts, err := e.Aggregate(t.Context(), q)
						require.NoError(t, err)
						if signal == otlpdata.Traces {
							ids, err := e.SearchTraceIDs(t.Context(), explore.TraceSearch{Selection: selection, Limit: limit, Order: map[bool]string{true: "slowest"}[first]})
							require.NoError(t, err)
							return []any{counts.Groups, counts.Truncated, ids}
						}
						page, err := e.SearchLogs(t.Context(), explore.LogSearch{Selection: selection, Limit: limit, Order: map[bool]string{true: "oldest"}[first]})
						require.NoError(t, err)
						return []any{counts.Groups, counts.Truncated, page.Logs, page.Next}
					}
					require.Equal(t, answers(text+onlySQL), answers(text), "%q by %q", text, q.GroupBy)
				}
			}
			require.Greater(t, direct, 40)
		})
	}
}

func TestTracesAreReadWholeInEveryLayout(t *testing.T) {
	l, g := laketest.NewMaintained(t, laketest.KeepEverything()), telemetrytest.NewGenerator(5)
	for _, changeLayout := range []func(){
		func() {
			l.Add(g.Request(otlpdata.Traces, 3000))
			l.Add(g.Request(otlpdata.Traces, 200))
			l.Add(g.Request(otlpdata.Traces, 30))
		},
		func() { l.Run(schedule.Cycle) },
		func() {
			l.Add(g.Request(otlpdata.Traces, 200))
			for _, path := range laketest.OnDisk(t, l.Directory().Parquet(), ".index") {
				require.NoError(t, os.Remove(path))
			}
		},
	} {
		changeLayout()
		all := l.Read(schema.Spans.Table)
		for _, count := range []int{1, 40, 1, 5, 40} { // many load the files' maps of traces, which the rest then use
			ids, want := []string{"0123456789abcdef0123456789abcdef"}, rows.Selection{Batch: all}
			for range count {
				ids = append(ids, rows.Row{Batch: all, Index: g.Int32N(int32(all.Len))}.View(schema.Spans.TraceID))
			}
			for index := range int32(all.Len) {
				if id := (rows.Row{Batch: all, Index: index}).View(schema.Spans.TraceID); id != "" && slices.Contains(ids, id) {
					want.Rows = append(want.Rows, index)
				}
			}
			session, err := l.Engine().Pin(t.Context(), lake.Newest)
			require.NoError(t, err)
			got, err := pagescan.ReadTraces(t.Context(), plan.New(l.Lake.Lake).NewReader(session, schema.DefaultTenant), ids, catalog.AllTime, schema.Spans.Columns)
			session.Close()
			require.NoError(t, err)
			telemetrytest.RequireEqual(t, telemetrytest.RecordsOf(t, telemetrytest.Restore(want)), telemetrytest.RecordsIn(t, got.Batch))
		}
	}
}

func TestARunOfLookUpsLoadsTheMapsOfManyFiles(t *testing.T) {
	l, g := laketest.NewMaintained(t, laketest.KeepEverything()), telemetrytest.NewGenerator(6)
	for range 8 {
		l.Add(g.Request(otlpdata.Traces, 1000))
	}
	files, _ := l.Live(schema.Spans.Table)
	require.GreaterOrEqual(t, len(files), 8)
	session, err := l.Engine().Pin(t.Context(), lake.Newest)
	require.NoError(t, err)
	defer session.Close()
	all, reader := l.Read(schema.Spans.Table), plan.New(l.Lake.Lake).NewReader(session, schema.DefaultTenant)
	lookUp := func() []string {
		id := all.Vector(schema.Spans.TraceID).Texts()[0]
		found, err := pagescan.ReadTraces(t.Context(), reader, []string{id}, catalog.AllTime, []*schema.Column{schema.Spans.Name})
		require.NoError(t, err)
		return found.Vector(schema.Spans.Name).Texts()
	}
	isMapped := func(file catalog.File) bool { return session.Cache().TraceMap(file.Key) != nil }
	first := lookUp()
	require.NotEmpty(t, first)
	require.False(t, slices.ContainsFunc(files, isMapped), "one look-up does not repay them")
	require.Eventually(t, func() bool {
		return slices.Equal(first, lookUp()) && len(slices.DeleteFunc(slices.Clone(files), isMapped)) == 0
	}, time.Minute, time.Millisecond)
	require.Equal(t, first, lookUp())
}

func TestAKeyIsNotMistakenForTextOrForANestedKey(t *testing.T) {
	l, request := laketest.NewMaintained(t, laketest.KeepEverything()), telemetrytest.NamedLogs("a", 6, telemetrytest.Epoch)
	for i, record := range request.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
		before := []any{`,"k":1`, map[string]any{"k": 1}, []any{map[string]any{"k": 1}}, "{", `\`, ","}[i]
		require.NoError(t, record.Attributes().PutEmpty("a").FromRaw(before))
		record.Attributes().PutInt([]string{`x"k`, ":"}[i%2], 1)
		if i >= 2 {
			record.Attributes().PutInt("k", 2)
		}
	}
	l.Add(request)
	for text, want := range map[string]int{"k=1": 0, "k=2": 4, "k=*": 4, `","=*`: 0, `":"=1`: 3} {
		got, isDirect := counted(t, l, schema.Logs.Table, text)
		require.Equal(t, []any{want, true}, []any{got, isDirect}, text)
	}
}

func TestTextIsFoundWithinOneValueAsDuckDBFoldsIt(t *testing.T) {
	bodies := []string{"ab", "cd", "", "ABC", "@[`{", "100 \u212a", "\u0130t", "żółć Ab", "aaab", "a much longer line in MIXED Case"}
	for _, copies := range []int{1, 3} { // inlined, and in a file
		for _, folds := range []bool{false, true} {
			l, request := laketest.NewMaintained(t, laketest.KeepEverything()), telemetrytest.NamedLogs("a", copies*len(bodies), telemetrytest.Epoch)
			for i, record := range request.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
				if body := bodies[i%len(bodies)]; folds || i%len(bodies) != 5 && i%len(bodies) != 6 {
					record.Body().SetStr(body)
				}
			}
			l.Add(request)
			for _, text := range []string{"bc", "AB", "aab", "0 k", "it", "`{", "@[", "`[", "mixed case", "e"} {
				want, _ := planned(t, l, schema.Logs.Table, filter.Quote(text))
				got, isDirect := counted(t, l, schema.Logs.Table, filter.Quote(text))
				require.Equal(t, []any{len(want), true}, []any{got, isDirect}, fmt.Sprint(text, copies, folds))
			}
		}
	}
}

func TestALongFilterIsLeftToSQL(t *testing.T) {
	l := laketest.NewMaintained(t, laketest.KeepEverything())
	l.Add(telemetrytest.NamedLogs("a", 30, telemetrytest.Epoch))
	for text, want := range map[string]bool{
		"severity_number!=(1, 2, 3) service=a NOT k=1":               true,
		"service!=(b" + strings.Repeat(",b", 2000) + ")":             true, // which is one pass
		"severity_number!=(1" + strings.Repeat(",1", 200) + ")":      false,
		strings.Repeat("(k!=1 OR k!=2 OR k!=3 OR k!=4 OR k!=5) ", 8): false,
	} {
		_, isDirect := counted(t, l, schema.Logs.Table, text)
		require.Equal(t, want, isDirect, text)
		times, _ := planned(t, l, schema.Logs.Table, text)
		require.Len(t, times, 30, text)
	}
}
