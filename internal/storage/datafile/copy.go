package datafile

import (
	"cmp"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// CopyRowGroup adds another file's row group as it is, without decoding it. extra names that file's column
// for each of this one's extra columns. It reports false, and writes nothing, if that file lacks a column.
//
// The caller must have checked that file against its checksum.
func (w *Writer) CopyRowGroup(from *Reader, index int, extra []string) (copied bool, err error) {
	fields, sources := from.file.Root().Columns(), make([]int, len(w.columns))
	for i, c := range w.columns {
		name := c.Name
		if own := len(w.table.Columns); i >= own {
			name = extra[i-own]
		}
		sources[i] = slices.IndexFunc(fields, func(f *parquet.Column) bool { return f.Name() == name })
		if sources[i] < 0 {
			return false, nil
		}
	}
	source := &from.file.Metadata().RowGroups[index]
	group := rowGroup{rows: source.NumRows, offset: w.out.size}
	buffer := make([]byte, w.out.buffer.Size())
	for i, c := range w.columns {
		moved, err := w.copyChunk(from.from, &source.Columns[sources[i]], buffer)
		if err != nil {
			return false, err
		}
		moved.meta.PathInSchema = pathOf(c)
		group.chunks = append(group.chunks, moved)
	}
	w.groups = append(w.groups, group)
	return true, nil
}

func (w *Writer) copyChunk(from io.ReaderAt, source *format.ColumnChunk, buffer []byte) (chunk, error) {
	moved, offsets := chunk{meta: source.MetaData}, make([]byte, source.OffsetIndexLength)
	if _, err := from.ReadAt(offsets, source.OffsetIndexOffset); err != nil {
		return moved, err
	}
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), offsets, &moved.pages); err != nil {
		return moved, err
	}
	start := cmp.Or(moved.meta.DictionaryPageOffset, moved.meta.DataPageOffset)
	shift := w.out.size - start
	moved.meta.DataPageOffset += shift
	if moved.meta.DictionaryPageOffset != 0 {
		moved.meta.DictionaryPageOffset += shift
	}
	for i := range moved.pages.PageLocations {
		moved.pages.PageLocations[i].Offset += shift
	}
	size, err := io.CopyBuffer(w.out, io.NewSectionReader(from, start, moved.meta.TotalCompressedSize), buffer)
	if err == nil && size != moved.meta.TotalCompressedSize {
		err = io.ErrUnexpectedEOF
	}
	return moved, err
}

// GroupSize gives a row group's rows, and its bytes before compression.
func (r *Reader) GroupSize(index int) (rows, bytes int64) {
	group := &r.file.Metadata().RowGroups[index]
	return group.NumRows, group.TotalByteSize
}
