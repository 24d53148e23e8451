package replay

import (
	"encoding/binary"
	"iter"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// A field is a value inside a request that pdata has encoded, and which is therefore well formed.
type field struct {
	// at is its offset in the request.
	at    int
	bytes []byte
}

// all visits what lies at the end of a path of field numbers.
func (f field) all(path ...protowire.Number) iter.Seq[field] {
	return func(yield func(field) bool) { f.walk(path, yield) }
}

func (f field) walk(path []protowire.Number, yield func(field) bool) bool {
	if len(path) == 0 {
		return yield(f)
	}
	for start := 0; start < len(f.bytes); {
		number, wireType, length := protowire.ConsumeField(f.bytes[start:])
		end := start + length
		if number == path[0] {
			value := f.bytes[start+protowire.SizeTag(number) : end]
			if wireType == protowire.BytesType {
				value, _ = protowire.ConsumeBytes(value)
			}
			if !(field{f.at + end - len(value), value}).walk(path[1:], yield) {
				return false
			}
		}
		start = end
	}
	return true
}

// A path leads from a message to some of its fields.
type path = []protowire.Number

func (f field) collect(paths []path) (found []field) {
	for _, p := range paths {
		found = slices.AppendSeq(found, f.all(p...))
	}
	return found
}

// first has no bytes if the field is absent.
func (f field) first(p ...protowire.Number) field {
	for found := range f.all(p...) {
		return found
	}
	return field{}
}

func (f field) fixed64() int64 { return int64(binary.LittleEndian.Uint64(f.bytes)) }
