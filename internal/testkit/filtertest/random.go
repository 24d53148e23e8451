package filtertest

import (
	"strings"

	"github.com/tarnhq/tarn/internal/query/filter"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// Random writes a filter that is nested up to some depth. It often takes a value from a row, so that it matches some.
func Random(g *telemetrytest.Generator, all *rows.Batch, depth int) string {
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
		return "NOT " + Random(g, all, depth-1)
	}
	return "(" + Random(g, all, depth-1) + pick(" ", " OR ") + Random(g, all, depth-1) + ")"
}
