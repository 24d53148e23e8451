package duckdb

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/tarnhq/tarn/internal/table/rows"
)

// cellKind says how a DuckDB type becomes text and JSON. DuckDB does the conversion to
// text, so that every type has one, and numbers never pass through a float.
type cellKind uint8

const (
	textCell    cellKind = iota
	literalCell          // a number or a boolean
	timestampCell
	blobCell
	jsonCell
	nestedCell
)

var (
	nestedType  = regexp.MustCompile(`\]$|^(STRUCT|TUPLE|MAP|UNION|VARIANT)\b`)
	literalType = regexp.MustCompile(`^(BOOLEAN|U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|BIGNUM|FLOAT|DOUBLE|DECIMAL\(.*\))$`)
)

func kindOf(duckDBType string) cellKind {
	switch {
	case nestedType.MatchString(duckDBType):
		return nestedCell
	case literalType.MatchString(duckDBType):
		return literalCell
	case strings.HasPrefix(duckDBType, "TIMESTAMP"):
		return timestampCell
	case duckDBType == "BLOB":
		return blobCell
	case duckDBType == "JSON":
		return jsonCell
	default:
		return textCell
	}
}

// textColumns is a select list that turns every column into text.
func textColumns(columns []Column) string {
	list := make([]string, len(columns))
	for i, c := range columns {
		expression := fmt.Sprintf("#%d", i+1)
		switch kindOf(c.Type) {
		case nestedCell:
			expression = "to_json(" + expression + ")"
		case blobCell:
			expression = "to_base64(" + expression + ")"
		}
		list[i] = fmt.Sprintf("%s::VARCHAR AS c%d", expression, i)
	}
	return strings.Join(list, ", ")
}

var nonFinite = map[string]string{"nan": "NaN", "-nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}

// text gives DuckDB's text its standard spelling.
func (k cellKind) text(cell string) string {
	switch k {
	case literalCell:
		if name, found := nonFinite[cell]; found {
			return name
		}
		// A DECIMAL with no whole digits has no leading zero.
		whole, fraction, hasPoint := strings.Cut(cell, ".")
		if hasPoint && (whole == "" || whole == "-") {
			return whole + "0." + fraction
		}
	case timestampCell:
		// Infinite times and years outside 1 to 9999 have no RFC 3339 form.
		if len(cell) >= len("2006-01-02 15:04:05") && cell[10] == ' ' && cell[13] == ':' {
			clock, isUTC := strings.CutSuffix(cell[11:], "+00")
			if isUTC {
				clock += "Z"
			}
			return cell[:10] + "T" + clock
		}
	case jsonCell, nestedCell:
		return quoteNonFinite(cell)
	}
	return cell
}

// appendJSON writes a cell as the JSON that it is, or else as a string.
func (k cellKind) appendJSON(out []byte, text string) []byte {
	if k == literalCell || k == jsonCell || k == nestedCell {
		start := len(out)
		out = append(out, text...)
		if json.Valid(out[start:]) {
			return out
		}
		out = out[:start] // NaN, or the lax JSON that DuckDB accepts
	}
	return rows.AppendJSONString(out, text)
}

var stringOrNonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

// quoteNonFinite mends the bare words that DuckDB writes into JSON for those floats.
func quoteNonFinite(text string) string {
	if !strings.Contains(text, "NaN") && !strings.Contains(text, "Infinity") {
		return text
	}
	return stringOrNonFinite.ReplaceAllStringFunc(text, func(token string) string {
		if token[0] == '"' {
			return token
		}
		return `"` + token + `"`
	})
}
