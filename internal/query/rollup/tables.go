package rollup

import (
	"fmt"
	"strings"
	"time"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/query/duckdb"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// version is of the tables and their meaning. A file with another is rebuilt.
const version = 1

// A call is found if the parent starts at most this long before or after its child. A fixed
// window makes the result independent of the order in which the two arrive.
const (
	parentBefore = int64(time.Minute / time.Microsecond)
	parentAfter  = int64(10 * time.Second / time.Microsecond)
)

// Sum is a rollup of counts. It is two tables, NAME_minutes and NAME_hours, whose columns are tenant,
// time, the keys and the measures. Durations are a histogram: a row for each bucket.
type Sum struct {
	name           string
	keys, measures []string
	// rows selects time, the keys, and each row's share of the measures, from the view raw.
	// The view holds the minutes being replaced, and around also the spans that can be their parents.
	rows string
}

// Minutes is the table of minutes, as SQL names it.
func (s *Sum) Minutes() string { return duckdb.Attached + "." + s.name + "_minutes" }

// Hours is the table of hours.
func (s *Sum) Hours() string { return duckdb.Attached + "." + s.name + "_hours" }

// Series lists, for each tenant and day, the metric series that have a point.
const Series = duckdb.Attached + ".series"

const stateTable = duckdb.Attached + ".state"

var (
	spanMeasures   = []string{"count BIGINT", "errors BIGINT", "duration_ns DOUBLE"}
	spanMeasureSQL = BucketSQL + " AS bucket, 1 AS count, (status = 'error')::INTEGER AS errors, duration_ns"

	// Spans counts by operation. An entry is a span at which a request comes into its service.
	Spans = &Sum{
		name:     "span",
		keys:     []string{"service VARCHAR", "name VARCHAR", "kind VARCHAR", "entry BOOLEAN", "bucket SMALLINT"},
		measures: spanMeasures,
		rows:     "SELECT time, service, name, kind, kind IN ('server', 'consumer') OR parent_span_id IS NULL AS entry, " + spanMeasureSQL + " FROM raw",
	}
	// Calls counts the edges of the service map, with the duration and status of the child or of the one span.
	// The kinds call and message join a parent and a child. The kinds database, publish and consume come from one span's attributes.
	Calls = &Sum{
		name:     "call",
		keys:     []string{"kind VARCHAR", "caller VARCHAR", "callee VARCHAR", "bucket SMALLINT"},
		measures: spanMeasures,
		rows: fmt.Sprintf(`SELECT time, if(kind = 'consumer', 'message', 'call') AS kind, caller, service AS callee, %[1]s
			FROM raw JOIN (
				SELECT hash(trace_id, span_id) AS id, epoch_us(time) AS started, service AS caller FROM around
				WHERE trace_id IS NOT NULL AND span_id IS NOT NULL GROUP BY ALL
			) ON id = hash(trace_id, parent_span_id)
			WHERE caller <> service AND epoch_us(time) - started BETWEEN -%[2]d AND %[3]d
			UNION ALL
			SELECT time, edge, if(edge = 'consume', peer, service), if(edge = 'consume', service, peer), %[1]s
			FROM (SELECT *, CASE kind WHEN 'producer' THEN 'publish' WHEN 'consumer' THEN 'consume' ELSE 'database' END AS edge FROM raw)
			WHERE peer IS NOT NULL`, spanMeasureSQL, parentAfter, parentBefore),
	}
	// Logs counts by service and level.
	Logs = &Sum{
		name:     "log",
		keys:     []string{"service VARCHAR", "level VARCHAR"},
		measures: []string{"count BIGINT"},
		rows:     "SELECT time, service, level, 1 AS count FROM raw",
	}

	sumsOf = map[*schema.Table][]*Sum{schema.Spans.Table: {Spans, Calls}, schema.Logs.Table: {Logs}}

	// seriesLabels are the columns of Series that series_id determines.
	seriesLabels = []string{
		"name VARCHAR", "type VARCHAR", "unit VARCHAR", "temporality VARCHAR", "monotonic BOOLEAN", "service VARCHAR",
		"attributes JSON", "resource JSON", "scope_name VARCHAR", "scope_version VARCHAR",
	}
)

func createTables() string {
	statements := []string{
		"CREATE TABLE " + stateTable + " AS SELECT '{}' AS state",
		fmt.Sprintf("CREATE TABLE %s (tenant VARCHAR, day TIMESTAMPTZ, series_id UBIGINT, %s, description VARCHAR, first_time TIMESTAMPTZ, last_time TIMESTAMPTZ)",
			Series, strings.Join(seriesLabels, ", ")),
	}
	for _, sum := range []*Sum{Spans, Calls, Logs} {
		for _, table := range []string{sum.Minutes(), sum.Hours()} {
			statements = append(statements, fmt.Sprintf("CREATE TABLE %s (tenant VARCHAR, time TIMESTAMPTZ, %s, %s)",
				table, strings.Join(sum.keys, ", "), strings.Join(sum.measures, ", ")))
		}
	}
	return strings.Join(statements, ";\n")
}

// formatNames puts the name of each column definition into a format, and joins the results with commas.
func formatNames(format string, columns []string) string {
	formatted := make([]string, len(columns))
	for i, column := range columns {
		name, _, _ := strings.Cut(column, " ")
		formatted[i] = fmt.Sprintf(format, name)
	}
	return strings.Join(formatted, ", ")
}

// between is the condition that a column of times lies in a span.
func between(column string, span intervals.Span) string {
	return fmt.Sprintf("%s BETWEEN make_timestamptz(%d) AND make_timestamptz(%d)", column, span.From, span.To)
}

// replace gives the statements that compute some whole minutes, and their hours, again. tenant is quoted.
func (s *Sum) replace(tenant string, minutes intervals.Span, hasRows bool) (statements []string) {
	into := func(table string, span intervals.Span, unit int64, from string, hasRows bool) {
		statements = append(statements, fmt.Sprintf("DELETE FROM %s WHERE tenant = %s AND %s", table, tenant, between("time", span)))
		if hasRows {
			statements = append(statements, fmt.Sprintf(`INSERT INTO %[1]s SELECT %[2]s, make_timestamptz(period * %[3]d), * EXCLUDE (period)
				FROM (SELECT epoch_us(time) // %[3]d AS period, %[4]s, %[5]s FROM (%[6]s) GROUP BY ALL) ORDER BY period, %[4]s`,
				table, tenant, unit, formatNames("%s", s.keys), formatNames("sum(%s)", s.measures), from))
		}
	}
	hours := intervals.Set{minutes}.Widen(rows.MicrosPerHour).Hull()
	into(s.Minutes(), minutes, rows.MicrosPerMinute, s.rows, hasRows)
	into(s.Hours(), hours, rows.MicrosPerHour, fmt.Sprintf("FROM %s WHERE tenant = %s AND %s", s.Minutes(), tenant, between("time", hours)), true)
	return statements
}
