package datafile

import (
	"encoding/binary"
	"hash/crc32"
)

// Parquet has checksums only for the bodies of pages. So a file holds more, between its last offset index and
// its footer, where other readers never look. Some of those require that the indexes have no gaps.
//
//   - For each chunk, in the footer's order: one for each page with its header, in the order of the file, then one
//     for the chunk's offset index and those checksums. The footer's encoding statistics count the pages.
//   - One for the footer, and ChecksumsMagic.
//
// A reader can thus check all that it reads, and need read no more. Files of format 1 have none of these.
const (
	// ChecksumSize is the size of each: a little-endian CRC-32C.
	ChecksumSize = 4
	// ChecksumsMagic cannot be what precedes the footer of an older file, since an offset index ends in a zero.
	ChecksumsMagic = "TRNC"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum extends the checksum of some bytes with those that follow them. That of no bytes is 0.
func Checksum(before uint32, content []byte) uint32 { return crc32.Update(before, castagnoli, content) }

// appendChecksums appends the chunk's, given its encoded offset index.
func (c *Chunk) appendChecksums(out, index []byte) []byte {
	start := len(out)
	for _, checksum := range c.Checksums {
		out = binary.LittleEndian.AppendUint32(out, checksum)
	}
	return binary.LittleEndian.AppendUint32(out, Checksum(Checksum(0, index), out[start:]))
}
