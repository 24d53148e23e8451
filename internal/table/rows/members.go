package rows

import (
	"iter"
	"strings"

	"github.com/tidwall/gjson"
)

// Members yields the keys and values of a stored JSON object, as they are written there, but
// for the key's quotes. It relies on the builder's spelling, which has no spaces, and is
// several times faster than a general parser.
func Members(object string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		for at := 1; at < len(object) && object[at] == '"'; {
			colon := skipString(object, at)
			if colon >= len(object) {
				return
			}
			end := skipValue(object, colon+1)
			if !yield(object[at+1:colon-1], object[colon+1:end]) {
				return
			}
			at = end + 1
		}
	}
}

// UnescapeJSON is the inverse of EscapeJSON. Text without an escape is returned as it is, without a copy.
func UnescapeJSON(stored string) string {
	if strings.IndexByte(stored, '\\') < 0 {
		return stored
	}
	return gjson.Parse(`"` + stored + `"`).Str
}

// skipString returns the position after the string that starts at start.
func skipString(text string, start int) int {
	for at := start + 1; ; at++ {
		next := strings.IndexByte(text[at:], '"')
		if next < 0 {
			return len(text)
		}
		at += next
		backslashes := 0
		for text[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at + 1
		}
	}
}

// skipValue returns the position of the comma or brace after a value.
func skipValue(text string, at int) int {
	for depth := 0; at < len(text); at++ {
		switch text[at] {
		case '"':
			at = skipString(text, at) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth < 0 {
				return at
			}
		case ',':
			if depth == 0 {
				return at
			}
		}
	}
	return at
}
