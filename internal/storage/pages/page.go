// Package pages is Tarn's one reader of Parquet. It serves queries, merges and repairs, a page at a time.
//
// It decodes only the pages that hold the rows asked for. Group.Each leaves dictionaries as they are, so that
// a query can look at each entry once, and Group.AppendTo copies rows into a batch. A file that is opened
// through a Cache keeps its footer and recent pages there. One that is opened by Open leaves nothing behind.
package pages

import (
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// Values are the words or the byte strings of a page or of a dictionary. A list is a byte string, as in a rows.Vector.
type Values struct {
	Words []int64
	// Bytes has the strings end to end. Offsets has where each starts, and where the last ends.
	Bytes   []byte
	Offsets []uint32
}

// Len is the number of values.
func (v *Values) Len() int { return max(len(v.Words), len(v.Offsets)-1) }

// All is Bytes as a string that shares their memory.
func (v *Values) All() string { return unsafe.String(unsafe.SliceData(v.Bytes), len(v.Bytes)) }

// View is one string of All.
func (v *Values) View(ref int32) string { return v.All()[v.Offsets[ref]:v.Offsets[ref+1]] }

func (v *Values) size() int { return 8*len(v.Words) + len(v.Bytes) + 4*len(v.Offsets) }

func (v *Values) clone() *Values {
	return &Values{
		Words:   append([]int64(nil), v.Words...),
		Bytes:   append([]byte(nil), v.Bytes...),
		Offsets: append([]uint32(nil), v.Offsets...),
	}
}

// Page is a run of a column's rows. It is read-only, and valid until the visit that it is given to returns.
type Page struct {
	// First is the row of the group that Refs begins with.
	First int32
	// Refs has each row's place among the values, or rows.Null. It is nil if that is Only for all, as it often is.
	Refs []int32
	Only int32
	*Values
	// IsDictionary says that the values are those of every such page of the group's column.
	IsDictionary bool
	// Hull holds all of Words. It is set where IsBounded is.
	Hull      intervals.Span
	IsBounded bool
}

// Ref is the place of a row's value, or rows.Null.
func (p *Page) Ref(row int32) int32 {
	if p.Refs == nil {
		return p.Only
	}
	return p.Refs[row-p.First]
}

// ReadWords is the group's for some of the page's rows.
func (p *Page) ReadWords(part []int32, words []int64, null int64) {
	if p.Refs != nil && !p.ownsRefs() && int(part[len(part)-1]-part[0]) == len(part)-1 {
		copy(words[:len(part)], p.Words[part[0]-p.First:])
		return
	}
	page, values := *p, p.Words // in registers
	for i, row := range part {
		if ref := page.Ref(row); ref == rows.Null {
			words[i] = null
		} else {
			words[i] = values[ref]
		}
	}
}

// nullPage has a NULL in every row.
var nullPage = Page{Only: rows.Null, Values: &Values{}}

// ownsRefs is false for those of FirstRows.
func (p *Page) ownsRefs() bool { return p.IsDictionary || p.Len() < len(p.Refs) }

// size leaves out what the page shares with others.
func (p *Page) size() (bytes int) {
	if p.ownsRefs() {
		bytes = 4 * len(p.Refs)
	}
	if !p.IsDictionary {
		bytes += p.Values.size()
	}
	return bytes
}

// clone is the page in memory of its own, but for what is shared anyway.
func (p *Page) clone() *Page {
	own := *p
	if p.ownsRefs() {
		own.Refs = slices.Clone(p.Refs)
	}
	if !p.IsDictionary {
		own.Values = p.Values.clone()
	}
	return &own
}

// counting is the longest result of FirstRows so far. It is replaced, and never changed.
var counting atomic.Pointer[[]int32]

// FirstRows is the numbers from 0 up to n, read-only.
func FirstRows(n int) []int32 {
	if known := counting.Load(); known != nil && len(*known) >= n {
		return (*known)[:n:n]
	}
	numbers := make([]int32, n+n/4)
	for i := range numbers {
		numbers[i] = int32(i)
	}
	counting.Store(&numbers)
	return numbers[:n:n]
}

// resized does not keep the content.
func resized[T any](buffer []T, n int) []T {
	if cap(buffer) < n {
		return make([]T, n)
	}
	return buffer[:n]
}
