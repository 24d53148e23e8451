package plan_test

import (
	"cmp"
	"fmt"
	"math/big"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/query/filter"
	"github.com/tarnhq/tarn/internal/query/plan"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// planned returns the times, in nanoseconds, of the rows that the planner finds.
func planned(t *testing.T, l *laketest.Maintained, table *schema.Table, text string) (times []int64, stats session.Stats) {
	t.Helper()
	where, err := plan.Compile(table, text)
	require.NoError(t, err, text)
	session, err := l.Engine().Begin(t.Context(), lake.Newest)
	require.NoError(t, err)
	defer session.Close()
	reader := plan.New(l.Lake.Lake).NewReader(session, schema.DefaultTenant)
	query, err := reader.Select(t.Context(), plan.Scan{Table: table, Times: catalog.AllTime, Where: where, Columns: plan.Fixed("epoch_us(time) * 1000 + time_nanos")})
	require.NoError(t, err)
	var found []any
	require.NoError(t, session.Conn.QueryRowContext(t.Context(), "SELECT coalesce(list(#1), []) FROM ("+query+")").Scan(&found), text)
	for _, at := range found {
		times = append(times, at.(int64))
	}
	if total, isDirect := counted(t, l, table, text); isDirect {
		require.Len(t, times, total, "pages and SQL differ on %q", text)
	}
	slices.Sort(times)
	return times, reader.Stats()
}

// columnOf is nil for an attribute.
func columnOf(table *schema.Table, key filter.Key) *schema.Column {
	column, _ := plan.Resolve(table, key).(plan.Column)
	return column.Column
}

// naive evaluates a filter on one row, as docs/filters.md describes it.
type naive struct{ rows.Row }

func (n naive) holds(expr filter.Expr) bool {
	switch expr := expr.(type) {
	case filter.And:
		return !slices.ContainsFunc(expr, func(part filter.Expr) bool { return !n.holds(part) })
	case filter.Or:
		return slices.ContainsFunc(expr, n.holds)
	case filter.Not:
		return !n.holds(expr.Expr)
	case filter.Text:
		return slices.ContainsFunc([]string{"body", "name", "status_message"}, func(name string) bool {
			c := n.Batch.Table.Column(name)
			has := func(text string) bool { return strings.Contains(strings.ToLower(n.View(c)), strings.ToLower(text)) }
			quoted := rows.AppendJSONString(nil, string(expr))
			isJSON := name == "body" && c != nil && slices.Contains([]string{"map", "array"}, n.View(schema.Logs.BodyType))
			return c != nil && n.Has(c) && (has(string(expr)) || isJSON && has(string(quoted[1:len(quoted)-1])))
		})
	}
	c := expr.(filter.Comparison)
	text, hasText, exists := n.lookUp(c.Key)
	if c.Op == filter.Exists || !hasText {
		return c.Op == filter.Exists && exists
	}
	column := columnOf(n.Batch.Table, c.Key)
	return slices.ContainsFunc(c.Values, func(v filter.Value) bool {
		if c.Op == filter.Equal && (column != nil && column.HoldsBytes() || column == nil && n.attribute(c.Key).Type == gjson.String) {
			return text == v.Text
		}
		return passes(c, text, v.Text)
	})
}

func (n naive) lookUp(key filter.Key) (text string, hasText, exists bool) {
	switch c := columnOf(n.Batch.Table, key); {
	case c != nil && c.HoldsBytes():
		return n.View(c), n.Has(c), n.Has(c) && (n.View(c) != "" || c.Is(schema.Nullable))
	case c != nil:
		return fmt.Sprint(n.Word(c)), true, true
	}
	value := n.attribute(key)
	if value.Type == gjson.String {
		return value.Str, true, true
	}
	return value.Raw, value.Type != gjson.Null, value.Exists()
}

func (n naive) attribute(key filter.Key) gjson.Result {
	if value, found := gjson.Parse(n.View(n.Batch.Table.Attributes)).Map()[key.Name]; found {
		return value
	}
	return gjson.Parse(n.View(n.Batch.Table.Resource)).Map()[key.Name]
}

var (
	levels   = []string{"trace", "debug", "info", "warn", "error", "fatal"}
	isNumber = plan.SpellsNumber
)

func passes(c filter.Comparison, text, literal string) bool {
	order := 0
	switch a, b := new(big.Int), new(big.Int); {
	case c.Op == filter.Matches:
		return regexp.MustCompile(literal).MatchString(text)
	case c.Key.Name == "level":
		order = cmp.Compare(slices.Index(levels, text), slices.Index(levels, literal))
	case c.Key.Name == "duration":
		limit, _ := time.ParseDuration(literal)
		nanos, _ := strconv.ParseInt(text, 10, 64)
		order = cmp.Compare(nanos, int64(limit))
	case !isNumber(text) || !isNumber(literal):
		return c.Op == filter.Equal && text == literal
	case a.UnmarshalText([]byte(text)) == nil && b.UnmarshalText([]byte(literal)) == nil:
		order = a.Cmp(b)
	default:
		x, _ := strconv.ParseFloat(text, 64)
		y, _ := strconv.ParseFloat(literal, 64)
		order = cmp.Compare(x, y)
	}
	return map[filter.Op]bool{filter.Equal: order == 0, filter.Less: order < 0, filter.AtMost: order <= 0, filter.Greater: order > 0, filter.AtLeast: order >= 0}[c.Op]
}

// randomFilter often takes a value from a row, so that it matches some.
func randomFilter(g *telemetrytest.Generator, all *rows.Batch, depth int) string {
	pick := func(choices ...string) string { return telemetrytest.Pick(g, choices...) }
	row := naive{rows.Row{Batch: all, Index: g.Int32N(int32(all.Len))}}
	keys := []string{"http.route", "http.response.status_code", "ratio", "cached", "host.name", "mixed", "a.b", "a_b", "A.b", "a", "$x", "/p~0", "", "nul\x00\x1f\x7f", "it's", "absent"}
	key := filter.Key{Name: pick(keys...), Quoted: true}
	if g.IntN(4) == 0 {
		key = filter.Key{Name: pick("service", "trace_id", "scope_name", "name", "body")}
	}
	value, _, _ := row.lookUp(key)
	if !key.Quoted && g.IntN(2) == 0 || strings.HasPrefix(value, "[") || strings.HasPrefix(value, "{") {
		value = pick("cart", "a", "")
	}
	switch g.IntN(8 + 5*min(depth, 1)) {
	case 0, 1, 2:
		return key.String() + pick("=", "=", "!=") + filter.Quote(value)
	case 3:
		return key.String() + pick("=*", "=(200, 0.5, 1, true, /cart)", "=0", `~"^(/c|h[12]$|20)"`, "=200.0")
	case 4, 5:
		return key.String() + pick("<", "<=", ">", ">=") + pick("0", "0.5", "404", "-1e30", "9007199254740992", "9007199254740993")
	case 6:
		text, _, _ := row.lookUp(filter.Key{Name: pick("body", "name")})
		return filter.Quote(pick(strings.ToUpper(text), "ŻÓŁ", "cart"))
	case 7:
		if all.Table == schema.Logs.Table {
			return pick("level>=warn", "level=(info, fatal)", "level<debug", "level=*", "severity_number>20")
		}
		return pick("duration>1ms", "duration<=1ns", "duration>1h", "status=error", "kind!=server", "parent_span_id!=*")
	case 8:
		return "NOT " + randomFilter(g, all, depth-1)
	}
	return "(" + randomFilter(g, all, depth-1) + pick(" ", " OR ") + randomFilter(g, all, depth-1) + ")"
}

func TestPlannerAgreesWithANaiveEvaluatorInEveryLayout(t *testing.T) {
	for seed, signal := range []otlpdata.Signal{otlpdata.Traces, otlpdata.Logs} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			l, g, table := laketest.NewMaintained(t, laketest.KeepEverything()), telemetrytest.NewGenerator(uint64(seed)), telemetrytest.TableOf(signal)
			matched, skipped := 0, 0
			for _, changeLayout := range []func(){
				func() { l.Add(g.Request(signal, 300)); l.Add(g.Request(signal, 300)); l.Add(g.Request(signal, 30)) },
				func() { l.Run(schedule.Cycle) },
				func() { l.Add(g.Request(signal, 100)); l.Add(g.Request(signal, 9)) },
				func() {
					indexes := laketest.OnDisk(t, l.Directory().Parquet(), ".index")
					laketest.FlipByte(t, indexes[0])
					require.NoError(t, os.Remove(indexes[len(indexes)-1]))
				},
			} {
				changeLayout()
				all := l.Read(table)
				for range 70 {
					text := randomFilter(g, all, 2)
					expr, err := filter.Parse(text)
					require.NoError(t, err, text)
					var want []int64
					for index := range int32(all.Len) {
						if row := (naive{rows.Row{Batch: all, Index: index}}); row.holds(expr) {
							want = append(want, row.Word(table.Time)*1000+row.Word(table.TimeNanos))
						}
					}
					slices.Sort(want)
					got, stats := planned(t, l, table, text)
					require.True(t, slices.Equal(want, got), "%q finds %d rows, and should find %d", text, len(got), len(want))
					matched, skipped = matched+min(len(got), 1), skipped+stats.FilesSkipped
				}
			}
			require.Greater(t, min(matched, skipped), 30)
		})
	}
}

