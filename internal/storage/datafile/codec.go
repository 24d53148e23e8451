package datafile

import (
	"encoding/binary"

	"github.com/DataDog/zstd"
	"github.com/cespare/xxhash/v2"

	"github.com/tarnhq/tarn/internal/table/schema"
)

// levelOf is zstd's level for a column. Ids, in their own columns or in attributes, are smallest at the
// fastest level: the others find matches in them that cost more than they save.
func levelOf(table *schema.Table, c *schema.Column, smaller bool) int {
	switch {
	case smaller && c == schema.Logs.Body:
		return 7
	case smaller && table == schema.Metrics.Table:
		return 3
	default:
		return 1
	}
}

// compressor uses the C library, which is faster than the Go one. The zero value is ready.
type compressor struct {
	context zstd.Ctx
	frame   []byte
}

// compress makes one zstd frame with a checksum, which is valid until its next call. DuckDB ignores Parquet's
// own page checksums but not these, so a damaged page fails a query and cannot change its answer.
func (c *compressor) compress(page []byte, level int) ([]byte, error) {
	if c.context == nil {
		c.context = zstd.NewCtx()
	}
	out, err := c.context.CompressLevel(c.frame[:0], page, level)
	if err != nil {
		return nil, err
	}
	// The binding has no switch for the checksum. RFC 8878 makes it a flag and four more bytes.
	const descriptorAt, checksumFlag = 4, 1 << 2
	out[descriptorAt] |= checksumFlag
	c.frame = binary.LittleEndian.AppendUint32(out, uint32(xxhash.Sum64(page)))
	return c.frame, nil
}
