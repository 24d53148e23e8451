// Package printable makes untrusted text safe to show on one line of a terminal.
package printable

import (
	"fmt"
	"strconv"
	"strings"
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

// Excerpt is String of about the first limit bytes of s.
func Excerpt(s string, limit int) string {
	for i := range s {
		if i >= limit {
			return String(s[:i]) + "..."
		}
	}
	return String(s)
}
