package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarnhq/tarn/internal/query/filter"
	"github.com/tarnhq/tarn/internal/storage/sidecar"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// Condition is a test of rows. The zero value holds for all.
type Condition struct {
	// sql is never NULL, so NOT means what it says.
	sql func(Source) string
	// possible is false only if no row of a file, or of one of its row groups, can pass. It may be nil.
	possible func(evidence) bool
	// pick does to a block what sql does in DuckDB. It is nil if only DuckDB can.
	pick func(b *block, selected []int32) []int32
	// passes is how many conditions it joins, at any depth.
	passes int
	// Keys are those that it tests.
	Keys     []filter.Key
	patterns []filter.Value
}

// SQL is the condition for some files.
func (c Condition) SQL(s Source) string {
	if c.sql == nil {
		return "true"
	}
	return c.sql(s)
}

func (c Condition) mayHold(e evidence) bool { return c.possible == nil || c.possible(e) }

func (c Condition) isDirect() bool { return c.sql == nil || c.pick != nil }

func (c Condition) selectFrom(b *block, selected []int32) []int32 {
	if c.sql == nil || len(selected) == 0 {
		return selected
	}
	return c.pick(b, selected)
}

// Raw is a condition of trusted SQL over the table's own columns.
func Raw(sql string) Condition {
	return Condition{sql: func(Source) string { return "coalesce(" + sql + ", false)" }}
}

// Above is the condition that an integer column exceeds n.
func Above(c *schema.Column, n int64) Condition {
	return compareWords(c, filter.Greater, n)
}

// All joins conditions with AND.
func All(parts ...Condition) Condition {
	if len(parts) == 0 {
		return Condition{}
	}
	joined := combine(parts, " AND ", func(b *block, selected []int32) []int32 {
		for _, part := range parts {
			selected = part.selectFrom(b, selected)
		}
		return selected
	})
	joined.possible = func(e evidence) bool {
		return !slices.ContainsFunc(parts, func(c Condition) bool { return !c.mayHold(e) })
	}
	return joined
}

// Any joins conditions with OR.
func Any(parts ...Condition) Condition {
	if len(parts) == 0 {
		return Condition{sql: func(Source) string { return "false" }, possible: func(evidence) bool { return false }, pick: func(*block, []int32) []int32 { return nil }}
	}
	joined := combine(parts, " OR ", func(b *block, selected []int32) (passed []int32) {
		for _, part := range parts {
			passed = b.union(passed, part.selectFrom(b, b.without(selected, passed)))
		}
		return passed
	})
	joined.possible = func(e evidence) bool {
		return slices.ContainsFunc(parts, func(c Condition) bool { return c.mayHold(e) })
	}
	return joined
}

// Not holds wherever c does not.
func Not(c Condition) Condition {
	not := combine([]Condition{c}, "", func(b *block, selected []int32) []int32 { return b.without(selected, c.selectFrom(b, selected)) })
	not.sql = func(s Source) string { return "NOT (" + c.SQL(s) + ")" }
	return not
}

// maxPasses bounds a block's memory, of which each pass takes some until the block ends, and its time, which no deadline cuts.
const maxPasses = 48

func combine(parts []Condition, operator string, pick func(*block, []int32) []int32) (joined Condition) {
	joined.pick = pick
	for _, part := range parts {
		joined.Keys, joined.patterns = append(joined.Keys, part.Keys...), append(joined.patterns, part.patterns...)
		joined.passes += 1 + part.passes
		if !part.isDirect() || joined.passes > maxPasses {
			joined.pick = nil
		}
	}
	joined.sql = func(s Source) string {
		texts := make([]string, len(parts))
		for i, part := range parts {
			texts[i] = part.SQL(s)
		}
		return "(" + strings.Join(texts, operator) + ")"
	}
	return joined
}

// Compile parses a filter for a table. A mistake is a *filter.Error.
func Compile(table *schema.Table, text string) (Condition, error) {
	expr, err := filter.Parse(text)
	if err != nil {
		return Condition{}, err
	}
	return compile(table, expr)
}

func compile(table *schema.Table, expr filter.Expr) (Condition, error) {
	each := func(parts []filter.Expr, join func(...Condition) Condition) (Condition, error) {
		compiled := make([]Condition, len(parts))
		for i, part := range parts {
			var err error
			if compiled[i], err = compile(table, part); err != nil {
				return Condition{}, err
			}
		}
		return join(compiled...), nil
	}
	switch expr := expr.(type) {
	case filter.And:
		return each(expr, All)
	case filter.Or:
		return each(expr, Any)
	case filter.Not:
		part, err := compile(table, expr.Expr)
		return Not(part), err
	case filter.Text:
		return searchText(table, string(expr)), nil
	default:
		c, err := compare(table, expr.(filter.Comparison))
		c.Keys = []filter.Key{expr.(filter.Comparison).Key}
		return c, err
	}
}

func searchText(table *schema.Table, text string) Condition {
	if table == spans.Table {
		return Any(hasText(spans.Name, text), hasText(spans.StatusMessage, text))
	}
	if escaped := rows.EscapeJSON(text); escaped != text { // as a map or an array stores it
		return Any(searchBody(text), All(OneOf(logs.BodyType, "map", "array"), searchBody(escaped)))
	}
	return searchBody(text)
}

func hasText(column *schema.Column, text string) Condition {
	c := Raw(fmt.Sprintf("contains(lower(%s), lower(%s))", column.Name, Literal(text)))
	if text != "" && isASCII(text) { // beyond it, DuckDB's Unicode tables and Go's may differ
		n := needle{text: strings.ToLower(text), ignoresCase: true}
		c.pick = func(b *block, selected []int32) []int32 { return b.containing(column.Name, n, selected) }
	}
	return c
}

func searchBody(text string) Condition {
	c, terms := hasText(logs.Body, text), slices.Collect(sidecar.TextTerms(text))
	c.possible = func(e evidence) bool {
		return !slices.ContainsFunc(terms, func(term sidecar.Term) bool { return !e.has(term) })
	}
	return c
}
