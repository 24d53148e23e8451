package datafile

import (
	"maps"
	"slices"

	"github.com/tarnhq/tarn/internal/base/intervals"
)

// Range is a run of one writer's requests, with both ends included.
type Range struct {
	Writer string `json:"writer"`
	First  uint64 `json:"first"`
	Last   uint64 `json:"last"`
}

func (r Range) span() intervals.Span { return intervals.Span{From: int64(r.First), To: int64(r.Last)} }

// Cover is a set of requests, by writer.
type Cover map[string]intervals.Set

// CoverOf is the union of ranges.
func CoverOf(ranges []Range) Cover {
	cover := Cover{}
	cover.Add(ranges)
	return cover
}

// Add puts ranges into the cover.
func (c Cover) Add(ranges []Range) {
	added := map[string][]intervals.Span{}
	for _, r := range ranges {
		added[r.Writer] = append(added[r.Writer], r.span())
	}
	for writer, spans := range added {
		c[writer] = c[writer].With(spans...)
	}
}

// Overlaps reports that the cover has a request of the ranges.
func (c Cover) Overlaps(ranges []Range) bool {
	return slices.ContainsFunc(ranges, func(r Range) bool { return c[r.Writer].Overlaps(r.span()) })
}

// Contains reports that the cover has every request of the ranges.
func (c Cover) Contains(ranges []Range) bool {
	return !slices.ContainsFunc(ranges, func(r Range) bool { return !c[r.Writer].Contains(r.span()) })
}

// Ranges lists the cover in order.
func (c Cover) Ranges() []Range { return c.ranges(func(Range) bool { return false }) }

// RangesAround also closes each gap in which others has no request. Such requests had no rows
// for this table and day, and without this a file would list every flush that went into it.
func (c Cover) RangesAround(others Cover) []Range {
	return c.ranges(func(gap Range) bool { return !others.Overlaps([]Range{gap}) })
}

func (c Cover) ranges(closes func(gap Range) bool) []Range {
	var all []Range
	for _, writer := range slices.Sorted(maps.Keys(c)) {
		for i, span := range c[writer] {
			if i > 0 && closes(Range{writer, all[len(all)-1].Last + 1, uint64(span.From - 1)}) {
				all[len(all)-1].Last = uint64(span.To)
			} else {
				all = append(all, Range{writer, uint64(span.From), uint64(span.To)})
			}
		}
	}
	return all
}
