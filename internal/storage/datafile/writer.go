package datafile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// Magic begins and ends a Parquet file.
const Magic = "PAR1"

// Options say how to write a file.
type Options struct {
	// Smaller trades time for size, in a file whose row groups are likely to be kept.
	Smaller bool
	// Extra are columns after the table's own.
	Extra []*schema.Column
}

// Summary describes a finished file.
type Summary struct {
	Rows       int64
	Size       int64
	FooterSize int64
	// Checksum is the XXH64 of the whole file.
	Checksum uint64
	Stats    []ColumnStats
}

// Writer writes one file, from start to end, for one goroutine. It holds one page at a time, and the
// places of those before. The same calls give the same bytes. After an error the file must be thrown away.
type Writer struct {
	table   *schema.Table
	columns []*schema.Column
	smaller bool
	out     *output
	groups  []rowGroup
	// checksums are those of the chunks whose offset indexes have been written.
	checksums []byte
}

type rowGroup struct {
	rows, offset int64
	chunks       []Chunk
}

// NewWriter begins a file.
func NewWriter(to io.Writer, table *schema.Table, with Options) *Writer {
	out := &output{digest: xxhash.New()}
	out.buffer = bufio.NewWriterSize(io.MultiWriter(to, out.digest), 128<<10)
	out.thrift = thrift.NewEncoder(new(thrift.CompactProtocol).NewWriter(&out.encoded))
	_, _ = out.Write([]byte(Magic)) // it only reaches the buffer
	return &Writer{table: table, columns: slices.Concat(table.Columns, with.Extra), smaller: with.Smaller, out: out}
}

// WriteRowGroup adds rows, and may intern their vectors. The extra columns' vectors have the same row numbers as the batch.
func (w *Writer) WriteRowGroup(selection rows.Selection, extra ...*rows.Vector) error {
	e := encoders.Get()
	defer func() {
		e.vector, e.to = nil, nil
		encoders.Put(e)
	}()
	group := rowGroup{rows: int64(len(selection.Rows)), offset: w.out.size}
	for i, c := range w.columns {
		e.column = c
		e.limits = limitsOf(w.table, c)
		e.to = w.beginChunk(c, &e.compressor)
		if own := len(w.table.Columns); i < own {
			e.vector = selection.Vector(c)
		} else {
			e.vector = extra[i-own]
		}
		if err := e.encode(selection); err != nil {
			return fmt.Errorf("encoding column %s: %w", c.Name, err)
		}
		group.chunks = append(group.chunks, e.to.Chunk)
	}
	w.groups = append(w.groups, group)
	return nil
}

// Finish writes the offset indexes, which let a reader fetch a few rows alone, and the footer.
func (w *Writer) Finish(described Description) (Summary, error) {
	described.Version = descriptionVersion
	description, err := json.Marshal(described)
	if err != nil {
		return Summary{}, err
	}
	footer, err := emptyFooter(w.columns)
	if err != nil {
		return Summary{}, err
	}
	footer.KeyValueMetadata = []format.KeyValue{{Key: descriptionKey, Value: string(description)}}
	for i, group := range w.groups {
		entry, err := w.finishGroup(group)
		if err != nil {
			return Summary{}, err
		}
		entry.Ordinal = int16(i)
		footer.RowGroups = append(footer.RowGroups, entry)
		footer.NumRows += group.rows
	}
	footerSize, err := w.writeFooter(&footer)
	if err != nil {
		return Summary{}, err
	}
	if err := w.out.buffer.Flush(); err != nil {
		return Summary{}, err
	}
	return Summary{
		Rows: footer.NumRows, Size: w.out.size, FooterSize: int64(footerSize),
		Checksum: w.out.digest.Sum64(), Stats: columnStats(w.table, &footer),
	}, nil
}

// writeFooter also writes the checksums before it and the trailer after it, which its size leaves out.
func (w *Writer) writeFooter(footer *format.FileMetaData) (size int, err error) {
	encoded, err := w.out.encodeThrift(footer)
	if err != nil {
		return 0, err
	}
	checksum := binary.LittleEndian.AppendUint32(nil, Checksum(0, encoded))
	length := binary.LittleEndian.AppendUint32(nil, uint32(len(encoded)))
	_, err = w.out.Write(slices.Concat(w.checksums, checksum, []byte(ChecksumsMagic), encoded, length, []byte(Magic)))
	return len(encoded), err
}

func (w *Writer) finishGroup(group rowGroup) (format.RowGroup, error) {
	entry := format.RowGroup{NumRows: group.rows, FileOffset: group.offset}
	for i := range group.chunks {
		c := &group.chunks[i]
		at := w.out.size
		index, err := w.out.encodeThrift(&format.OffsetIndex{PageLocations: c.Pages})
		if err != nil {
			return entry, err
		}
		if _, err := w.out.Write(index); err != nil {
			return entry, err
		}
		w.checksums = c.appendChecksums(w.checksums, index)
		entry.Columns = append(entry.Columns, format.ColumnChunk{MetaData: c.Metadata, OffsetIndexOffset: at, OffsetIndexLength: int32(len(index))})
		entry.TotalByteSize += c.Metadata.TotalUncompressedSize
		entry.TotalCompressedSize += c.Metadata.TotalCompressedSize
	}
	return entry, nil
}

// output counts and hashes what is written.
type output struct {
	buffer *bufio.Writer
	digest *xxhash.Digest
	size   int64

	thrift  *thrift.Encoder
	encoded bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.size += int64(len(p))
	return o.buffer.Write(p)
}

// encodeThrift takes a pointer to one of the format's structures. The result is valid until its next call.
func (o *output) encodeThrift(structure any) ([]byte, error) {
	o.encoded.Reset()
	err := o.thrift.Encode(structure)
	return o.encoded.Bytes(), err
}
