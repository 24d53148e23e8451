package sidecar

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"github.com/tarnhq/tarn/internal/table/rows"
)

// Term is the hash of something that a row can hold. A change to any of them needs a new version.
type Term uint64

// mix spreads every bit of x over the result. It is SplitMix64's finaliser.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// TraceTerm is held by the rows of a trace.
func TraceTerm(traceID string) Term { return Term(xxhash.Sum64String(traceID)) }

// ValueTerm is held by a row whose attributes or resource give the key that text as a
// string, or as the digits of a whole number.
func ValueTerm(key, text string) Term {
	return pairTerm(rows.EscapeJSON(key), rows.EscapeJSON(text))
}

// memberTerm takes a member as rows.Members yields it. A string counts without its quotes, and a whole double as its digits.
func memberTerm(key, value string) Term {
	if len(value) >= 2 && value[0] == '"' {
		return pairTerm(key, value[1:len(value)-1])
	}
	return pairTerm(key, strings.TrimSuffix(value, ".0"))
}

func pairTerm(escapedKey, escapedText string) Term {
	return Term(mix(xxhash.Sum64String(escapedKey)) ^ xxhash.Sum64String(escapedText))
}

// gramBytes is long enough that a piece of a random id is rare in a row group.
const gramBytes = 8

// TextTerms are held by each log whose body contains the text, ignoring case.
//
// They are the runs of eight letters, digits, hyphens or underscores, thinned by their hash to one
// in eight. The thinning looks at a run alone, so part of a word gives a subset of the word's terms.
func TextTerms(text string) iter.Seq[Term] {
	return func(yield func(Term) bool) {
		var gram uint64
		for at, run := 0, 0; at < len(text); at++ {
			c := text[at]
			if c >= utf8.RuneSelf {
				// A few letters, such as the Kelvin sign, fold to ASCII.
				r, size := utf8.DecodeRuneInString(text[at:])
				c = byte(min(unicode.ToLower(unicode.ToUpper(r)), utf8.RuneSelf))
				at += size - 1
			}
			c = folded[c]
			if c == 0 {
				run = 0
				continue
			}
			gram = gram<<8 | uint64(c)
			run++
			isSampled := gram*0x9e3779b97f4a7c15>>61 == 0
			if run >= gramBytes && isSampled && !yield(Term(mix(gram))) {
				return
			}
		}
	}
}

// folded is the lower case of each byte that can be in a run, and 0 for the others.
var folded = func() (table [256]byte) {
	for _, c := range "0123456789abcdefghijklmnopqrstuvwxyz-_" {
		table[c], table[unicode.ToUpper(c)] = byte(c), byte(c)
	}
	return table
}()
