package pages

import (
	"unsafe"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnhq/tarn/internal/storage/datafile"
)

// location is where a data page lies, and its first row in its group.
type location struct {
	offset      int64
	size, first int32
}

// pageList is the pages of a chunk.
type pageList struct {
	// data are the data pages. The first begins at row 0, and each has at least one row.
	data []location
	// checksums are as in a datafile.Chunk.
	checksums []uint32
}

func (l pageList) size() int {
	return cap(l.data)*int(unsafe.Sizeof(location{})) + len(l.checksums)*datafile.ChecksumSize
}

// locations lists a chunk's pages.
func (f *File) locations(c *chunk, column leaf, rowCount int32) (found pageList, err error) {
	at := position{f.key, c.start}
	if f.cache != nil {
		if known, cached := f.cache.locations.Get(at); cached {
			return known, nil
		}
	}
	if c.indexSize == 0 {
		found.data, err = f.walkHeaders(c, column)
	} else {
		found, err = f.readOffsetIndex(c)
	}
	if err != nil {
		return pageList{}, err
	}
	if !areInOrder(found.data, c, rowCount) {
		return pageList{}, errMalformed
	}
	if f.cache != nil {
		f.cache.locations.Put(at, found, found.size())
	}
	return found, nil
}

func areInOrder(pages []location, c *chunk, rowCount int32) bool {
	if len(pages) == 0 || pages[0].offset < c.dataStart || pages[0].first != 0 || pages[len(pages)-1].first >= rowCount {
		return false
	}
	for i := 1; i < len(pages); i++ {
		if pages[i].first <= pages[i-1].first || pages[i].offset <= pages[i-1].offset {
			return false
		}
	}
	return true
}

func (f *File) readOffsetIndex(c *chunk) (found pageList, err error) {
	encoded, err := f.read(c.indexOffset, int64(c.indexSize))
	if err != nil {
		return found, err
	}
	var index format.OffsetIndex
	if _, err := decodeThrift(encoded, &index); err != nil {
		return found, err
	}
	found.data = make([]location, len(index.PageLocations))
	for i, page := range index.PageLocations {
		found.data[i] = location{offset: page.Offset, size: page.CompressedPageSize, first: int32(page.FirstRowIndex)}
	}
	if f.outline.hasChecksums {
		found.checksums, err = f.readChecksums(c, datafile.Checksum(0, encoded))
	}
	return found, err
}

// walkHeaders is for a file without offset indexes, as another program may leave one that it has rewritten.
func (f *File) walkHeaders(c *chunk, column leaf) ([]location, error) {
	rest, err := f.read(c.dataStart, c.end-c.dataStart)
	if err != nil {
		return nil, err
	}
	var found []location
	var first int32
	for len(rest) > 0 {
		size, rowCount, err := f.decoder.measure(rest, c.codec, column)
		if err != nil {
			return nil, err
		}
		found = append(found, location{offset: c.end - int64(len(rest)), size: int32(size), first: first})
		rest = rest[size:]
		first += int32(rowCount)
	}
	return found, nil
}
