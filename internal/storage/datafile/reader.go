package datafile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/base/panics"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// Reader reads a file that Tarn wrote. After an error, the batch that it was filling must be reset.
type Reader struct {
	Description Description
	Table       *schema.Table
	FooterSize  int64
	file        *parquet.File
	from        io.ReaderAt
}

var errMalformed = errors.New("it is malformed")

// Open reads the footer.
func Open(from io.ReaderAt, size int64) (_ *Reader, err error) {
	defer panics.Contain(&err, errMalformed)
	file, err := parquet.OpenFile(from, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, err
	}
	if err := CheckCodecs(file.Metadata()); err != nil {
		return nil, err
	}
	description, err := readDescription(file)
	if err != nil {
		return nil, err
	}
	table := schema.TableNamed(description.Table)
	if table == nil {
		return nil, fmt.Errorf("it belongs to the unknown table %q", description.Table)
	}
	var trailer [4]byte
	if _, err := from.ReadAt(trailer[:], size-8); err != nil {
		return nil, err
	}
	return &Reader{description, table, int64(binary.LittleEndian.Uint32(trailer[:])), file, from}, nil
}

// CheckCodecs refuses a footer that damage has made name LZ4, whose decoder answers other bytes by allocating without end.
func CheckCodecs(footer *format.FileMetaData) error {
	for _, group := range footer.RowGroups {
		for i := range group.Columns {
			if codec := group.Columns[i].MetaData.Codec; codec != format.Zstd && codec != format.Uncompressed {
				return fmt.Errorf("its footer names the compression %s, which Tarn does not write", codec)
			}
		}
	}
	return nil
}

// Rows is the number of rows.
func (r *Reader) Rows() int64 { return r.file.NumRows() }

// Stats is what the footer says of the columns.
func (r *Reader) Stats() []ColumnStats { return columnStats(r.Table, r.file.Metadata()) }

// RowGroups is the number of row groups.
func (r *Reader) RowGroups() int { return len(r.file.RowGroups()) }

// ReadRowGroup adds a row group to the batch.
func (r *Reader) ReadRowGroup(index int, batch *rows.Batch) error {
	group := r.file.RowGroups()[index]
	return r.read(group, intervals.Set{{To: group.NumRows() - 1}}, r.Table.Columns, batch)
}

// ReadRows adds some rows to the batch, and fetches only their pages. The other columns stay NULL.
func (r *Reader) ReadRows(wanted intervals.Set, columns []*schema.Column, batch *rows.Batch) error {
	var first int64
	for _, group := range r.file.RowGroups() {
		part := wanted.Within(intervals.Span{From: first, To: first + group.NumRows() - 1})
		for i := range part {
			part[i].From, part[i].To = part[i].From-first, part[i].To-first
		}
		if len(part) > 0 {
			if err := r.read(group, part, columns, batch); err != nil {
				return err
			}
		}
		first += group.NumRows()
	}
	return nil
}

func (r *Reader) read(group parquet.RowGroup, wanted intervals.Set, columns []*schema.Column, batch *rows.Batch) (err error) {
	defer panics.Contain(&err, errMalformed)
	// Columns are only ever added at the end, and are nullable, so an older file has a prefix of them.
	fields := r.file.Root().Columns()
	for _, c := range columns {
		if c.Index >= len(fields) || fields[c.Index].ID() != c.FieldID {
			if c.Is(schema.Nullable) {
				continue
			}
			return fmt.Errorf("it lacks the column %s", c.Name)
		}
		sink := columnSink{column: c, vector: batch.Vector(c), row: batch.Len}
		if err := sink.read(group.ColumnChunks()[c.Index], wanted); err != nil {
			return fmt.Errorf("column %s: %w", c.Name, err)
		}
	}
	batch.Len += int(wanted.Len())
	return nil
}

// GroupSpans lists the rows of each row group. Reading by these decodes no page twice.
func (r *Reader) GroupSpans() (spans []intervals.Span) {
	var first int64
	for _, group := range r.file.RowGroups() {
		spans = append(spans, intervals.Span{From: first, To: first + group.NumRows() - 1})
		first += group.NumRows()
	}
	return spans
}