func TestAwkwardKeysAndValues(t *testing.T) {
	l, request := laketest.NewMaintained(t, laketest.KeepEverything()), telemetrytest.NamedLogs("a", 6, telemetrytest.Epoch)
	records := request.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords()
	for i, attributes := range []map[string]any{
		{"k": 0.5, "id": 9007199254740993, "a.b": 1, "a_b": 2, "A.b": 3, "a": map[string]any{"b": 4}, "service": "own"}, {"k": 2, "id": 9007199254740992, "v": "1.1", "d": 1e17}, {"k": "n/a", "v": "1.10", "*": "'; --"},
	} {
		require.NoError(t, records.At(i).Attributes().FromRaw(attributes))
		require.NoError(t, records.At(3+i).Body().FromRaw([]any{nil, map[string]any{"user": "Ann", "path": `C:\tmp "x"`}, []any{"needle"}}[i]))
	}
	require.NoError(t, records.At(2).Body().FromRaw(""))
	l.Add(request)
	for range 2 {
		for text, count := range map[string]int{
			"id=9007199254740993": 1, "id>9007199254740992": 1, "k>0": 2, "k=2.0": 1, "k!=2": 5, "k=n/a": 1, "a.b=1 a_b=2 A.b=3": 1, "a.b=(2, 3, 4)": 0, `"*"="'; --"`: 1,
			`"service"=own service=a`: 1, "service.name=a": 6, "body!=*": 1, `body=""`: 1, "body_type=map ann": 1, "body_type=array EEDL": 1,
			"v=1.10": 1, "v=1.100": 0, "d=1e17": 1, "d=100000000000000000": 1, filter.Quote(`c:\tmp "x"`): 1,
		} {
			got, _ := planned(t, l, schema.Logs.Table, text)
			require.Len(t, got, count, text)
		}
		l.Run(schedule.Cycle)
	}
}

