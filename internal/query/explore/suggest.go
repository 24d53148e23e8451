package explore

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tarnhq/tarn/internal/query/executor"
	"github.com/tarnhq/tarn/internal/query/filter"
	"github.com/tarnhq/tarn/internal/query/plan"
)

// KeysRequest asks which keys a selection has.
type KeysRequest struct {
	OfSignal
	Contains string `query:"contains" json:"contains,omitempty" doc:"Only those that have this text, ignoring case"`
	Limit    int    `query:"limit" json:"limit,omitempty" doc:"By default 100, and at most 1,000"`
}

// ValuesRequest asks which values a key has in a selection.
type ValuesRequest struct {
	KeysRequest
	Key string `query:"key" json:"key" required:"true"`
}

// Suggestions are keys or values, the most used first.
type Suggestions struct {
	Period
	Suggestions []Suggestion `json:"suggestions"`
	Sampled     bool         `json:"sampled" doc:"The counts are of a sample of the rows"`
	Truncated   bool         `json:"truncated"`
	Cost        Cost         `json:"stats"`
}

// Suggestion is one of them.
type Suggestion struct {
	Text    string `json:"text"`
	Spelled string `json:"spelled" doc:"As it is written in a filter"`
	Count   int64  `json:"count" doc:"The rows that have it; 0 for a built-in key that was not counted"`
}

const sampleRows = 5000

func (q KeysRequest) check() (scan plan.Scan, s Suggestions, limit int, err error) {
	scan, s.Period, err = q.scan()
	limit, limitErr := bounded("limit", q.Limit, 100, 1000)
	if !utf8.ValidString(q.Contains) {
		err = badParam("contains", "it is not valid UTF-8")
	}
	s.Suggestions = []Suggestion{}
	return scan, s, limit, cmp.Or(err, limitErr)
}

// SuggestKeys lists the built-in keys, and the attributes of a sample.
func (e *Explorer) SuggestKeys(ctx context.Context, q KeysRequest) (Suggestions, error) {
	scan, s, limit, err := q.check()
	if err != nil {
		return s, err
	}
	counts := map[filter.Key]int64{}
	for _, c := range plan.BuiltIn(scan.Table) {
		counts[filter.Key{Name: plan.NameOf(c)}] = 0
	}
	err = e.read(ctx, &s.Cost, func(v view) error {
		total, err := v.sample(ctx, scan, sampleRows, func(row *sampled) {
			for key := range row.fields() {
				counts[key]++
			}
		})
		s.Sampled = total > sampleRows
		return err
	})
	keys := slices.SortedFunc(maps.Keys(counts), func(a, b filter.Key) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), strings.Compare(a.String(), b.String()))
	})
	for _, key := range keys {
		if strings.Contains(strings.ToLower(key.Name), strings.ToLower(q.Contains)) {
			s.Suggestions = append(s.Suggestions, Suggestion{Text: key.Name, Spelled: key.String(), Count: counts[key]})
		}
	}
	s.Suggestions, s.Truncated = firstOf(s.Suggestions, limit)
	return s, err
}

// maxValueBytes keeps stack traces and the like out of suggestions and comparisons.
const maxValueBytes = 512

// SuggestValues counts a key's values exactly.
func (e *Explorer) SuggestValues(ctx context.Context, q ValuesRequest) (Suggestions, error) {
	scan, s, limit, err := q.check()
	if err != nil {
		return s, err
	}
	key, err := parseKey(scan.Table, "key", q.Key)
	if err != nil {
		return s, err
	}
	var next Suggestion
	query := executor.Query{
		Scan:    scan,
		Columns: func(source plan.Source) string { return source.Field(key).Text + " AS value" },
		SQL: fmt.Sprintf("SELECT value, count(*) FROM scanned GROUP BY 1 HAVING strlen(value) <= %d AND contains(lower(value), lower(%s)) ORDER BY 2 DESC, 1 LIMIT %d",
			maxValueBytes, plan.Literal(q.Contains), limit+1),
		Targets: []any{&next.Text, &next.Count},
		Visit: func() {
			next.Spelled = filter.Spell(next.Text)
			s.Suggestions = append(s.Suggestions, next)
		},
	}
	err = e.read(ctx, &s.Cost, func(v view) error { return v.query(ctx, query) })
	s.Suggestions, s.Truncated = firstOf(s.Suggestions, limit)
	return s, err
}
