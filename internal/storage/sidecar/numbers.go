package sidecar

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// numbers reads 32-bit varints, and zeros once the input has proved malformed.
type numbers struct {
	rest   []byte
	failed bool
}

func (in *numbers) next() int64 {
	n, size := binary.Uvarint(in.rest)
	if size <= 0 || n > math.MaxUint32 {
		in.rest = nil
		in.failed = true
		return 0
	}
	in.rest = in.rest[size:]
	return int64(n)
}

// pair is next twice. A look-up passes hundreds, whose lengths the processor cannot guess, so it takes short ones without a branch.
func (in *numbers) pair() (first, second int64) {
	const continues = 0x8080808080808080
	if len(in.rest) >= 8 {
		word := binary.LittleEndian.Uint64(in.rest)
		ends := ^word & continues
		firstBits, bothBits := bits.TrailingZeros64(ends)+1, bits.TrailingZeros64(ends&(ends-1))+1
		if firstBits <= 32 && bothBits-firstBits <= 32 {
			in.rest = in.rest[bothBits/8:]
			return varintValue(word & (1<<firstBits - 1)), varintValue(word & (1<<bothBits - 1) >> firstBits)
		}
	}
	return in.next(), in.next()
}

// varintValue is the value of a varint of up to four bytes.
func varintValue(word uint64) int64 {
	return int64(word&0x7f | word>>1&(0x7f<<7) | word>>2&(0x7f<<14) | word>>3&(0x7f<<21))
}
