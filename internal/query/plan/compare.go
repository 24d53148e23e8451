package plan

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/base/timeparse"
	"github.com/tarnhq/tarn/internal/query/filter"
	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/storage/sidecar"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// maxExactFloat is where doubles stop holding every integer.
const maxExactFloat = 1 << 53

var number = regexp.MustCompile("^" + NumberPattern + "$")

func parseNumber(text string) (f float64, isNumber bool) {
	f, err := strconv.ParseFloat(text, 64)
	return f, err == nil && number.MatchString(text)
}

func doubleSQL(f float64) string { return "'" + strconv.FormatFloat(f, 'g', -1, 64) + "'::DOUBLE" }

func compare(table *schema.Table, c filter.Comparison) (Condition, error) {
	column := ColumnOf(table, c.Key)
	switch {
	case c.Op == filter.Exists:
		exists := onField(table, c.Key, func(f Field) string { return f.Exists })
		emptyIsAbsent := column != nil && column.Type == schema.Text && !column.Is(schema.Nullable)
		exists.pick = onValue(c.Key, "", func(_ *block, v value) bool { return !emptyIsAbsent || v.text != "" })
		return exists, nil
	case c.Op == filter.Matches:
		matches := onField(table, c.Key, func(f Field) string { return "regexp_matches(" + f.Text + ", " + Literal(c.Values[0].Text) + ")" })
		matches.patterns = c.Values
		return matches, nil
	case column != nil && column.Type != schema.Text:
		return compareIntegerColumn(column, c)
	case column != nil && (c.Op == filter.Equal || choices[column] != nil):
		return compareTextColumn(column, c)
	case c.Op == filter.Equal:
		return equalAttribute(table, c), nil
	}
	literal := c.Values[0]
	if _, isNumber := parseNumber(literal.Text); !isNumber {
		return Condition{}, filter.Mistake(literal.Position, fmt.Sprintf("%q is not a number", literal.Text), "< and > compare numbers, durations and levels; for text, use = or ~")
	}
	return compareNumber(table, c.Key, c.Op, literal.Text), nil
}

// compareNumber compares integers as integers where doubles would round them.
func compareNumber(table *schema.Table, key filter.Key, op filter.Op, literal string) Condition {
	f, _ := parseNumber(literal)
	n, err := strconv.ParseInt(literal, 10, 64)
	exactly := err == nil && math.Abs(f) >= maxExactFloat
	c := onField(table, key, func(field Field) string {
		inexact := fmt.Sprintf("%s %s %s", field.Number, op, doubleSQL(f))
		if exactly {
			return fmt.Sprintf("coalesce(%s %s %d, %s)", field.Integer, op, n, inexact)
		}
		return inexact
	})
	c.pick = onValue(key, "", func(b *block, v value) bool {
		own := b.numberOf(v)
		if exactly && own.isInteger {
			return holds(op, cmp.Compare(own.integer, n))
		}
		return own.isNumber && holds(op, cmp.Compare(own.double, f))
	})
	return c
}

// onValue is onField for pages. The hint is as in passing.
func onValue(key filter.Key, hint string, test func(*block, value) bool) func(*block, []int32) []int32 {
	return func(b *block, selected []int32) []int32 { return b.passing(key, selected, hint, test) }
}

// onField is a test that no row without the key passes.
func onField(table *schema.Table, key filter.Key, test func(Field) string) Condition {
	return Condition{
		sql:      func(s Source) string { return "coalesce(" + test(s.Field(key)) + ", false)" },
		possible: func(e evidence) bool { return Source{table, e.layout}.Field(key) != absent },
	}
}

