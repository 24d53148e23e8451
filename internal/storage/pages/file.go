package pages

import (
	"io"
	"sort"
	"sync/atomic"

	"github.com/DataDog/zstd"

	"github.com/tarnhq/tarn/internal/base/panics"
)

// Allowance is how many bytes of pages a query may still add to the cache. It keeps
// a long scan from pushing out all else, and from copying what nobody will read again.
type Allowance struct{ spent atomic.Int64 }

const allowanceBytes = contentBytes / 2

// spend always allows a page whose rows share one value.
func (a *Allowance) spend(bytes int) bool {
	return bytes == 0 || a.spent.Add(int64(bytes)) <= allowanceBytes
}

// File is an open Parquet file, for one goroutine. It must be closed.
type File struct {
	cache     *Cache
	allowance *Allowance
	key       string
	from      io.ReaderAt
	size      int64
	footer    *footer
	decoder   *decoder
}

// Open reads the footer, unless the cache has that of the key.
func (c *Cache) Open(key string, from io.ReaderAt, size int64, allowance *Allowance) (_ *File, err error) {
	defer panics.Contain(&err, errMalformed)
	f := &File{cache: c, allowance: allowance, key: key, from: from, size: size}
	f.decoder, _ = c.decoders.Get().(*decoder)
	if f.decoder == nil {
		f.decoder = &decoder{zstd: zstd.NewCtx()}
	}
	f.footer, _ = c.outlines.get(place{key, size}).(*footer)
	if f.footer == nil {
		var bytes int
		if f.footer, bytes, err = f.readFooter(); err != nil {
			return nil, err
		}
		c.outlines.put(place{key, size}, f.footer, bytes)
	}
	return f, nil
}

// Close gives the file's buffers to the next.
func (f *File) Close() { f.cache.decoders.Put(f.decoder) }

// Groups lists the row groups.
func (f *File) Groups() []Group {
	groups := make([]Group, len(f.footer.groups))
	for i := range groups {
		groups[i] = f.Group(i)
	}
	return groups
}

// Group is one row group.
func (f *File) Group(index int) Group {
	g := &f.footer.groups[index]
	return Group{First: g.first, Rows: int(g.rows), file: f, chunks: g.chunks}
}

// read returns bytes that are valid until its next call.
func (f *File) read(offset, size int64) ([]byte, error) {
	if offset < 0 || size < 0 || offset+size > f.size {
		return nil, errMalformed
	}
	f.decoder.compressed = resized(f.decoder.compressed, int(size))
	if n, err := f.from.ReadAt(f.decoder.compressed, offset); int64(n) < size {
		return nil, err
	}
	return f.decoder.compressed, nil
}

func (f *File) eachPage(c *chunk, column leaf, rowCount int, selected []int32, visit func(*Page, []int32)) error {
	locations, err := f.locations(c)
	if err != nil {
		return err
	}
	var dictionary *Values
	if c.start < c.dataStart {
		if dictionary, err = f.dictionary(c, column); err != nil {
			return err
		}
	}
	for len(selected) > 0 {
		next, end := sort.Search(len(locations), func(i int) bool { return locations[i].first > selected[0] }), int32(rowCount)
		if next < len(locations) {
			end = locations[next].first
		}
		n := sort.Search(len(selected), func(i int) bool { return selected[i] >= end })
		page, err := f.page(locations[next-1], end, c, column, n)
		if err != nil {
			return err
		}
		if page.IsDictionary {
			page.Values = dictionary
		}
		visit(&page, selected[:n])
		selected = selected[n:]
	}
	return nil
}

func (f *File) dictionary(c *chunk, column leaf) (*Values, error) {
	at := place{f.key, c.start}
	if known, cached := f.cache.contents.get(at).(*Values); cached {
		return known, nil
	}
	encoded, err := f.read(c.start, c.dataStart-c.start)
	if err != nil {
		return nil, err
	}
	values, err := f.decoder.dictionary(encoded, c, column)
	if err != nil {
		return nil, err
	}
	values = values.clone()
	if f.allowance.spend(values.size()) {
		f.cache.contents.put(at, values, values.size())
	}
	return values, nil
}

// glanced stands in the cache for a page of which a few rows were read once. Most are never asked for
// again, and copying one into fresh memory costs more than decoding it.
type glanced struct{}

func (f *File) page(l location, end int32, c *chunk, column leaf, rowsWanted int) (Page, error) {
	const glanceShare, glanceBytes = 8, 4 << 10
	at := place{f.key, l.offset}
	known := f.cache.contents.get(at)
	if page, cached := known.(*Page); cached {
		return *page, nil
	}
	encoded, err := f.read(l.offset, int64(l.size))
	if err != nil {
		return Page{}, err
	}
	page, err := f.decoder.page(encoded, c, column, int(end-l.first))
	page.First = l.first
	switch {
	case err != nil:
	case known == nil && rowsWanted*glanceShare < int(end-l.first) && page.size() > glanceBytes:
		f.cache.contents.put(at, glanced{}, 0)
	case f.allowance.spend(page.size()):
		f.cache.contents.put(at, page.clone(), page.size())
	}
	return page, err
}
