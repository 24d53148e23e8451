package rows

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tarnhq/tarn/internal/otlp/record"
)

// valueEncoder writes Values as JSON. It makes and notes every repair of text, keys and nesting.
type valueEncoder struct {
	notes notes
	// at is the column and the attribute that a repair would now be noted for.
	at place
	// members is a stack: each open map has its entries on top of its parent's.
	members []member
	shapes  shapeTable
	account account
}

// member is an entry of a map that is being sorted.
type member struct {
	key      string // as it is stored
	position int32  // of its value
	plain    bool   // the key needs no escaping
}

// text returns s as it can be stored.
func (e *valueEncoder) text(s string) string {
	if len(s) > MaxTextBytes {
		e.notes.addInt(TooLong, e.at, int64(len(s)))
		e.notes.originals.addText(s)
		s = cutText(s)
	}
	if utf8.ValidString(s) {
		return s
	}
	var original []byte
	if len(s) <= maxNotedBytes {
		original = appendJSONBytes(nil, asBytes(s))
	}
	e.notes.add(InvalidUTF8, e.at, original)
	e.notes.originals.addText(s)
	return strings.ToValidUTF8(s, string(utf8.RuneError))
}

// cutText cuts s to the limit, between characters.
func cutText(s string) string {
	end := MaxTextBytes
	for end > MaxTextBytes-utf8.UTFMax && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end]
}

// needsNoCare reports that s needs neither a repair nor escaping.
func needsNoCare(s string) bool { return len(s) <= MaxTextBytes && isPlain(s) }

func (e *valueEncoder) appendString(out []byte, s string) []byte {
	if needsNoCare(s) {
		return appendPlainString(out, s)
	}
	return e.appendEscaped(out, e.text(s))
}

func appendPlainString(out []byte, s string) []byte {
	out = append(out, '"')
	out = append(out, s...)
	return append(out, '"')
}

// appendValue appends the value at a position, which lies inside depth maps and arrays.
func (e *valueEncoder) appendValue(out []byte, list []record.Value, at, depth int) []byte {
	v := &list[at]
	switch v.Kind {
	case record.StringValue:
		return e.appendString(out, v.Text)
	case record.IntValue:
		return strconv.AppendInt(out, v.Word, 10)
	case record.DoubleValue:
		return appendJSONDouble(out, WordFloat(v.Word))
	case record.BoolValue:
		return strconv.AppendBool(out, v.Word != 0)
	case record.BytesValue:
		raw := asBytes(v.Text)
		if len(raw) > MaxTextBytes {
			e.notes.addInt(TooLong, e.at, int64(len(raw)))
			e.notes.originals.addText(v.Text)
			raw = raw[:MaxTextBytes]
		}
		return appendJSONBytes(out, raw)
	case record.MapValue, record.ArrayValue:
		if depth >= record.MaxDepth {
			e.notes.add(TooDeep, e.at, nil)
			e.notes.originals.addTree(list, at)
			break
		}
		contents := list[at+1 : record.Next(list, at)]
		if v.Kind == record.MapValue {
			return e.appendMap(out, contents, depth)
		}
		return e.appendArray(out, contents, depth)
	}
	return append(out, "null"...)
}

func (e *valueEncoder) appendArray(out []byte, elements []record.Value, depth int) []byte {
	out = append(out, '[')
	for at := 0; at < len(elements); at = record.Next(elements, at) {
		out = appendComma(out, at)
		out = e.appendValue(out, elements, at, depth+1)
	}
	return append(out, ']')
}

// appendMap writes keys in byte order, so that equal maps are equal text.
func (e *valueEncoder) appendMap(out []byte, entries []record.Value, depth int) []byte {
	if len(entries) == 0 {
		return append(out, "{}"...)
	}
	if depth == 0 {
		if known := e.shapes.find(entries); known != nil {
			return e.appendByShape(out, entries, known)
		}
	}
	return e.appendBySorting(out, entries, depth)
}

// appendByShape writes a map at the top whose keys need no repair.
func (e *valueEncoder) appendByShape(out []byte, entries []record.Value, known *shape) []byte {
	for i := range known.members {
		m := &known.members[i]
		at := int(e.shapes.positions[m.sent])
		v := &entries[at]
		out = append(out, m.prefix...)
		if v.Kind == record.StringValue && needsNoCare(v.Text) {
			out = appendPlainString(out, v.Text)
			continue
		}
		e.at.key = v.Key
		out = e.appendValue(out, entries, at, 1)
		e.at.key = ""
	}
	return append(out, '}')
}

func (e *valueEncoder) appendBySorting(out []byte, entries []record.Value, depth int) []byte {
	base := len(e.members)
	for at := 0; at < len(entries); at = record.Next(entries, at) {
		key := entries[at].Key
		plain := needsNoCare(key)
		if !plain {
			key = e.text(key)
		}
		e.members = append(e.members, member{key, int32(at), plain})
	}
	end := len(e.members)
	slices.SortStableFunc(e.members[base:], func(a, b member) int { return strings.Compare(a.key, b.key) })

	outerKey := e.at.key
	written := 0
	out = append(out, '{')
	for i := base; i < end; i++ {
		entry := e.members[i]
		if written == MaxKeys {
			e.notes.addInt(TooManyKeys, place{e.at.field, outerKey}, int64(end-base))
			for _, lost := range e.members[i:end] {
				e.notes.originals.addTree(entries, int(lost.position))
			}
			break
		}
		if depth == 0 {
			e.at.key = entry.key
		}
		if i+1 < end && e.members[i+1].key == entry.key {
			e.noteOverwritten(entries, int(entry.position), depth+1)
			continue
		}
		out = appendComma(out, written)
		if entry.plain {
			out = appendPlainString(out, entry.key)
		} else {
			out = e.appendEscaped(out, entry.key)
		}
		out = append(out, ':')
		out = e.appendValue(out, entries, int(entry.position), depth+1)
		written++
	}
	clear(e.members[base:]) // a pooled encoder must not keep the request alive
	e.members = e.members[:base]
	e.at.key = outerKey
	return append(out, '}')
}

func (e *valueEncoder) noteOverwritten(list []record.Value, at, depth int) {
	before := e.notes.mark()
	original := e.appendValue(nil, list, at, depth)
	e.notes.rewind(before) // what was wrong with a value that is not stored is no repair
	e.notes.add(RepeatedKey, e.at, original)
}
