package pages

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnhq/tarn/internal/storage/datafile"
)

// CheckableSource is a source that can check the bytes that it gives, at a price.
// A File asks for that only if it lacks the checksums that package datafile describes.
type CheckableSource interface {
	io.ReaderAt
	// CheckReads makes each later read fail unless it gives what was written.
	CheckReads()
}

var (
	errFooterChecksum = errors.New("its footer does not match its checksum")
	errIndexChecksum  = errors.New("an offset index does not match its checksum")
	errPageChecksum   = errors.New("a page does not match its checksum")
)

// checkAtSource is for a file without checksums. It reports whether the source can make up for them.
func (f *File) checkAtSource() bool {
	source, isCheckable := f.from.(CheckableSource)
	if isCheckable {
		source.CheckReads()
	}
	return isCheckable
}

// placeChecksums finds those of each chunk, which follow the last offset index.
func (o *outline) placeChecksums(metadata *format.FileMetaData) {
	o.hasChecksums = true
	var at int64
	for _, group := range o.groups {
		for _, c := range group.chunks {
			at = max(at, c.indexOffset+int64(c.indexSize))
		}
	}
	for g, group := range o.groups {
		for i := range group.chunks {
			c := &group.chunks[i]
			c.checksumsOffset = at
			for _, pages := range metadata.RowGroups[g].Columns[i].MetaData.EncodingStats {
				c.pageCount += pages.Count
			}
			at += int64(c.pageCount+1) * datafile.ChecksumSize
		}
	}
}

// readChecksums returns those of a chunk's pages, and checks its offset index, whose own checksum is given.
func (f *File) readChecksums(c *chunk, indexChecksum uint32) ([]uint32, error) {
	size := int64(c.pageCount) * datafile.ChecksumSize
	stored, err := f.read(c.checksumsOffset, size+datafile.ChecksumSize)
	if err != nil {
		return nil, err
	}
	if datafile.Checksum(indexChecksum, stored[:size]) != binary.LittleEndian.Uint32(stored[size:]) {
		return nil, errIndexChecksum
	}
	checksums := make([]uint32, c.pageCount)
	for i := range checksums {
		checksums[i] = binary.LittleEndian.Uint32(stored[i*datafile.ChecksumSize:])
	}
	return checksums, nil
}

// dictionaryIndex comes before the index of the first data page.
const dictionaryIndex = -1

// check compares a stored page with its checksum, if it has one.
func (l pageList) check(index int, stored []byte) error {
	if l.checksums == nil {
		return nil
	}
	dictionaries := len(l.checksums) - len(l.data)
	if datafile.Checksum(0, stored) != l.checksums[dictionaries+index] {
		return errPageChecksum
	}
	return nil
}
