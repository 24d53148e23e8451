// Package printable makes untrusted text safe to show on one line of a terminal.
package printable

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// String spells out control characters and invalid UTF-8 as Go escapes. Applying it twice changes nothing more.
func String(s string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, s[0])
		case strconv.IsGraphic(r):
			out.WriteRune(r)
		default:
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
		s = s[size:]
	}
	return out.String()
}

// JSON spells out the same characters in a JSON text, as escapes that keep its meaning. Invalid UTF-8 becomes U+FFFD.
func JSON(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text {
		if r < ' ' || strconv.IsGraphic(r) { // JSON has the first kind only as space between tokens
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// Excerpt is String of about the first limit bytes of s.
func Excerpt(s string, limit int) string {
	for i := range s {
		if i >= limit {
			return String(s[:i]) + "..."
		}
	}
	return String(s)
}
