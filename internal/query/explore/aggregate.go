package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarnhq/tarn/internal/query/pagescan"
	"github.com/tarnhq/tarn/internal/query/plan"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// AggregateRequest asks for figures over a selection.
type AggregateRequest struct {
	OfSignal
	Measures []string `query:"measure,explode" json:"measures,omitempty" doc:"count (the default), rate (a second), or sum, avg, min, max, distinct or a percentile of a key, as in p99(duration). Durations are in nanoseconds"`
	GroupBy  []string `query:"group_by,explode" json:"group_by,omitempty" doc:"Up to 5 keys"`
	Step     string   `query:"step" json:"step,omitempty" doc:"A length of time, or auto, to get series as well as totals"`
	Limit    int      `query:"limit" json:"limit,omitempty" doc:"The groups with the highest first measure; by default 20, and at most 1,000"`
}

// Aggregation is its answer.
type Aggregation struct {
	Period
	Steps
	Measures  []string `json:"measures"`
	GroupBy   []string `json:"group_by"`
	Groups    []Group  `json:"groups"`
	Truncated bool     `json:"truncated" doc:"There are more groups than the limit"`
	Cost      Cost     `json:"stats"`
}

// Group is the rows that agree on the keys.
type Group struct {
	Key    []*string    `json:"key" doc:"The value of each key, as text; null where it is absent"`
	Totals []*float64   `json:"totals" doc:"Each measure over the whole period; null where there is no number"`
	Series [][]*float64 `json:"series,omitempty" doc:"Each measure in each bucket"`
}

const (
	maxGroupKeys = pagescan.MaxCountKeys
	maxMeasures  = 10
	maxCells     = 500_000
)

// measure is an aggregate of one input, or of the rows themselves.
type measure struct {
	function string
	value    plan.Value
	// sql has %s for the input.
	sql string
	// share is that of the values which are at or below a percentile, a min or a max, out of wholeShare.
	share int64
}

const wholeShare = 1_000_000_000_000

var measurePattern = regexp.MustCompile(`(?s)^(?:(count|rate)(?:\(\))?|(sum|avg|min|max|distinct|p(100|\d{1,2}(?:\.\d+)?))\((.+)\))$`)

func parseMeasure(table *schema.Table, text string) (m measure, err error) {
	match := measurePattern.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return m, badParam("measure", "%q is none of count, rate, sum(KEY), avg(KEY), min(KEY), max(KEY), distinct(KEY) and percentiles such as p99(KEY)", text)
	}
	if match[1] != "" {
		return measure{function: match[1], sql: "count(%s)"}, nil
	}
	if m.value, err = parseKey(table, "measure", match[4]); err != nil {
		return m, err
	}
	// Compensated sums keep the order of the rows out of all but the last digit.
	m.function = match[2]
	m.sql = map[string]string{"sum": "fsum(%s)", "avg": "favg(%s)", "min": "min(%s)", "max": "max(%s)", "distinct": "count(DISTINCT %s)"}[m.function]
	if percent, err := strconv.ParseFloat(match[3], 64); err == nil {
		m.share = int64(math.Round(percent / 100 * wholeShare))
		m.sql = fmt.Sprintf("quantile_disc(%%s, %d.%012d)", m.share/wholeShare, m.share%wholeShare)
	} else if m.function == "max" {
		m.share = wholeShare
	}
	return m, nil
}

func (m measure) counts() bool {
	return m.function == "count" || m.function == "rate" || m.function == "distinct"
}

func (m measure) input(s plan.Source) string {
	switch m.function {
	case "count", "rate":
		return "true"
	case "distinct":
		return s.Field(m.value).Text
	}
	return s.Field(m.value).Number
}

func (m measure) finish(value *float64, seconds float64) *float64 {
	switch {
	case value == nil && m.counts():
		return new(0.0)
	case value == nil || math.IsNaN(*value) || math.IsInf(*value, 0):
		return nil
	case m.function == "rate":
		return new(*value / seconds)
	}
	return value
}

type aggregator struct {
	*Aggregation
	keys     []plan.Value
	measures []measure
	limit    int
}

// Aggregate computes figures by group, and over time.
func (e *Explorer) Aggregate(ctx context.Context, q AggregateRequest) (result Aggregation, err error) {
	scan, period, err := q.scan()
	if err != nil {
		return result, err
	}
	result = Aggregation{Period: period, Steps: Steps{Times: []time.Time{}}, Measures: q.Measures, GroupBy: append([]string{}, q.GroupBy...), Groups: []Group{}}
	a := aggregator{Aggregation: &result}
	if err := a.parse(scan.Table, q); err != nil {
		return result, err
	}
	scan.Columns = a.columns
	err = e.read(ctx, &result.Cost, func(r reader) error {
		if err := a.count(ctx, r, scan); !errors.Is(err, pagescan.ErrDeclined) {
			return err
		}
		return a.run(ctx, r, scan)
	})
	return result, err
}

