package dashboard

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/tarnhq/tarn/internal/query/duckdb"
)

// sqlToken finds the next place that matters. Its groups are NOT and the reference of a list.
var sqlToken = regexp.MustCompile(`(?is)\b(NOT\s+)?IN\s*\(\s*'?(` + referencePattern + `)'?\s*\)` +
	`|\bE'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|"[^"]*"|--[^\r\n]*|/\*|\$(?:[A-Za-z_]\w*)?\$|` + referencePattern)

var commentEdge = regexp.MustCompile(`/\*|\*/`)

const onlyInLists = "it works only as a list, as in service IN ($service)"

func (s scope) sql(text string) (string, error) {
	var out strings.Builder
	for {
		at := sqlToken.FindStringSubmatchIndex(text)
		if at == nil {
			return out.String() + text, nil
		}
		token, rest := text[at[0]:at[1]], text[at[1]:]
		filled, err := token, error(nil)
		switch {
		case at[4] >= 0:
			filled, err = s.sqlList(text[at[4]:at[5]], at[2] >= 0)
		case token == "/*":
			end := commentLength(rest)
			filled, rest = token+rest[:end], rest[end:]
		case token[0] == '$' && strings.HasSuffix(token, "$"): // a string between dollar quotes
			inside, after, closed := strings.Cut(rest, token)
			if closed {
				filled, rest = token+inside+token, after
			}
		case token[0] == '$':
			filled, err = s.sqlValue(token)
		case token[0] == '\'':
			filled, err = s.inText(strings.ReplaceAll(token[1:len(token)-1], "''", "'"), onlyInLists)
			filled = duckdb.QuoteText(filled)
		}
		if err != nil {
			return "", err
		}
		out.WriteString(text[:at[0]] + filled)
		text = rest
	}
}

// commentLength finds the end of a comment that has just opened. Comments nest.
func commentLength(text string) int {
	depth := 1
	for _, at := range commentEdge.FindAllStringIndex(text, -1) {
		if text[at[0]] == '/' {
			depth++
			continue
		}
		depth--
		if depth == 0 {
			return at[1]
		}
	}
	return len(text)
}

func (s scope) sqlList(ref string, negated bool) (string, error) {
	_, c, err := s.lookUp(ref)
	list := "IN (" + joinAs(duckdb.QuoteText, c.values, ", ") + ")"
	// "x IS NULL" is never NULL, so all includes the rows that have no value, as it does in a filter.
	switch {
	case c.anything && negated:
		return "IS NULL IS NULL", err
	case c.anything:
		return "IS NULL IS NOT NULL", err
	case negated:
		return "NOT " + list, err
	default:
		return list, err
	}
}

func (s scope) sqlValue(ref string) (string, error) {
	if length, found := s.length(ref); found {
		return fmt.Sprintf("to_milliseconds(%d)", length.Milliseconds()), nil
	}
	if moment, found := map[string]time.Time{"__from": s.period.From, "__to": s.period.To}[nameIn(ref)]; found {
		return "CAST('" + moment.Format(time.RFC3339Nano) + "' AS TIMESTAMPTZ)", nil
	}
	value, err := s.one(ref, onlyInLists)
	// The spaces keep it from joining a word before it, as E'...' would.
	return " " + duckdb.QuoteText(value) + " ", err
}
