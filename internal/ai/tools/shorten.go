package tools

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	cutMark = "…"
	// leastWidth spares ids, names and most filters.
	leastWidth = 128
	mostDepth  = 8
)

// shorten cuts the strings, lists and objects in some JSON, less and less gently, until it fits the room. It works
// on the text, so numbers keep every digit. What is larger than most even then becomes a string.
func shorten(text string, room, most int) (short string, cut bool) {
	if quotedSize(text) <= room {
		return text, false
	}
	value := gjson.Parse(text)
	for width := max(room, leastWidth); ; width = max(width*2/3, leastWidth) {
		short = narrow(value, width, mostDepth)
		if quotedSize(short) <= room {
			return short, short != text
		}
		if width == leastWidth {
			break
		}
	}
	if quotedSize(short) <= most {
		return short, short != text
	}
	const worstEscape = 8
	return quote(cutText(short, room/worstEscape)), true
}

func narrow(value gjson.Result, width, depth int) string {
	switch {
	case value.Type == gjson.String && len(value.Str) > width:
		return quote(cutText(value.Str, width))
	case value.Type != gjson.JSON:
		return value.Raw
	case depth == 0:
		return quote(cutMark)
	}
	// The least of each is room for a series, and for a row's own fields.
	most, count := max(width/8, 16), 0
	if value.IsArray() {
		most = max(most, maxPoints+1)
	}
	var items []string
	value.ForEach(func(key, item gjson.Result) bool {
		count++
		if count <= most && value.IsArray() {
			items = append(items, narrow(item, width, depth-1))
		} else if count <= most {
			items = append(items, quote(cutText(key.Str, width))+":"+narrow(item, width, depth-1))
		}
		return true
	})
	if rest := fmt.Sprint(count-most, " more"); count > most && value.IsArray() {
		items = append(items, quote(cutMark+" "+rest))
	} else if count > most {
		items = append(items, quote(cutMark)+":"+quote(rest))
	}
	if value.IsArray() {
		return "[" + strings.Join(items, ",") + "]"
	}
	return "{" + strings.Join(items, ",") + "}"
}

func cutText(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	return strings.ToValidUTF8(text[:bytes], "") + cutMark
}

func quote(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // any string can be encoded
	return strings.TrimSuffix(quoted.String(), "\n")
}

// quotedSize is what a text takes inside a JSON message, at worst.
func quotedSize(text string) int {
	quoted, _ := json.Marshal(text) // any string can be encoded
	return len(quoted)
}
