package pages

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
	"unsafe"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// footer is the little of a file's metadata that reading needs.
type footer struct {
	columns map[string]leaf
	groups  []groupOutline
}

type leaf struct {
	index            int
	kind             format.Type
	optional, isTime bool
}

type groupOutline struct {
	first  int64
	rows   int32
	chunks []chunk
}

// chunk is one column of one row group. Its dictionary, if it has one, lies from start to dataStart.
type chunk struct {
	start, dataStart, end int64
	indexOffset           int64
	indexSize             int32
	codec                 format.CompressionCodec
	bounds                intervals.Span
	isBounded, allNull    bool
}

var errMalformed = errors.New("it is malformed")

func (f *File) readFooter() (*footer, int, error) {
	const trailerSize = 8
	trailer, err := f.read(f.size-trailerSize, trailerSize)
	if err != nil {
		return nil, 0, err
	}
	if string(trailer[4:]) != "PAR1" {
		return nil, 0, errors.New("it does not end as a Parquet file does")
	}
	size := int64(binary.LittleEndian.Uint32(trailer))
	encoded, err := f.read(f.size-trailerSize-size, size)
	if err != nil {
		return nil, 0, err
	}
	metadata, _, err := f.decoder.footers.Decode(encoded)
	if err != nil {
		return nil, 0, fmt.Errorf("its footer: %w", err)
	}
	if err := datafile.CheckCodecs(metadata); err != nil {
		return nil, 0, err
	}
	return outline(metadata)
}

func outline(metadata *format.FileMetaData) (f *footer, bytes int, err error) {
	f = &footer{columns: map[string]leaf{}}
	leaves, nested := 0, 0
	for _, element := range metadata.Schema[1:] {
		if element.NumChildren.V == 0 {
			if nested == 0 {
				name := strings.Clone(element.Name) // the decoder's strings share the buffer
				f.columns[name] = leaf{leaves, element.Type.V, element.RepetitionType.V == format.Optional, name == schema.Spans.Time.Name}
			}
			leaves++
		}
		nested = max(nested-1, 0) + int(element.NumChildren.V)
	}
	var first int64
	for _, group := range metadata.RowGroups {
		if len(group.Columns) != leaves || group.NumRows <= 0 || group.NumRows > math.MaxInt32 {
			return nil, 0, errMalformed
		}
		g := groupOutline{first, int32(group.NumRows), make([]chunk, leaves)}
		for i := range group.Columns {
			g.chunks[i] = outlineChunk(&group.Columns[i])
		}
		f.groups, first = append(f.groups, g), first+group.NumRows
	}
	if first != metadata.NumRows {
		return nil, 0, errMalformed
	}
	const leafBytes = 96
	return f, leaves * (leafBytes + len(f.groups)*int(unsafe.Sizeof(chunk{}))), nil
}

func outlineChunk(from *format.ColumnChunk) chunk {
	m := &from.MetaData
	c := chunk{
		start: m.DataPageOffset, dataStart: m.DataPageOffset, indexOffset: from.OffsetIndexOffset, indexSize: from.OffsetIndexLength,
		codec: m.Codec, allNull: m.Statistics.NullCount == m.NumValues,
	}
	if m.DictionaryPageOffset > 0 {
		c.start = m.DictionaryPageOffset
	}
	c.end = c.start + m.TotalCompressedSize
	if low, high := m.Statistics.MinValue, m.Statistics.MaxValue; m.Type == format.Int64 && len(low) == 8 && len(high) == 8 {
		c.isBounded, c.bounds = true, intervals.Span{From: int64(binary.LittleEndian.Uint64(low)), To: int64(binary.LittleEndian.Uint64(high))}
	}
	return c
}

// location is where a data page lies, and its first row in its group.
type location struct {
	offset      int64
	size, first int32
}

// locations lists a chunk's data pages.
func (f *File) locations(c *chunk) ([]location, error) {
	at := place{f.key, c.start}
	if known, cached := f.cache.outlines.get(at).([]location); cached {
		return known, nil
	}
	list := f.readOffsetIndex
	if c.indexSize == 0 {
		list = f.walkHeaders
	}
	found, err := list(c)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 || found[0].first != 0 {
		return nil, errMalformed
	}
	f.cache.outlines.put(at, found, cap(found)*int(unsafe.Sizeof(location{})))
	return found, nil
}

func (f *File) readOffsetIndex(c *chunk) ([]location, error) {
	encoded, err := f.read(c.indexOffset, int64(c.indexSize))
	if err != nil {
		return nil, err
	}
	var index format.OffsetIndex
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), encoded, &index); err != nil {
		return nil, err
	}
	found := make([]location, len(index.PageLocations))
	for i, page := range index.PageLocations {
		found[i] = location{page.Offset, page.CompressedPageSize, int32(page.FirstRowIndex)}
	}
	return found, nil
}

func (f *File) walkHeaders(c *chunk) (found []location, err error) {
	rest, err := f.read(c.dataStart, c.end-c.dataStart)
	for first := int32(0); err == nil && len(rest) > 0; {
		var header format.PageHeader
		var size int
		if header, size, err = readHeader(rest); err == nil {
			size += int(header.CompressedPageSize)
			found = append(found, location{c.end - int64(len(rest)), int32(size), first})
			rest, first = rest[size:], first+header.DataPageHeader.V.NumValues
		}
	}
	return found, err
}
