package pages

import (
	"encoding/binary"
	"fmt"
	"strings"
	"unsafe"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// maxGroupRows keeps a damaged count from deciding how much is allocated. Tarn's own row groups
// have at most 122,880 rows, and those of other programs about a million.
const maxGroupRows = 4 << 20

// outline is the little of a footer that reading rows needs. It shares no memory with the footer, and
// is never changed, so one in the cache serves many readers.
type outline struct {
	// leaves has the columns that can be read, by name.
	leaves map[string]leaf
	groups []groupOutline
	rows   int64
	// hasChecksums says that it has those of package datafile, beyond Parquet's own.
	hasChecksums bool
}

// leaf is a column of single values, or of lists of them.
type leaf struct {
	// index is its chunk's place in each row group.
	index   int
	fieldID int
	kind    format.Type
	// maxDefinition is the definition level of a value. It is 0 where there are no NULLs, and so no levels.
	maxDefinition byte
	// emptyDefinition is that of an empty list. Any lower one is a NULL.
	emptyDefinition byte
	isList, isTime  bool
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
	isBounded             bool
	// hasNoValues says that each row is NULL, or else an empty list.
	hasNoValues bool
	// pageCount includes the dictionary. These two are set only if the file has checksums.
	pageCount       int32
	checksumsOffset int64
}

func newOutline(metadata *format.FileMetaData, hasChecksums bool) (*outline, error) {
	if err := checkCodecs(metadata); err != nil {
		return nil, err
	}
	leaves, leafCount, err := listLeaves(metadata.Schema)
	if err != nil {
		return nil, err
	}
	o := &outline{leaves: leaves}
	for i := range metadata.RowGroups {
		group := &metadata.RowGroups[i]
		if len(group.Columns) != leafCount || group.NumRows <= 0 || group.NumRows > maxGroupRows {
			return nil, errMalformed
		}
		chunks := make([]chunk, leafCount)
		for c := range chunks {
			chunks[c] = outlineChunk(&group.Columns[c])
		}
		o.groups = append(o.groups, groupOutline{first: o.rows, rows: int32(group.NumRows), chunks: chunks})
		o.rows += group.NumRows
	}
	if o.rows != metadata.NumRows {
		return nil, errMalformed
	}
	if hasChecksums {
		o.placeChecksums(metadata)
	}
	return o, nil
}

// checkCodecs refuses a footer that damage has made name LZ4, whose decoder answers other bytes by allocating without end.
func checkCodecs(metadata *format.FileMetaData) error {
	for g := range metadata.RowGroups {
		columns := metadata.RowGroups[g].Columns
		for i := range columns {
			if codec := columns[i].MetaData.Codec; codec != format.Zstd && codec != format.Uncompressed {
				return fmt.Errorf("its footer names the compression %s, which Tarn does not write", codec)
			}
		}
	}
	return nil
}

// listLeaves walks a schema, which is a tree written out depth first. The count includes the leaves
// of columns that it leaves out, such as maps.
func listLeaves(elements []format.SchemaElement) (leaves map[string]leaf, count int, err error) {
	if len(elements) == 0 {
		return nil, 0, errMalformed
	}
	leaves = map[string]leaf{}
	for rest := elements[1:]; len(rest) > 0; {
		top := &rest[0]
		column := leaf{index: count, fieldID: int(top.FieldID), isTime: top.Name == schema.Spans.Time.Name}
		if top.RepetitionType.V == format.Optional {
			column.emptyDefinition = 1
		}
		repeated := 0
		for pending := 1; pending > 0; pending-- {
			if len(rest) == 0 || rest[0].NumChildren.V < 0 {
				return nil, 0, errMalformed
			}
			element := &rest[0]
			rest = rest[1:]
			pending += int(element.NumChildren.V)
			if element.RepetitionType.V != format.Required {
				column.maxDefinition++
			}
			if element.RepetitionType.V == format.Repeated {
				repeated++
			}
			if element.NumChildren.V == 0 {
				column.kind = element.Type.V
				count++
			}
		}
		column.isList = repeated == 1 && count == column.index+1
		if column.isList || top.NumChildren.V == 0 {
			leaves[strings.Clone(top.Name)] = column
		}
	}
	return leaves, count, nil
}

func outlineChunk(from *format.ColumnChunk) chunk {
	m := &from.MetaData
	c := chunk{
		start:       m.DataPageOffset,
		dataStart:   m.DataPageOffset,
		indexOffset: from.OffsetIndexOffset,
		indexSize:   from.OffsetIndexLength,
		codec:       m.Codec,
		hasNoValues: m.Statistics.NullCount == m.NumValues,
	}
	if m.DictionaryPageOffset > 0 {
		c.start = m.DictionaryPageOffset
	}
	c.end = c.start + m.TotalCompressedSize
	low, high := m.Statistics.MinValue, m.Statistics.MaxValue
	c.isBounded = m.Type == format.Int64 && len(low) == 8 && len(high) == 8
	if c.isBounded {
		c.bounds = intervals.Span{From: int64(binary.LittleEndian.Uint64(low)), To: int64(binary.LittleEndian.Uint64(high))}
	}
	return c
}

// size is about the memory that it takes.
func (o *outline) size() int {
	const leafBytes = 96
	return len(o.leaves) * (leafBytes + len(o.groups)*int(unsafe.Sizeof(chunk{})))
}