func TestFilesAndRowGroupsAreSkipped(t *testing.T) {
	l := laketest.NewMaintained(t, laketest.KeepEverything())
	request := telemetrytest.NamedLogs("large", 250_000, telemetrytest.Epoch)
	last := request.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(249_999)
	last.Attributes().PutStr("order", "rare")
	last.Body().SetStr("paid 8f14e45f-ceea-467f-a0e6-2f3c9b7d51aa")
	last.SetTraceID([16]byte{15: 1})
	l.Add(request, telemetrytest.NamedLogs("small", 30, telemetrytest.Epoch.AddDate(0, 0, 1)))
	l.Run(schedule.Cycle)
	for text, want := range map[string][2]int{
		"service=small": {30, 1}, "order=rare": {1, 1}, "order=other": {0, 0}, "order=*": {1, 1}, "severity_number>0": {0, 0},
		"CEEA-467F-A0E6-2F3C9B7D51": {1, 1}, "trace_id=00000000000000000000000000000001": {1, 1}, "order=rare OR service=small": {31, 2},
	} {
		got, stats := planned(t, l, schema.Logs.Table, text)
		require.Equal(t, want, [2]int{len(got), stats.FilesRead}, text)
		require.Equal(t, 2, stats.FilesRead+stats.FilesSkipped)
	}
}

func TestMistakesOfMeaning(t *testing.T) {
	for text, hint := range map[string]string{"duration>500": "give it a unit", "status=500": "unset, ok, error", "kind>server": "one of", "a>b": "use = or ~"} {
		_, err := plan.Compile(schema.Spans.Table, text)
		require.ErrorContains(t, err, hint)
	}
}
