package metrics

import (
	"context"
	"io"
	"regexp"
	resyntax "regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/prometheus/prometheus/model/labels"
)

// patternUnitBytes is the memory of one unit of patternSize, while it is compiled.
const patternUnitBytes = 128

var errPatternSize = pastLimit("the size of regular expressions",
	"they compile to more than %d instructions. Shorten them, or repeat less", maxPatternSize)

// isWordList reports that Prometheus looks a matcher's pattern up in a set, and never compiles it.
func isWordList(pattern string) bool { return !strings.ContainsAny(pattern, `\.+*?()[]{}^$`) }

// patternSize is that of a matcher's regular expression.
func patternSize(pattern string) int {
	if isWordList(pattern) {
		return strings.Count(pattern, "|")
	}
	size, _ := parsePattern(pattern)
	return size
}

// parsePattern gives about the number of instructions that a regular expression compiles to. The tree is nil
// if the expression is wrong, or too large to be parsed.
func parsePattern(pattern string) (size int, tree *resyntax.Regexp) {
	// A Unicode class is a table of hundreds of ranges, and the parser folds the case of a range letter by letter.
	const tableSize = 500
	tables := strings.Count(pattern, `\p`) + strings.Count(pattern, `\P`)
	if foldsCase.MatchString(pattern) {
		tables += len(wideRange.FindAllStringIndex(pattern, maxPatternSize/tableSize))
	}
	size = len(pattern) + tables*tableSize
	if size > maxPatternSize {
		return size, nil
	}
	tree, err := resyntax.Parse(pattern, resyntax.Perl|resyntax.DotNL)
	if err != nil {
		return size, nil
	}
	return max(size, treeSize(tree)), tree
}

var (
	foldsCase = regexp.MustCompile(`\(\?[msU]*i`)
	wideRange = regexp.MustCompile(`-(\\x\{|[^\x00-\x7f])`)
)

// treeSize cannot overflow, since the parser lets nested repetitions make at most 1,000 copies.
func treeSize(tree *resyntax.Regexp) int {
	size := len(tree.Rune)
	if tree.Op == resyntax.OpCharClass {
		size /= 16
	}
	for _, sub := range tree.Sub {
		size += treeSize(sub)
	}
	if tree.Op == resyntax.OpRepeat {
		return (size + 1) * max(tree.Min, tree.Max, 1)
	}
	return size + 1
}

// matcher is a matcher that gives up, with any answer, once its query has ended.
type matcher struct {
	labels.Matcher
	ctx  context.Context
	size int
	// slow is the same regular expression, compiled for the first value that may take it long.
	slow *regexp.Regexp
}

func newMatcher(ctx context.Context, m *labels.Matcher) *matcher {
	own := &matcher{Matcher: *m, ctx: ctx}
	isPattern := m.Type == labels.MatchRegexp || m.Type == labels.MatchNotRegexp
	if isPattern && len(m.SetMatches()) == 0 {
		own.size = patternSize(m.Value)
	}
	return own
}

func (m *matcher) matches(value string) bool {
	const longMatch = maxWork / 50
	if m.size > 0 && m.ctx.Err() != nil {
		return false
	}
	if m.size*len(value) < longMatch {
		return m.Matches(value)
	}
	if m.slow == nil {
		// The parser has accepted it. It is printed again as Prometheus does, which closes a \Q.
		tree, _ := resyntax.Parse(m.Value, resyntax.Perl|resyntax.DotNL)
		m.slow = regexp.MustCompile("^(?s:" + tree.String() + ")$")
	}
	return m.slow.MatchReader(&stoppableText{m.ctx, value}) == (m.Type == labels.MatchRegexp)
}

// stoppableText ends early if its context does.
type stoppableText struct {
	ctx  context.Context
	rest string
}

func (t *stoppableText) ReadRune() (r rune, size int, err error) {
	if t.rest == "" {
		return 0, 0, io.EOF
	}
	r, size = utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return r, size, t.ctx.Err()
}