// equalAttribute compares a string by its text, so that 1.10 is not version 1.1, and a number by its value.
func equalAttribute(table *schema.Table, c filter.Comparison) Condition {
	// spellings are how a value that is equal can be stored, if indexed says that they are known.
	var texts, spellings []string
	var numbers numberList
	indexed, compound := true, false
	for _, value := range c.Values {
		texts, spellings = append(texts, value.Text), append(spellings, value.Text)
		f, isNumber := parseNumber(value.Text)
		if !isNumber {
			compound = compound || strings.HasPrefix(value.Text, "[") || strings.HasPrefix(value.Text, "{") // DuckDB spells these anew
			continue
		}
		n, err := strconv.ParseInt(value.Text, 10, 64)
		numbers.add(value.Text)
		spellings = append(spellings, strconv.FormatFloat(f, 'f', -1, 64), strconv.FormatInt(n, 10))
		indexed = indexed && math.Abs(f) >= 1e-6 && (err == nil || math.Abs(f) < maxExactFloat)
	}
	equal := onField(table, c.Key, func(f Field) string {
		if len(numbers.doubles) == 0 || f.IsNumber == "false" {
			return in(f.Text, texts)
		}
		return fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", f.IsNumber, numbers.sql(f), in(f.Text, texts))
	})
	hasKey := equal.possible
	equal.possible = func(e evidence) bool {
		return hasKey(e) && (!indexed || compound || slices.ContainsFunc(spellings, func(text string) bool { return e.has(sidecar.ValueTerm(c.Key.Name, text)) }))
	}
	var hint string
	if len(texts) == 1 && len(numbers.doubles) == 0 {
		hint = rows.EscapeJSON(texts[0])
	}
	if wanted := setOf(texts); !compound {
		equal.pick = onValue(c.Key, hint, func(b *block, v value) bool {
			if v.kind == textValue {
				return wanted[v.text]
			}
			return numbers.has(b.numberOf(v))
		})
	}
	return equal
}

func setOf(texts []string) map[string]bool {
	set := map[string]bool{}
	for _, text := range texts {
		set[text] = true
	}
	return set
}

// numberList is compareNumber for equality with any of a list, which can be long.
type numberList struct {
	doubles  []float64
	integers []int64
}

func (l *numberList) add(literal string) {
	f, _ := parseNumber(literal)
	l.doubles = append(l.doubles, f)
	if n, err := strconv.ParseInt(literal, 10, 64); err == nil {
		l.integers = append(l.integers, n)
	} else if f == math.Trunc(f) && math.Abs(f) < math.MaxInt64 {
		l.integers = append(l.integers, int64(f))
	}
}

func (l *numberList) sql(field Field) string {
	var doubles, integers []string
	for _, f := range l.doubles {
		doubles = append(doubles, doubleSQL(f))
	}
	for _, n := range l.integers {
		integers = append(integers, strconv.FormatInt(n, 10))
	}
	asDouble := field.Number + " IN (" + strings.Join(doubles, ", ") + ")"
	if len(integers) == 0 {
		return asDouble
	}
	return "coalesce(" + field.Integer + " IN (" + strings.Join(integers, ", ") + "), " + asDouble + ")"
}

func (l *numberList) has(n asNumber) bool {
	if n.isInteger && len(l.integers) > 0 {
		return slices.Contains(l.integers, n.integer)
	}
	return n.isNumber && slices.Contains(l.doubles, n.double)
}

func in(expression string, texts []string) string {
	literals := make([]string, len(texts))
	for i, text := range texts {
		literals[i] = Literal(text)
	}
	return expression + " IN (" + strings.Join(literals, ", ") + ")"
}

func holds(op filter.Op, order int) bool {
	return order < 0 && op[0] == '<' || order > 0 && op[0] == '>' || order == 0 && strings.HasSuffix(string(op), "=")
}

