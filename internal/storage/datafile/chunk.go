package datafile

import (
	"hash/crc32"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnhq/tarn/internal/table/schema"
)

// Chunk is one column of one row group.
type Chunk struct {
	Metadata format.ColumnMetaData
	// Pages are its data pages.
	Pages []format.PageLocation
	// Checksums has one for its dictionary, if it has that, and for each data page. It is nil in a file that has none.
	Checksums []uint32
}

// chunkWriter compresses the pages of a chunk, writes them, and keeps account of them.
type chunkWriter struct {
	Chunk
	out        *output
	level      int
	compressor *compressor
	rows       int64
}

func (w *Writer) beginChunk(c *schema.Column, with *compressor) *chunkWriter {
	meta := format.ColumnMetaData{Type: *leafOf(c.Type).Type().PhysicalType(), PathInSchema: pathOf(c), Codec: format.Zstd}
	if c.Is(schema.Nullable) {
		meta.Encoding = append(meta.Encoding, format.RLE)
	}
	return &chunkWriter{Chunk: Chunk{Metadata: meta}, out: w.out, level: levelOf(w.table, c, w.smaller), compressor: with}
}

func (w *chunkWriter) writeDictionary(page []byte, values int) error {
	w.Metadata.DictionaryPageOffset = w.out.size
	return w.write(page, format.Plain, format.PageHeader{
		Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(format.DictionaryPageHeader{NumValues: int32(values), Encoding: format.Plain}),
	})
}

// writeData writes a page of the first version. The second leaves NULLs outside the checksummed frame.
func (w *chunkWriter) writeData(page []byte, encoding format.Encoding, rows, values int) error {
	start := w.out.size
	if w.rows == 0 {
		w.Metadata.DataPageOffset = start
	}
	err := w.write(page, encoding, format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(format.DataPageHeader{
		NumValues: int32(values), Encoding: encoding, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
	})})
	w.Pages = append(w.Pages, format.PageLocation{Offset: start, CompressedPageSize: int32(w.out.size - start), FirstRowIndex: w.rows})
	w.rows += int64(rows)
	w.Metadata.NumValues += int64(values)
	return err
}

func (w *chunkWriter) write(page []byte, encoding format.Encoding, header format.PageHeader) error {
	compressed, err := w.compressor.compress(page, w.level)
	if err != nil {
		return err
	}
	header.UncompressedPageSize = int32(len(page))
	header.CompressedPageSize = int32(len(compressed))
	header.CRC = int32(crc32.ChecksumIEEE(compressed))
	encoded, err := w.out.encodeThrift(&header)
	if err != nil {
		return err
	}
	w.Checksums = append(w.Checksums, Checksum(Checksum(0, encoded), compressed))
	headerSize, err := w.out.Write(encoded)
	if err != nil {
		return err
	}
	w.Metadata.TotalUncompressedSize += int64(headerSize + len(page))
	w.Metadata.TotalCompressedSize += int64(headerSize + len(compressed))
	if !slices.Contains(w.Metadata.Encoding, encoding) {
		w.Metadata.Encoding = append(w.Metadata.Encoding, encoding)
		w.Metadata.EncodingStats = append(w.Metadata.EncodingStats, format.PageEncodingStats{PageType: header.Type, Encoding: encoding})
	}
	w.Metadata.EncodingStats[len(w.Metadata.EncodingStats)-1].Count++
	_, err = w.out.Write(compressed)
	return err
}
