package catalog

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// storedAsInteger says which columns of an inlined table are BIGINT. The others are text.
func storedAsInteger(c *schema.Column) bool {
	switch c.Type {
	case schema.Boolean, schema.Int16, schema.Int32, schema.Int64:
		return !c.Is(schema.List)
	default:
		return false
	}
}

// wordText spells a value as DuckDB casts it from text, with nothing lost but a NaN's payload.
func wordText(t schema.Type, word int64) string {
	switch t {
	case schema.Timestamp:
		return formatTime(time.UnixMicro(word))
	case schema.Uint64:
		return strconv.FormatUint(uint64(word), 10)
	case schema.Float64:
		f := rows.WordFloat(word)
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(f, 'g', -1, 64), "+"))
		}
		return strconv.FormatFloat(f, 'g', -1, 64)
	default:
		return strconv.FormatInt(word, 10)
	}
}

func parseWord(t schema.Type, text string) (int64, error) {
	switch t {
	case schema.Timestamp:
		parsed, err := time.Parse(timeLayout, text)
		return parsed.UnixMicro(), err
	case schema.Uint64:
		parsed, err := strconv.ParseUint(text, 10, 64)
		return int64(parsed), err
	case schema.Float64:
		parsed, err := strconv.ParseFloat(text, 64)
		return rows.FloatWord(parsed), err
	default:
		return strconv.ParseInt(text, 10, 64)
	}
}

func listText(t schema.Type, list []byte) string {
	var elements []string
	for word := range rows.Elements(list) {
		elements = append(elements, wordText(t, word))
	}
	return "[" + strings.Join(elements, ", ") + "]"
}

func parseList(t schema.Type, text string) ([]byte, error) {
	var list []byte
	for element := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("[, ]", r) }) {
		word, err := parseWord(t, element)
		if err != nil {
			return nil, err
		}
		list = rows.AppendElement(list, word)
	}
	return list, nil
}
