package tools

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	cutMark = "…"
	// minWidth spares ids, names and most filters.
	minWidth = 128
	maxDepth = 8
)

// shorten cuts the strings, lists and objects in some JSON to ever smaller widths, until it fits in room bytes. If it does not
// fit at the least width, it may take up to most bytes, and past that it becomes one string. It works on the text, so
// numbers keep every digit.
func shorten(text string, room, most int) (short string, cut bool) {
	if quotedSize(text) <= room {
		return text, false
	}
	value := gjson.Parse(text)
	for width := max(room, minWidth); ; width = max(width*2/3, minWidth) {
		short = narrow(value, width, maxDepth)
		if quotedSize(short) <= room {
			return short, short != text
		}
		if width == minWidth {
			break
		}
	}
	if quotedSize(short) <= most {
		return short, short != text
	}
	const worstEscape = 8
	return quote(cutText(short, room/worstEscape)), true
}

// narrow cuts strings to width bytes, lists and objects to a number of items that follows from it, and nesting to depth.
func narrow(value gjson.Result, width, depth int) string {
	switch {
	case value.Type == gjson.String && len(value.Str) > width:
		return quote(cutText(value.Str, width))
	case value.Type != gjson.JSON:
		return value.Raw
	case depth == 0:
		return quote(cutMark)
	}
	// At any width, an object has room for a row's own fields, and a list for a whole series.
	most := max(width/8, 16)
	if value.IsArray() {
		most = max(most, maxPoints+1)
	}
	var items []string
	count := 0
	value.ForEach(func(key, item gjson.Result) bool {
		count++
		if count <= most && value.IsArray() {
			items = append(items, narrow(item, width, depth-1))
		} else if count <= most {
			items = append(items, quote(cutText(key.Str, width))+":"+narrow(item, width, depth-1))
		}
		return true
	})
	rest := fmt.Sprint(count-most, " more")
	if count > most && value.IsArray() {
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