func (a *aggregator) parse(table *schema.Table, q AggregateRequest) (err error) {
	if len(a.Measures) == 0 {
		a.Measures = []string{"count"}
	}
	_, measuresErr := bounded("measure", len(a.Measures), 0, maxMeasures)
	_, keysErr := bounded("group_by", len(a.GroupBy), 0, maxGroupKeys)
	a.limit, err = bounded("limit", q.Limit, 20, 1000)
	if cmp.Or(err, measuresErr, keysErr) != nil {
		return cmp.Or(err, measuresErr, keysErr)
	}
	a.measures, a.keys = make([]measure, len(a.Measures)), make([]plan.Value, len(a.GroupBy))
	for i, text := range a.Measures {
		if a.measures[i], err = parseMeasure(table, text); err != nil {
			return err
		}
	}
	for i, text := range a.GroupBy {
		if a.keys[i], err = parseKey(table, "group_by", text); err != nil {
			return err
		}
	}
	if q.Step != "" {
		a.Steps, err = a.steps(q.Step, time.Millisecond)
	}
	if cells := a.limit * len(a.Times) * len(a.measures); err == nil && cells > maxCells {
		return badParam("limit", "with this step and these measures it makes %d figures, and the limit is %d", cells, maxCells)
	}
	return err
}

func (a *aggregator) columns(s plan.Source) string {
	list := []string{"0 AS step"}
	if len(a.Times) > 0 {
		list[0] = a.indexSQL() + " AS step"
	}
	for i, key := range a.keys {
		list = append(list, fmt.Sprintf("%s AS k%d", s.Field(key).Text, i))
	}
	for i, m := range a.measures {
		list = append(list, fmt.Sprintf("%s AS v%d", m.input(s), i))
	}
	return strings.Join(list, ", ")
}

// sql gives each group's totals, with a step of -1, and then its buckets, from the first group to the last.
func (a *aggregator) sql() string {
	var keys, same, figures string
	for i := range a.keys {
		keys, same = keys+fmt.Sprintf("k%d, ", i), same+fmt.Sprintf(" AND g.k%d IS NOT DISTINCT FROM top.k%[1]d", i)
	}
	for i, m := range a.measures {
		figures += ", " + fmt.Sprintf(m.sql, fmt.Sprint("v", i)) + fmt.Sprint("::DOUBLE AS m", i)
	}
	step, sets := "-1", "("+strings.TrimSuffix(keys, ", ")+")"
	if len(a.Times) > 0 {
		step, sets = "coalesce(step, -1)", sets+", ("+keys+"step)"
	}
	order := "m0 DESC NULLS LAST, " + keys + "bucket"
	return fmt.Sprintf(`WITH g AS MATERIALIZED (SELECT %s %s AS bucket %s FROM scanned GROUP BY GROUPING SETS (%s)),
		top AS (SELECT %[1]s row_number() OVER (ORDER BY %[5]s) AS rank FROM (FROM g WHERE bucket = -1 ORDER BY %[5]s LIMIT %d))
		SELECT g.* FROM g JOIN top ON true %s ORDER BY rank, bucket`, keys, step, figures, sets, order, a.limit+1, same)
}

func (a *aggregator) run(ctx context.Context, r reader, scan plan.Scan) error {
	var bucket int
	var targets []any
	key, values := make([]*string, len(a.keys)), make([]*float64, len(a.measures))
	for i := range key {
		targets = append(targets, &key[i])
	}
	targets = append(targets, &bucket)
	for i := range values {
		targets = append(targets, &values[i])
	}
	err := r.over(ctx, scan, a.sql(), targets, func() {
		if bucket < 0 {
			a.Groups = append(a.Groups, a.newGroup(key, values))
			return
		}
		for i, m := range a.measures {
			a.Groups[len(a.Groups)-1].Series[i][bucket] = m.finish(values[i], a.seconds(bucket, a.Period))
		}
	})
	a.Truncated, a.Groups = len(a.Groups) > a.limit, a.Groups[:min(a.limit, len(a.Groups))]
	return err
}

func (a *aggregator) newGroup(key []*string, totals []*float64) Group {
	g := Group{Key: append([]*string{}, key...)}
	for i, m := range a.measures {
		g.Totals = append(g.Totals, m.finish(totals[i], a.To.Sub(a.From).Seconds()))
		if len(a.Times) > 0 {
			g.Series = append(g.Series, slices.Repeat([]*float64{m.finish(nil, 0)}, len(a.Times)))
		}
	}
	return g
}

// VolumeRequest asks how many logs there are of each level, over time.
type VolumeRequest HeatmapRequest

// LogVolume is the count of logs, grouped by level.
func (e *Explorer) LogVolume(ctx context.Context, q VolumeRequest) (Aggregation, error) {
	return e.Aggregate(ctx, AggregateRequest{OfSignal: OfSignal{"logs", q.Selection}, GroupBy: []string{"level"}, Step: cmp.Or(q.Step, "auto")})
}
