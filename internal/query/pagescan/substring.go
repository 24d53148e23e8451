package pagescan

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// needle is text to look for, which is not empty. One that ignores case is in lower-case ASCII.
//
// It is found by leaping from one place of its rarest byte to the next. The standard library goes by the
// first byte, and is several times slower where that is common, as in JSON. It cannot ignore case either.
type needle struct {
	text        string
	ignoresCase bool
	// rare is an index into text.
	rare int
}

// suitedTo picks the byte that is rarest in a sample of the haystack.
func (n needle) suitedTo(haystack string) needle {
	const samples, runBytes = 16, 128
	var counts [256]int32
	for at := 0; at < len(haystack); at += max(runBytes, len(haystack)/samples) {
		for _, c := range []byte(haystack[at:min(at+runBytes, len(haystack))]) {
			counts[c]++
		}
	}
	for c := byte('a'); c <= 'z' && n.ignoresCase; c++ {
		counts[c] += counts[c-caseBit]
	}
	for i := range len(n.text) {
		if counts[n.text[i]] < counts[n.text[n.rare]] {
			n.rare = i
		}
	}
	return n
}

const caseBit = 'a' - 'A'

// index finds the first match that has c as its rare byte, or gives -1.
func (n needle) index(haystack string, c byte) int {
	for start := 0; start+len(n.text) <= len(haystack); start++ {
		leap := strings.IndexByte(haystack[start+n.rare:], c)
		start += leap
		if leap < 0 || start+len(n.text) > len(haystack) {
			break
		}
		// EqualFold also knows two letters that are longer in bytes, and so cannot make texts of one length equal.
		found := haystack[start : start+len(n.text)]
		if found[0]|caseBit == n.text[0]|caseBit && (found == n.text || n.ignoresCase && strings.EqualFold(found, n.text)) {
			return start
		}
	}
	return -1
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// containing selects the rows whose text in a column has the needle. It searches a whole page at once.
func (b *block) containing(column string, n needle, selected []int32) []int32 {
	kept := b.numbers.take(len(selected))[:0]
	var has []bool
	var searchedDictionary bool
	b.each(column, selected, func(page *pages.Page, part []int32) {
		if page.Len() == 0 {
			return
		}
		if !page.IsDictionary || !searchedDictionary {
			has = n.search(page.Values, has)
			searchedDictionary = page.IsDictionary
		}
		for _, row := range part {
			if ref := page.Ref(row); ref != rows.Null && has[ref] {
				kept = append(kept, row)
			}
		}
	})
	return kept
}

// search says of each value whether it has the needle.
func (n needle) search(values *pages.Values, has []bool) []bool {
	has = slices.Grow(has[:0], values.Len())[:values.Len()]
	clear(has)
	haystack := values.All()
	if n.ignoresCase && n.mayMatchBeyondASCII(haystack) {
		for ref := range has {
			has[ref] = strings.Contains(strings.ToLower(values.View(int32(ref))), n.text)
		}
		return has
	}
	n = n.suitedTo(haystack)
	c := n.text[n.rare]
	n.mark(values, c, has)
	if n.ignoresCase && 'a' <= c && c <= 'z' {
		n.mark(values, c-caseBit, has)
	}
	return has
}

// mark notes the values that have a match with c as its rare byte.
func (n needle) mark(values *pages.Values, c byte, has []bool) {
	haystack, offsets := values.All(), values.Offsets
	for at, ref := 0, 0; ; at = int(offsets[ref+1]) {
		found := n.index(haystack[at:], c)
		if found < 0 {
			return
		}
		at += found
		for int(offsets[ref+1]) <= at {
			ref++
		}
		// A match that runs on into the next value does not count, and any later one in this value would run on too.
		has[ref] = has[ref] || at+len(n.text) <= int(offsets[ref+1])
	}
}

// mayMatchBeyondASCII looks for the only two letters whose lower case is in it: the Kelvin sign, and I with a dot.
func (n needle) mayMatchBeyondASCII(haystack string) bool {
	return strings.Contains(n.text, "k") && strings.Contains(haystack, "\u212a") || strings.Contains(n.text, "i") && strings.Contains(haystack, "\u0130")
}
