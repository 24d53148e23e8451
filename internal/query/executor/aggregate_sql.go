package executor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarnhq/tarn/internal/query/plan"
)

func (q Aggregate) fromSQL(ctx context.Context, r *plan.Reader) (Groups, error) {
	key := make([]*string, len(q.Keys))
	values := make([]*float64, len(q.Measures))
	var bucket int
	var targets []any
	for i := range key {
		targets = append(targets, &key[i])
	}
	targets = append(targets, &bucket)
	for i := range values {
		targets = append(targets, &values[i])
	}
	var groups []Group
	visit := func() {
		if bucket < 0 {
			groups = append(groups, q.newGroup(slices.Clone(key), slices.Clone(values)))
			return
		}
		for i, series := range groups[len(groups)-1].Series {
			series[bucket] = values[i]
		}
	}
	err := Query{Scan: q.Scan, Columns: q.columns, SQL: q.sql(), Targets: targets, Visit: visit}.run(ctx, r)
	return Groups{Groups: groups[:min(q.Limit, len(groups))], Truncated: len(groups) > q.Limit}, err
}

// columns names a row's bucket step, its keys k0, k1 and so on, and the inputs of the measures v0, v1 and so on.
func (q Aggregate) columns(s plan.Source) string {
	list := []string{"0 AS step"}
	if q.Buckets.Count > 0 {
		list[0] = q.Buckets.IndexSQL() + " AS step"
	}
	for i, key := range q.Keys {
		list = append(list, fmt.Sprintf("%s AS k%d", s.Field(key).Text, i))
	}
	for i, m := range q.Measures {
		list = append(list, fmt.Sprintf("%s AS v%d", m.inputSQL(s), i))
	}
	return strings.Join(list, ", ")
}

// sql gives each group's totals, with a bucket of -1, and then its buckets, from the first group to one past the limit.
func (q Aggregate) sql() string {
	var keys, sameKeys, figures string
	for i := range q.Keys {
		keys += fmt.Sprintf("k%d, ", i)
		sameKeys += fmt.Sprintf(" AND g.k%d IS NOT DISTINCT FROM top.k%[1]d", i)
	}
	for i, m := range q.Measures {
		figures += fmt.Sprintf(", %s::DOUBLE AS m%d", m.sql(fmt.Sprint("v", i)), i)
	}
	bucket := "-1"
	sets := "(" + strings.TrimSuffix(keys, ", ") + ")"
	if q.Buckets.Count > 0 {
		bucket = "coalesce(step, -1)"
		sets += ", (" + keys + "step)"
	}
	order := "m0 DESC NULLS LAST, " + keys + "bucket"
	return fmt.Sprintf(`WITH g AS MATERIALIZED (SELECT %s %s AS bucket %s FROM scanned GROUP BY GROUPING SETS (%s)),
		top AS (SELECT %[1]s row_number() OVER (ORDER BY %[5]s) AS rank FROM (FROM g WHERE bucket = -1 ORDER BY %[5]s LIMIT %d))
		SELECT g.* FROM g JOIN top ON true %s ORDER BY rank, bucket`, keys, bucket, figures, sets, order, q.Limit+1, sameKeys)
}

func (m Measure) inputSQL(s plan.Source) string {
	switch m.Function {
	case Count:
		return "true"
	case Distinct:
		return s.Field(m.Value).Text
	}
	return s.Field(m.Value).Number
}

func (m Measure) sql(input string) string {
	switch m.Function {
	case Distinct:
		return "count(DISTINCT " + input + ")"
	case Sum: // compensated sums keep the order of the rows out of all but the last digit
		return "fsum(" + input + ")"
	case Avg:
		return "favg(" + input + ")"
	case Percentile:
		return fmt.Sprintf("quantile_disc(%s, %d.%012d)", input, m.Share/WholeShare, m.Share%WholeShare)
	}
	return string(m.Function) + "(" + input + ")"
}
