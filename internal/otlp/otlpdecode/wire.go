package otlpdecode

import (
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"
)

// The wire types, to add to a field's number shifted by three bits.
const (
	varint  = uint64(protowire.VarintType)
	fixed64 = uint64(protowire.Fixed64Type)
	sized   = uint64(protowire.BytesType)
	fixed32 = uint64(protowire.Fixed32Type)
)

// fields steps through a protobuf message. It works on a string, so that the text of a field needs no conversion.
type fields struct {
	rest string
	// tag is the number and wire type of the present field. Its value is text if it is sized, and otherwise word.
	tag  uint64
	word uint64
	text string
	// broken is set if the message ended inside a field.
	broken bool
}

// next takes the common fields, with a tag of one byte, without a loop.
func (f *fields) next() bool {
	rest := f.rest
	if len(rest) < 2 || rest[0] >= 0x80 {
		return len(rest) > 0 && f.nextOfAnyKind()
	}
	f.tag = uint64(rest[0])
	switch f.tag & 7 {
	case sized:
		if start, end := sizedAt(rest, 0); end > 0 {
			f.text, f.rest = rest[start:end], rest[end:]
			return true
		}
	case varint:
		if rest[1] < 0x80 {
			f.word, f.rest = uint64(rest[1]), rest[2:]
			return true
		}
	case fixed64:
		if len(rest) > 8 {
			f.word, f.rest = readFixed64(rest[1:]), rest[1+8:]
			return true
		}
	}
	return f.nextOfAnyKind()
}

// sizedAt bounds the content of the sized field at a position, whose tag is one byte. It gives zeros if that is cut short, or 16 KiB or more.
func sizedAt(wire string, at int) (start, end int) {
	start = at + 2
	if start > len(wire) {
		return 0, 0
	}
	end = int(wire[start-1])
	if end >= 0x80 && start < len(wire) {
		end += int(wire[start])<<7 - 0x80
		start++
	}
	if end += start; end > len(wire) || wire[start-1] >= 0x80 {
		return 0, 0
	}
	return start, end
}

func (f *fields) nextOfAnyKind() bool {
	tag, size := readVarint(f.rest)
	if size == 0 || tag>>3 > uint64(protowire.MaxValidNumber) {
		return f.fail()
	}
	f.tag = tag
	rest := f.rest[size:]
	switch tag & 7 {
	case sized:
		length, prefix := readVarint(rest)
		if prefix == 0 || length > uint64(len(rest)-prefix) {
			return f.fail()
		}
		size = prefix + int(length)
		f.text = rest[prefix:size]
	case varint:
		f.word, size = readVarint(rest)
	case fixed64:
		if len(rest) < 8 {
			return f.fail()
		}
		f.word, size = readFixed64(rest), 8
	case fixed32:
		if len(rest) < 4 {
			return f.fail()
		}
		f.word, size = uint64(rest[0])|uint64(rest[1])<<8|uint64(rest[2])<<16|uint64(rest[3])<<24, 4
	default:
		size = protowire.ConsumeFieldValue(f.number(), protowire.Type(tag&7), asBytes(rest))
	}
	if size <= 0 {
		return f.fail()
	}
	f.rest = rest[size:]
	return true
}

func (f *fields) number() protowire.Number { return protowire.Number(f.tag >> 3) }

func (f *fields) fail() bool {
	f.rest = ""
	f.broken = true
	return false
}

// readVarint gives a size of zero for one that is cut short or too long.
func readVarint(from string) (value uint64, size int) {
	const longest = 10
	for i := range min(len(from), longest) {
		value |= uint64(from[i]&0x7f) << (7 * i)
		if from[i] < 0x80 {
			return value, i + 1
		}
	}
	return 0, 0
}

func readFixed64(from string) uint64 {
	_ = from[7]
	return uint64(from[0]) | uint64(from[1])<<8 | uint64(from[2])<<16 | uint64(from[3])<<24 |
		uint64(from[4])<<32 | uint64(from[5])<<40 | uint64(from[6])<<48 | uint64(from[7])<<56
}

func zigzag32(word uint64) int32 { return int32(uint32(word)>>1) ^ -int32(word&1) }

func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func asBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
