package rows

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// The binary form of a batch is part of the stored format; docs/format.md specifies it.

// MaxRows bounds a batch that is read back, and so a request.
const MaxRows = 1 << 24

var errMalformedBatch = errs.Damaged.Errorf("malformed batch of rows")

// AppendBinary appends the batch's binary form.
func (b *Batch) AppendBinary(out []byte) []byte {
	out = b.appendLen(slices.Grow(out, b.BinarySize()))
	for _, c := range b.Table.Columns {
		out = b.appendColumn(out, c)
	}
	return out
}

func (b *Batch) appendLen(out []byte) []byte { return binary.AppendUvarint(out, uint64(b.Len)) }

func (b *Batch) appendColumn(out []byte, c *schema.Column) []byte {
	v := b.Vector(c)
	if v.AllNull() {
		return out
	}
	out = binary.AppendUvarint(out, uint64(c.FieldID))
	if c.HoldsBytes() {
		out = v.appendByteValues(out)
	} else {
		out = v.appendWordValues(out)
	}
	return v.appendRuns(out)
}

// BinarySize estimates the size of the binary form, and is seldom too low.
func (b *Batch) BinarySize() int {
	size := 0
	for i := range b.vectors {
		v := &b.vectors[i]
		size += 16 + 3*len(v.texts) + (wordSize+1)*len(v.words)
		for _, text := range v.texts {
			size += len(text)
		}
	}
	return size
}

func (v *Vector) appendWordValues(out []byte) []byte {
	out = binary.AppendUvarint(out, uint64(len(v.words)))
	for _, word := range v.words {
		out = AppendElement(out, word)
	}
	return out
}

func (v *Vector) appendByteValues(out []byte) []byte {
	out = binary.AppendUvarint(out, uint64(len(v.texts)))
	for _, text := range v.texts {
		out = append(binary.AppendUvarint(out, uint64(len(text))), text...)
	}
	return out
}

// appendRuns writes the references as runs that stay level or rise by one a row.
func (v *Vector) appendRuns(out []byte) []byte {
	for rest := v.refs; len(rest) > 0; {
		step := int32(0)
		if len(rest) > 1 && rest[0] != Null && rest[1] == rest[0]+1 {
			step = 1
		}
		n := 1
		for n < len(rest) && rest[n] == rest[n-1]+step {
			n++
		}
		out = binary.AppendUvarint(out, uint64(n)<<1|uint64(step))
		out = binary.AppendUvarint(out, uint64(rest[0]+1))
		rest = rest[n:]
	}
	return append(out, 0)
}

// ReadBinary adds the rows of a binary form to the batch, which refers to data until it is reset.
// After an error it must be reset.
func (b *Batch) ReadBinary(data []byte) error {
	in := &binaryReader{rest: data}
	count := in.number(MaxRows)
	columns := b.Table.Columns
	for len(in.rest) > 0 {
		id := in.number(math.MaxInt32)
		at := slices.IndexFunc(columns, func(c *schema.Column) bool { return c.FieldID == id })
		if at < 0 {
			return fmt.Errorf("%w: unexpected column %d of %s", errMalformedBatch, id, b.Table.Name)
		}
		b.Vector(columns[at]).read(in, columns[at], b.Len, count)
		columns = columns[at+1:]
	}
	if in.failed {
		return errMalformedBatch
	}
	b.Len += count
	for _, c := range b.Table.Columns {
		if !c.Is(schema.Nullable) && c != schema.Logs.IngestID && len(b.Vector(c).refs) != b.Len {
			return fmt.Errorf("%w: column %s is incomplete", errMalformedBatch, c.Name)
		}
	}
	return nil
}

func (v *Vector) read(in *binaryReader, c *schema.Column, firstRow, count int) {
	firstValue := len(v.words) + len(v.texts)
	values := in.number(len(in.rest))
	if c.HoldsBytes() {
		v.texts = in.appendTexts(reserve(v.texts, values), values)
	} else {
		v.words = slices.AppendSeq(reserve(v.words, values), Elements(in.take(values*wordSize)))
	}
	v.refs = reserve(v.refs, firstRow+count-len(v.refs))
	v.fill(firstRow, Null)
	for {
		head := in.number(2*(firstRow+count-len(v.refs)) + 1)
		n := head >> 1
		rising := head&1 == 1
		if n == 0 {
			return
		}
		start := len(v.refs)
		ref := in.number(values) - 1
		switch {
		case ref < 0 && c.Is(schema.Nullable):
			v.fill(start+n, Null)
		case ref < 0 || rising && ref+n > values:
			in.fail()
		case rising:
			v.refs = v.refs[:start+n]
			for i := range v.refs[start:] {
				v.refs[start+i] = int32(firstValue + ref + i)
			}
		default:
			v.fill(start+n, int32(firstValue+ref))
		}
	}
}

// reserve makes room for n more. It doubles, where append would copy a large slice every quarter.
func reserve[T any](s []T, n int) []T {
	if n <= cap(s)-len(s) {
		return s
	}
	return slices.Grow(s, max(n, len(s)))
}

// binaryReader yields zeros once the input has proved malformed.
type binaryReader struct {
	rest   []byte
	failed bool
}

func (r *binaryReader) fail() {
	r.rest = nil
	r.failed = true
}

func (r *binaryReader) number(limit int) int {
	if len(r.rest) > 0 && int(r.rest[0]) <= min(limit, 0x7f) {
		n := r.rest[0]
		r.rest = r.rest[1:]
		return int(n)
	}
	n, size := binary.Uvarint(r.rest)
	if size <= 0 || n > uint64(limit) {
		r.fail()
		return 0
	}
	r.rest = r.rest[size:]
	return int(n)
}

// appendTexts takes a short text, as most are, in one step.
func (r *binaryReader) appendTexts(texts []string, count int) []string {
	rest := r.rest
	for range count {
		if len(rest) > 0 && rest[0] < 0x80 && int(rest[0]) < len(rest) {
			end := 1 + int(rest[0])
			texts, rest = append(texts, asString(rest[1:end])), rest[end:]
			continue
		}
		r.rest = rest
		texts = append(texts, asString(r.take(r.number(len(rest)))))
		rest = r.rest
	}
	r.rest = rest
	return texts
}

func (r *binaryReader) take(n int) []byte {
	if n > len(r.rest) {
		r.fail()
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}
