package pagescan

import (
	"cmp"
	"slices"
	"sync"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// block is a row group or an inlined slice that one goroutine is reading, so nothing in it is locked.
//
// Its methods take and return selections: some of its rows in ascending order, which are never changed.
// What they return is valid from begin to end. They return no errors: after a failure their results
// mean nothing, and err has the cause.
type block struct {
	pages.Group
	table  *schema.Table
	layout func() datafile.Layout
	// address lets it be opened again.
	address blockAddress
	err     error
	*scratch
}

// scratch is memory that lasts as long as a block.
type scratch struct {
	numbers arena[int32]
	words   arena[int64]
}

var scratches = sync.Pool{New: func() any { return &scratch{} }}

// arena hands out slices of one allocation, which the next block uses again. They are not cleared.
type arena[T any] struct{ free, all []T }

func (a *arena[T]) take(n int) (taken []T) {
	if len(a.free) < n {
		a.all = make([]T, max(2*len(a.all), 2*n))
		a.free = a.all
	}
	taken = a.free[:n:n]
	a.free = a.free[n:]
	return taken
}

func (b *block) begin() {
	b.scratch = scratches.Get().(*scratch)
	b.numbers.free = b.numbers.all
	b.words.free = b.words.all
}

func (b *block) end() { scratches.Put(b.scratch) }

func (b *block) fail(err error) { b.err = cmp.Or(b.err, err) }

// each visits the pages of a column that hold selected rows, each with its part of the selection.
func (b *block) each(column string, selected []int32, visit func(*pages.Page, []int32)) {
	if b.err == nil {
		b.fail(b.Each(column, selected, visit))
	}
}

// classifier gives a row a small number, its class, by its value in one column. A NULL has the class null.
// Where a dictionary has fewer entries than there are rows to classify, each entry is classified once.
type classifier struct {
	null  int32
	class func(*pages.Values, int32) int32
	// selected is how many rows will be asked about.
	selected int
	// known has NULL's class and then those of the dictionary's entries, unless these are more than the rows.
	known []int32
}

func (c *classifier) of(page *pages.Page, ref int32) int32 {
	if ref == rows.Null {
		return c.null
	}
	return c.class(page.Values, ref)
}

// table returns known, if that serves the page.
func (c *classifier) table(page *pages.Page) []int32 {
	if !page.IsDictionary || page.Refs == nil || page.Len() > c.selected {
		return nil
	}
	if c.known == nil {
		c.known = make([]int32, page.Len()+1)
		for i := range c.known {
			c.known[i] = c.of(page, int32(i)-1)
		}
	}
	return c.known
}

func (c *classifier) fill(classes []int32, page *pages.Page, part []int32) {
	classes = classes[:len(part)]
	known := c.table(page)
	refs, first := page.Refs, page.First
	switch {
	case refs == nil: // all its rows have one value
		only := c.of(page, page.Only)
		for i := range classes {
			classes[i] = only
		}
	case known != nil:
		for i, row := range part {
			classes[i] = known[refs[row-first]+1]
		}
	default:
		for i, row := range part {
			classes[i] = c.of(page, refs[row-first])
		}
	}
}

// classify gives each selected row its class.
func (b *block) classify(column string, selected []int32, c classifier) []int32 {
	classes := b.numbers.take(len(selected))
	rest := classes
	b.each(column, selected, func(page *pages.Page, part []int32) {
		c.fill(rest, page, part)
		rest = rest[len(part):]
	})
	return classes
}

// keep selects the rows whose value in a column is not NULL and passes a test.
func (b *block) keep(column string, selected []int32, test func(*pages.Values, int32) bool) []int32 {
	c := classifier{selected: len(selected), class: func(v *pages.Values, ref int32) int32 { return int32(rows.BoolWord(test(v, ref))) }}
	kept := b.numbers.take(len(selected))[:0]
	b.each(column, selected, func(page *pages.Page, part []int32) {
		known := c.table(page)
		switch {
		case page.Refs == nil && c.of(page, page.Only) == 1:
			kept = append(kept, part...)
		case page.Refs == nil || known != nil && len(known) < len(part) && !slices.Contains(known, 1):
			// No value of the page passes.
		case known != nil:
			kept = appendPassing(kept, part, page, known)
		default:
			for _, row := range part {
				if c.of(page, page.Ref(row)) == 1 {
					kept = append(kept, row)
				}
			}
		}
	})
	return kept
}

// appendPassing has no branch for the processor to guess wrong.
func appendPassing(kept, part []int32, page *pages.Page, passes []int32) []int32 {
	room, n := kept[:cap(kept)], len(kept)
	refs, first := page.Refs, page.First
	for _, row := range part {
		room[n] = row
		n += int(passes[refs[row-first]+1])
	}
	return room[:n]
}

// wordsOf reads a column that is never NULL.
func (b *block) wordsOf(column *schema.Column, selected []int32) []int64 {
	words := b.words.take(len(selected))
	if b.err == nil {
		b.fail(b.ReadWords(column, selected, words, 0))
	}
	return words
}

// within selects the rows whose word in a column that is never NULL lies in a span.
func (b *block) within(column *schema.Column, span intervals.Span, selected []int32) []int32 {
	bounds, known := b.Bounds(column)
	switch {
	case known && !bounds.Overlaps(span):
		return nil
	case known && encloses(span, bounds):
		return selected
	}
	kept := b.numbers.take(len(selected))[:0]
	words := b.words.take(len(selected))
	b.each(column.Name, selected, func(page *pages.Page, part []int32) {
		switch {
		case page.IsBounded && !page.Hull.Overlaps(span):
			// No row of the page is within it.
		case page.IsBounded && encloses(span, page.Hull):
			kept = append(kept, part...)
		default:
			page.ReadWords(part, words, 0)
			for i, word := range words[:len(part)] {
				if span.From <= word && word <= span.To {
					kept = append(kept, part[i])
				}
			}
		}
	})
	return kept
}

func encloses(outer, inner intervals.Span) bool {
	return outer.From <= inner.From && inner.To <= outer.To
}

// without takes from a selection a part of it.
func (b *block) without(selected, part []int32) []int32 {
	switch len(part) {
	case 0:
		return selected
	case len(selected):
		return nil
	}
	kept := b.numbers.take(len(selected))[:0]
	for _, row := range selected {
		if len(part) > 0 && part[0] == row {
			part = part[1:]
		} else {
			kept = append(kept, row)
		}
	}
	return kept
}

// union joins selections that have no row in common.
func (b *block) union(one, other []int32) []int32 {
	if len(one) == 0 {
		return other
	}
	if len(other) == 0 {
		return one
	}
	joined := b.numbers.take(len(one) + len(other))[:0]
	for len(one) > 0 && len(other) > 0 {
		if other[0] < one[0] {
			one, other = other, one
		}
		joined = append(joined, one[0])
		one = one[1:]
	}
	return append(append(joined, one...), other...)
}
