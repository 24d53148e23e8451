package datafile

import (
	"encoding/binary"
	"sync"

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

// compressors are the C library's, which is faster than the Go one.
var compressors = sync.Pool{New: func() any { return zstd.NewCtx() }}

// compress makes one zstd frame with a checksum, over out. DuckDB ignores Parquet's own page
// checksums but not these, so a damaged page fails a query and cannot change its answer.
func compress(out, page []byte, level int) ([]byte, error) {
	compressor := compressors.Get().(zstd.Ctx)
	defer compressors.Put(compressor)
	out, err := compressor.CompressLevel(out[:0], page, level)
	if err != nil {
		return nil, err
	}
	// The binding has no switch for the checksum. RFC 8878 makes it a flag and four more bytes.
	const descriptorAt, checksumFlag = 4, 1 << 2
	out[descriptorAt] |= checksumFlag
	return binary.LittleEndian.AppendUint32(out, uint32(xxhash.Sum64(page))), nil
}
