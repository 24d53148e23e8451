// Package pages reads single columns of the lake's Parquet files, a page at a time.
//
// It decodes only the pages that hold the rows asked for, leaves dictionaries as they are so that a
// caller can look at each entry once, and keeps footers and recent pages in a bounded cache.
// It does not read lists.
package pages

import (
	"sync/atomic"
	"unsafe"

	"github.com/tarnhq/tarn/internal/base/intervals"
)

// Values are the words or the byte strings of a page or of a dictionary.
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

var noValues = &Values{}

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
