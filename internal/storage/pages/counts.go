package pages

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/format"
)

// The library's decoders allocate for the counts that they find inside a page, up to two billion values.
// So where no checksum vouches for a page, its counts are first compared with the one in its header.

// maxPadding is how many numbers a writer may add to fill its last bit-packed run.
const maxPadding = 1024

// runsFit reports that run-length encoded numbers of a width in bits are about count, or fewer.
func runsFit(encoded []byte, width, count int) bool {
	room := uint64(max(count, 0) + maxPadding)
	for len(encoded) > 0 {
		header, size := binary.Uvarint(encoded)
		if size <= 0 || header>>1 > room {
			return false
		}
		numbers := header >> 1
		payload := (width + 7) / 8
		if isPacked := header&1 == 1; isPacked { // in groups of eight
			payload = int(numbers) * width
			numbers *= 8
		}
		if numbers > room {
			return false
		}
		if numbers == 0 { // the library takes the next byte as a header
			payload = 0
		}
		room -= numbers
		encoded = encoded[min(size+payload, len(encoded)):]
	}
	return true
}

// valuesFit reports that the page's values do not announce more than count.
func (p *encodedPage) valuesFit(count int) bool {
	switch p.encoding {
	case format.DeltaBinaryPacked, format.DeltaLengthByteArray, format.DeltaByteArray:
		// The total comes third, after the sizes of blocks.
		rest := p.values
		var total uint64
		for range 3 {
			var size int
			total, size = binary.Uvarint(rest)
			if size <= 0 {
				return false
			}
			rest = rest[size:]
		}
		return total == uint64(count)
	case format.RLE:
		booleans, _, err := cutLevels(p.values)
		return err == nil && runsFit(booleans, 1, count)
	default:
		return true // each value takes room in the page
	}
}
