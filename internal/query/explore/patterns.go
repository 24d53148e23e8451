package explore

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tarnhq/tarn/internal/query/executor"
	"github.com/tarnhq/tarn/internal/query/filter"
	"github.com/tarnhq/tarn/internal/query/pattern"
	"github.com/tarnhq/tarn/internal/query/plan"
)

// PatternsRequest asks which templates the logs of a selection follow.
type PatternsRequest struct {
	Selection
	Limit int `query:"limit" json:"limit,omitempty" doc:"By default 50, and at most 1,000"`
}

// PatternList is its answer.
type PatternList struct {
	Period
	Patterns  []LogPattern `json:"patterns" doc:"The most frequent first"`
	Logs      int64        `json:"logs" doc:"How many were counted"`
	Sampled   bool         `json:"sampled" doc:"Only about 50,000 of the logs were counted, drawn evenly from all"`
	Total     int64        `json:"total" doc:"How many the selection has"`
	Truncated bool         `json:"truncated"`
	Cost      Cost         `json:"stats"`
}

// LogPattern is the logs of one service and level that follow one template.
type LogPattern struct {
	Template  string    `json:"template" doc:"Of the first 200 characters of the first line"`
	Service   string    `json:"service"`
	Level     string    `json:"level,omitempty"`
	Count     int64     `json:"count"`
	Example   string    `json:"example" doc:"The latest"`
	FirstSeen time.Time `json:"first_seen"`
	LastSeen  time.Time `json:"last_seen"`
	Filter    string    `json:"filter" doc:"Finds these logs, and any that go on where they end"`
}

const patternSample = 50_000

// LogPatterns finds templates.
func (e *Explorer) LogPatterns(ctx context.Context, q PatternsRequest) (list PatternList, err error) {
	scan, period, err := q.scan(logs.Table)
	limit, limitErr := bounded("limit", q.Limit, 50, 1000)
	if err := cmp.Or(err, limitErr); err != nil {
		return list, err
	}
	var masked []LogPattern
	err = e.read(ctx, &list.Cost, func(v view) (err error) {
		if scan, list.Total, err = v.thin(ctx, scan, patternSample); err != nil {
			return err
		}
		var p LogPattern
		var first, last int64
		return v.query(ctx, executor.Query{
			Scan:    scan,
			Columns: plan.Fixed("time, service, coalesce(level, '') AS level, left(split_part(ltrim(coalesce(body, ''), e' \\t\\r\\n'), chr(10), 1), 200) AS line"),
			SQL: fmt.Sprintf(`SELECT regexp_replace(line, '%s', '%s', 'g'), service, level, count(*), max({'t': time, 'line': line}).line, epoch_us(min(time)), epoch_us(max(time))
				FROM scanned GROUP BY 1, 2, 3`, pattern.Variable, pattern.Wildcard),
			Targets: []any{&p.Template, &p.Service, &p.Level, &p.Count, &p.Example, &first, &last},
			Visit: func() {
				p.FirstSeen = timeOf(first, 0)
				p.LastSeen = timeOf(last, 0)
				masked = append(masked, p)
				list.Logs += p.Count
			},
		})
	})
	list.Period = period
	list.Sampled = list.Logs < list.Total
	list.Patterns, list.Truncated = firstOf(generalise(masked), limit)
	return list, err
}

// filter finds the pattern's logs.
func (p LogPattern) filter() string {
	level := "level=" + p.Level
	if p.Level == "" {
		level = "level!=*"
	}
	return fmt.Sprintf("service=%s %s body~%s", filter.Spell(p.Service), level, filter.Quote(pattern.Regexp(p.Template)))
}

// generalise joins the patterns that differ only in a word that varies, and puts the most frequent first.
func generalise(masked []LogPattern) []LogPattern {
	lines := make([]string, len(masked))
	for i, p := range masked {
		lines[i] = p.Template
	}
	templates := pattern.Generalise(lines)
	joined := map[string]LogPattern{}
	for _, p := range masked {
		p.Template = templates[p.Template]
		p.Filter = p.filter()
		if other, seen := joined[p.Filter]; seen {
			p.Count += other.Count
			if cmp.Or(other.LastSeen.Compare(p.LastSeen), strings.Compare(other.Example, p.Example)) > 0 {
				p.LastSeen, p.Example = other.LastSeen, other.Example
			}
			p.FirstSeen = slices.MinFunc([]time.Time{p.FirstSeen, other.FirstSeen}, time.Time.Compare)
		}
		joined[p.Filter] = p
	}
	return append([]LogPattern{}, slices.SortedFunc(maps.Values(joined), func(a, b LogPattern) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), strings.Compare(a.Filter, b.Filter))
	})...)
}