func compareTextColumn(column *schema.Column, c filter.Comparison) (Condition, error) {
	var texts []string
	for _, value := range c.Values {
		known, text := choices[column], value.Text
		if known != nil || column.Is(schema.Random) {
			text = strings.ToLower(text)
		}
		switch rank := slices.Index(known, strings.Replace(text, "warning", "warn", 1)); {
		case known == nil:
			texts = append(texts, text)
		case rank < 0 || c.Op != filter.Equal && column != logs.Level:
			return Condition{}, filter.Mistake(value.Position, fmt.Sprintf("%s is never %s %q", column.Name, c.Op, value.Text),
				fmt.Sprintf("it is one of %s. For an attribute of that name, put the key in quotes", strings.Join(known, ", ")))
		default:
			for other, choice := range known {
				if holds(c.Op, cmp.Compare(other, rank)) {
					texts = append(texts, choice)
				}
			}
		}
	}
	return OneOf(column, texts...), nil
}

// OneOf is the condition that a text column has one of some values.
func OneOf(column *schema.Column, texts ...string) Condition {
	if len(texts) == 0 {
		return Any()
	}
	sql := in(column.Name, texts)
	if column.Is(schema.Nullable) {
		sql = "(" + sql + " AND " + column.Name + " IS NOT NULL)" // unlike coalesce, this reaches the scan
	}
	wanted := setOf(texts)
	pick := func(b *block, selected []int32) []int32 {
		return b.keep(column.Name, selected, func(v *pages.Values, ref int32) bool {
			if len(texts) == 1 { // which is faster than a look-up
				return v.View(ref) == texts[0]
			}
			return wanted[v.View(ref)]
		})
	}
	return Condition{sql: func(Source) string { return sql }, pick: pick, possible: func(e evidence) bool {
		return slices.ContainsFunc(texts, func(text string) bool {
			switch column {
			case spans.TraceID:
				return e.hasTrace(text)
			case logs.TraceID:
				return e.has(sidecar.TraceTerm(text))
			}
			bounds, known := e.bounds(column)
			return !known || bounds.Min <= text && text <= bounds.Max
		})
	}}
}

func compareIntegerColumn(column *schema.Column, c filter.Comparison) (Condition, error) {
	var tests []Condition
	for _, value := range c.Values {
		n, err := strconv.ParseInt(value.Text, 10, 64)
		what, hint := "a whole number", "write one such as 17"
		if column == spans.Duration {
			length, durationErr := timeparse.Parse(value.Text)
			n, err, what, hint = int64(length), durationErr, "a duration", "give it a unit, as in 500ms or 1.5s"
		}
		if err != nil {
			return Condition{}, filter.Mistake(value.Position, fmt.Sprintf("%q is not %s", value.Text, what), hint)
		}
		tests = append(tests, compareWords(column, c.Op, n))
	}
	return Any(tests...), nil
}

// compareWords is for a column that is never NULL.
func compareWords(column *schema.Column, op filter.Op, n int64) Condition {
	sql := fmt.Sprintf("%s %s %d", column.Name, op, n)
	pick := func(b *block, selected []int32) []int32 {
		switch op {
		case filter.Less:
			return b.without(selected, b.within(column, intervals.Span{From: n, To: math.MaxInt64}, selected))
		case filter.AtMost:
			return b.within(column, intervals.Span{From: math.MinInt64, To: n}, selected)
		case filter.Greater:
			return b.without(selected, b.within(column, intervals.Span{From: math.MinInt64, To: n}, selected))
		case filter.AtLeast:
			return b.within(column, intervals.Span{From: n, To: math.MaxInt64}, selected)
		}
		return b.within(column, intervals.Span{From: n, To: n}, selected)
	}
	return Condition{sql: func(Source) string { return sql }, pick: pick, possible: func(e evidence) bool {
		bounds, _ := e.bounds(column)
		low, lowErr := strconv.ParseInt(bounds.Min, 10, 64)
		high, highErr := strconv.ParseInt(bounds.Max, 10, 64)
		return lowErr != nil || highErr != nil || holds(op, cmp.Compare(low, n)) || holds(op, cmp.Compare(high, n)) || holds(op, 0) && low <= n && n <= high
	}}
}
