package otlpdecode

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// lexer reads JSON, and also the bare NaN and Infinity that Python writes. Unlike a library's, it skips
// a value of any depth, and leaves text that is not UTF-8 for the row builder to repair and note.
// After a syntax error it acts as if the text had ended.
type lexer struct {
	text   string
	at     int
	syntax *Problem
}

// peek returns the first byte of the next token, or zero at the end.
func (l *lexer) peek() byte {
	for ; l.at < len(l.text); l.at++ {
		c := l.text[l.at]
		if c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (l *lexer) take(c byte) bool {
	if l.peek() != c {
		return false
	}
	l.at++
	return true
}

// atEmpty reports that an object or an array with this opening comes next, and holds nothing.
func (l *lexer) atEmpty(opening byte) bool {
	ahead := *l
	return ahead.take(opening) && ahead.take(closingOf(opening))
}

// closingOf relies on ASCII, where each closing is two after its opening.
func closingOf(opening byte) byte { return opening + 2 }

func (l *lexer) fail(expected string) {
	if l.syntax != nil {
		return
	}
	found := "the end"
	if l.at < len(l.text) {
		found = "`" + excerpt(l.text[l.at:min(l.at+16, len(l.text))]) + "`"
	}
	l.syntax = &Problem{Offset: l.at, Cause: fmt.Sprintf("expected %s, and found %s", expected, found)}
	l.at = len(l.text)
}

// more steps to the next entry of an object or an array whose opening has been taken, or past its end.
func (l *lexer) more(closing byte, first bool) bool {
	switch {
	case l.take(closing):
		return false
	case first || l.take(','):
		return l.syntax == nil
	default:
		l.fail(fmt.Sprintf("a comma or `%c`", closing))
		return false
	}
}

func (l *lexer) key() string {
	key := l.quoted()
	if !l.take(':') {
		l.fail("a colon")
	}
	return key
}

func (l *lexer) quoted() string {
	if !l.take('"') {
		l.fail("a string")
		return ""
	}
	start := l.at
	var unescaped []byte
	for l.at < len(l.text) && l.text[l.at] >= ' ' {
		switch l.text[l.at] {
		case '"':
			text := l.text[start:l.at]
			l.at++
			if unescaped == nil {
				return text
			}
			return asString(append(unescaped, text...))
		case '\\':
			unescaped = l.appendEscape(append(unescaped, l.text[start:l.at]...))
			start = l.at
		default:
			l.at++
		}
	}
	l.fail("the end of a string")
	return ""
}

func (l *lexer) appendEscape(out []byte) []byte {
	const written, meant = `"\/bfnrt`, "\"\\/\b\f\n\r\t"
	if l.at+1 < len(l.text) {
		if i := strings.IndexByte(written, l.text[l.at+1]); i >= 0 {
			l.at += 2
			return append(out, meant[i])
		}
	}
	unit := codeUnit(l.text[l.at:])
	if unit < 0 {
		l.fail("an escape that JSON has")
		return out
	}
	l.at += unitLength
	if !utf16.IsSurrogate(unit) {
		return utf8.AppendRune(out, unit)
	}
	if pair := utf16.DecodeRune(unit, codeUnit(l.text[l.at:])); pair != utf8.RuneError {
		l.at += unitLength
		return utf8.AppendRune(out, pair)
	}
	// Half a pair, as JavaScript leaves when it cuts a string, is spelled as the invalid UTF-8 that it is.
	return append(out, 0xe0|byte(unit>>12), 0x80|byte(unit>>6)&0x3f, 0x80|byte(unit)&0x3f)
}

const unitLength = len(`\u0000`)

// codeUnit reads \uXXXX, or gives -1.
func codeUnit(text string) rune {
	if len(text) < unitLength || !strings.HasPrefix(text, `\u`) {
		return -1
	}
	unit, err := strconv.ParseUint(text[2:unitLength], 16, 16)
	if err != nil {
		return -1
	}
	return rune(unit)
}

// bare reads a number, true, false or null.
func (l *lexer) bare() string {
	l.peek()
	end := l.at
	for end < len(l.text) && isBareByte(l.text[end]) {
		end++
	}
	word := l.text[l.at:end]
	switch word {
	case "true", "false", "null", "NaN", "Infinity", "-Infinity":
	default:
		if !isNumber(word) {
			l.fail("a value")
			return ""
		}
	}
	l.at = end
	return word
}

func isBareByte(c byte) bool {
	return c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' || c == '-' || c == '+' || c == '.'
}

func isNumber(word string) bool {
	rest, valid := afterDigits(strings.TrimPrefix(word, "-"))
	if valid && strings.HasPrefix(rest, ".") {
		rest, valid = afterDigits(rest[1:])
	}
	if valid && len(rest) > 1 && rest[0]|0x20 == 'e' {
		rest, valid = afterDigits(strings.TrimPrefix(strings.TrimPrefix(rest[1:], "+"), "-"))
	}
	return valid && rest == ""
}

func afterDigits(text string) (rest string, found bool) {
	end := 0
	for end < len(text) && text[end] >= '0' && text[end] <= '9' {
		end++
	}
	return text[end:], end > 0
}

// skip passes a value, and returns its text. It keeps a byte for each level, where recursion would keep a frame.
func (l *lexer) skip() string {
	l.peek()
	start := l.at
	var closings []byte
	for {
		opened := false
		switch c := l.peek(); c {
		case '{', '[':
			l.at++
			closings = append(closings, closingOf(c))
			opened = true
		case '"':
			l.quoted()
		default:
			l.bare()
		}
		for len(closings) > 0 && !l.more(closings[len(closings)-1], opened) {
			closings = closings[:len(closings)-1]
			opened = false
		}
		if len(closings) == 0 {
			return l.text[start:l.at]
		}
		if closings[len(closings)-1] == '}' {
			l.key()
		}
	}
}
