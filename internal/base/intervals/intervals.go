// Package intervals holds sets of integers as runs: of times, of rows, of sequence numbers.
package intervals

import (
	"cmp"
	"slices"
	"sort"
)

// Span is a run with both ends included.
type Span struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

// Overlaps reports that the two have an integer in common.
func (s Span) Overlaps(other Span) bool { return s.From <= other.To && other.From <= s.To }

// Len is the number of integers in the span.
func (s Span) Len() int64 { return s.To - s.From + 1 }

// Set is spans in order, with a gap between each two. Its methods never change it.
type Set []Span

// Of is the union of spans.
func Of(spans ...Span) Set {
	var set Set
	for _, span := range slices.SortedFunc(slices.Values(spans), func(a, b Span) int { return cmp.Compare(a.From, b.From) }) {
		if last := len(set) - 1; last >= 0 && (span.From <= set[last].To || span.From-1 == set[last].To) {
			set[last].To = max(set[last].To, span.To)
		} else if span.From <= span.To {
			set = append(set, span)
		}
	}
	return set
}

// With is the union with more spans.
func (s Set) With(spans ...Span) Set { return Of(slices.Concat(s, spans)...) }

// Within is the part of the set inside a span.
func (s Set) Within(span Span) Set {
	var part Set
	for i := sort.Search(len(s), func(i int) bool { return s[i].To >= span.From }); i < len(s) && s[i].From <= span.To; i++ {
		part = append(part, Span{max(s[i].From, span.From), min(s[i].To, span.To)})
	}
	return part
}

// Without is the part of the set outside a span.
func (s Set) Without(span Span) Set {
	var rest Set
	for _, own := range s {
		if own.From < span.From {
			rest = append(rest, Span{own.From, min(own.To, span.From-1)})
		}
		if own.To > span.To {
			rest = append(rest, Span{max(own.From, span.To+1), own.To})
		}
	}
	return rest
}

// Overlaps reports that the set has some of a span.
func (s Set) Overlaps(span Span) bool { return len(s.Within(span)) > 0 }

// Contains reports that the set has all of a span.
func (s Set) Contains(span Span) bool { return slices.Equal(s.Within(span), Set{span}) }

// Len is the number of integers in the set.
func (s Set) Len() (n int64) {
	for _, span := range s {
		n += span.Len()
	}
	return n
}

// Hull is the least span that holds a set that is not empty.
func (s Set) Hull() Span { return Span{s[0].From, s[len(s)-1].To} }

// Widen rounds each span outwards to whole units. No integer in the set is negative.
func (s Set) Widen(unit int64) Set {
	wide := make([]Span, len(s))
	for i, span := range s {
		wide[i] = Span{span.From - span.From%unit, span.To - span.To%unit + unit - 1}
	}
	return Of(wide...)
}
