package dashboard

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/tarnhq/tarn/internal/query/duckdb"
)

// sqlToken finds the next IN ($list), string, quoted name, comment or reference. Its two groups are a list's NOT and its reference.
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
		token := text[at[0]:at[1]]
		rest := text[at[1]:]
		hasNot := at[2] >= 0
		isList := at[4] >= 0
		filled := token
		var err error
		switch {
		case isList:
			filled, err = s.sqlList(text[at[4]:at[5]], hasNot)
		case token == "/*":
			end := commentLength(rest)
			filled = token + rest[:end]
			rest = rest[end:]
		case token[0] == '$' && strings.HasSuffix(token, "$"): // a string between dollar quotes
			inside, after, closed := strings.Cut(rest, token)
			if closed {
				filled = token + inside + token
				rest = after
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
	// For all values, the list becomes a suffix that is true of any x, or false if negated. "x IS NULL" is never NULL,
	// so that includes the rows that have no value, as it does in a filter.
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
	if length, found := s.builtInDuration(ref); found {
		return fmt.Sprintf("to_milliseconds(%d)", length.Milliseconds()), nil
	}
	if moment, found := map[string]time.Time{"__from": s.period.From, "__to": s.period.To}[nameIn(ref)]; found {
		return "CAST('" + moment.Format(time.RFC3339Nano) + "' AS TIMESTAMPTZ)", nil
	}
	value, err := s.singleValue(ref, onlyInLists)
	// The spaces keep it from joining a word before it, as E'...' would.
	return " " + duckdb.QuoteText(value) + " ", err
}
