package datafile

import (
	"hash/crc32"
	"io"
	"slices"

	"github.com/tarnhq/tarn/internal/base/errs"
)

// StoredGroup is a row group as it lies in another file.
type StoredGroup struct {
	From io.ReaderAt
	Rows int64
	// Chunks go by the names of their columns.
	Chunks map[string]Chunk
}

// CopyRowGroup adds another file's row group as it is, without decoding it. extra names that file's column
// for each of this one's extra columns. It reports false, and writes nothing, if that file lacks a column.
//
// The caller must have checked that file against its checksum.
func (w *Writer) CopyRowGroup(source StoredGroup, extra []string) (copied bool, err error) {
	chunks := make([]Chunk, len(w.columns))
	for i, c := range w.columns {
		name := c.Name
		if own := len(w.table.Columns); i >= own {
			name = extra[i-own]
		}
		chunk, exists := source.Chunks[name]
		if !exists {
			return false, nil
		}
		chunk.Metadata.PathInSchema = pathOf(c)
		chunks[i] = chunk
	}
	group := rowGroup{rows: source.Rows, offset: w.out.size, chunks: chunks}
	buffer := make([]byte, w.out.buffer.Size())
	for i := range chunks {
		if err := w.copyChunk(source.From, &chunks[i], buffer); err != nil {
			return false, err
		}
	}
	w.groups = append(w.groups, group)
	return true, nil
}

// copyChunk copies a chunk's pages, and changes its offsets to those in this file.
func (w *Writer) copyChunk(from io.ReaderAt, chunk *Chunk, buffer []byte) error {
	metadata := &chunk.Metadata
	var checksums []uint32
	copyPage := func(offset, size int64) error {
		digest := crc32.New(castagnoli)
		copied, err := io.CopyBuffer(io.MultiWriter(w.out, digest), io.NewSectionReader(from, offset, size), buffer)
		checksums = append(checksums, digest.Sum32())
		if err == nil && copied != size {
			return io.ErrUnexpectedEOF
		}
		return err
	}
	if start := metadata.DictionaryPageOffset; start != 0 {
		metadata.DictionaryPageOffset = w.out.size
		if err := copyPage(start, metadata.DataPageOffset-start); err != nil {
			return err
		}
	}
	metadata.DataPageOffset = w.out.size
	chunk.Pages = slices.Clone(chunk.Pages)
	for i, page := range chunk.Pages {
		chunk.Pages[i].Offset = w.out.size
		if err := copyPage(page.Offset, int64(page.CompressedPageSize)); err != nil {
			return err
		}
	}
	if chunk.Checksums != nil && !slices.Equal(chunk.Checksums, checksums) {
		return errs.Damaged.Errorf("a page does not match its checksum")
	}
	chunk.Checksums = checksums
	return nil
}
