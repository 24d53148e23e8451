package filter

import (
	"fmt"
	"regexp/syntax"
	"strings"
)

// maxPatternsSize bounds the memory and the time that compiling one filter's regular expressions takes.
// Only repeats can pass it, since it is over maxLength.
const maxPatternsSize = 20_000

// PatternSize is about how many instructions a regular expression compiles to, and so the most steps that one
// character of text can take. It compiles nothing.
func PatternSize(pattern string) (int, error) {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0, err
	}
	return sizeOf(parsed), nil
}

func sizeOf(re *syntax.Regexp) int {
	if re.Op == syntax.OpLiteral {
		return len(re.Rune)
	}
	size := 0
	for _, part := range re.Sub {
		size += sizeOf(part)
	}
	if re.Op == syntax.OpRepeat {
		size *= max(re.Min, re.Max, 1)
	}
	return size + 1
}

// checkPattern counts a regular expression towards the filter's limit.
func (p *parser) checkPattern(value Value) error {
	size, err := PatternSize(value.Text)
	if err != nil {
		return Mistake(value.Position, strings.TrimPrefix(err.Error(), "error parsing regexp: "), "write an RE2 regular expression, in quotes")
	}
	p.patternsSize += size
	if p.patternsSize > maxPatternsSize {
		return Mistake(value.Position, fmt.Sprintf("the regular expressions have over %d parts once their repeats are written out", maxPatternsSize), "use smaller counts, or + and *")
	}
	return nil
}
