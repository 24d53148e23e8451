package rows

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// valueEncoder writes OTLP values as JSON, mending what cannot be stored and noting it.
type valueEncoder struct {
	notes notes
	at    place
	// members is a stack: each open map has its entries on top of its parent's.
	members []member
	order   []int32

	shapes [shapeSlots]*shape
	// keys and values are those of the map at the top. They keep that one alive in a pooled encoder, and no more.
	keys   []string
	values []pcommon.Value
}

type member struct {
	key   string
	value pcommon.Value
	plain bool // the key needs no escaping
}

// text returns s as it can be stored.
func (e *valueEncoder) text(s string) string {
	if len(s) > MaxTextBytes {
		e.notes.addInt(TooLong, e.at, int64(len(s)))
		s = cutText(s)
	}
	if utf8.ValidString(s) {
		return s
	}
	var original []byte
	if len(s) <= maxNotedBytes {
		original = appendJSONBytes(nil, []byte(s))
	}
	e.notes.add(InvalidUTF8, e.at, original)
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

func (e *valueEncoder) appendString(out []byte, s string) []byte {
	if len(s) <= MaxTextBytes && isPlain(s) {
		return appendPlainString(out, s)
	}
	return AppendJSONString(out, e.text(s))
}

func appendPlainString(out []byte, s string) []byte {
	return append(append(append(out, '"'), s...), '"')
}

// appendValue appends v, which lies inside depth maps and arrays.
func (e *valueEncoder) appendValue(out []byte, v pcommon.Value, depth int) []byte {
	switch kind := v.Type(); kind {
	case pcommon.ValueTypeStr:
		return e.appendString(out, v.Str())
	case pcommon.ValueTypeInt:
		return strconv.AppendInt(out, v.Int(), 10)
	case pcommon.ValueTypeDouble:
		return appendJSONDouble(out, v.Double())
	case pcommon.ValueTypeBool:
		return strconv.AppendBool(out, v.Bool())
	case pcommon.ValueTypeBytes:
		raw := v.Bytes().AsRaw()
		if len(raw) > MaxTextBytes {
			e.notes.addInt(TooLong, e.at, int64(len(raw)))
			raw = raw[:MaxTextBytes]
		}
		return appendJSONBytes(out, raw)
	case pcommon.ValueTypeMap, pcommon.ValueTypeSlice:
		if depth >= MaxDepth {
			e.notes.add(TooDeep, e.at, nil)
			break
		}
		if kind == pcommon.ValueTypeMap {
			return e.appendMap(out, v.Map(), depth)
		}
		out = append(out, '[')
		for i, element := range v.Slice().All() {
			out = e.appendValue(appendComma(out, i), element, depth+1)
		}
		return append(out, ']')
	}
	return append(out, "null"...)
}

// appendMap writes keys in byte order, so that equal maps are equal text.
func (e *valueEncoder) appendMap(out []byte, m pcommon.Map, depth int) []byte {
	if m.Len() == 0 {
		return append(out, "{}"...)
	}
	if depth == 0 {
		if out, done := e.appendKnownShape(out, m); done {
			return out
		}
	}
	base, outerKey := len(e.members), e.at.key
	for key, value := range m.All() {
		plain := len(key) <= MaxTextBytes && isPlain(key)
		if !plain {
			key = e.text(key)
		}
		e.order = append(e.order, int32(len(e.members)))
		e.members = append(e.members, member{key, value, plain})
	}
	end := len(e.members)
	slices.SortStableFunc(e.order[base:], func(a, b int32) int { return strings.Compare(e.members[a].key, e.members[b].key) })

	out = append(out, '{')
	written := 0
	for i := base; i < end; i++ {
		entry := e.members[e.order[i]]
		if written == MaxKeys {
			e.notes.addInt(TooManyKeys, place{e.at.field, outerKey}, int64(m.Len()))
			break
		}
		if depth == 0 {
			e.at.key = entry.key
		}
		if i+1 < end && e.members[e.order[i+1]].key == entry.key {
			e.noteOverwritten(entry.value, depth+1)
			continue
		}
		out = appendComma(out, written)
		if entry.plain {
			out = appendPlainString(out, entry.key)
		} else {
			out = AppendJSONString(out, entry.key)
		}
		out = e.appendValue(append(out, ':'), entry.value, depth+1)
		written++
	}
	clear(e.members[base:]) // a pooled encoder must not keep the request alive
	e.members, e.order, e.at.key = e.members[:base], e.order[:base], outerKey
	return append(out, '}')
}

func (e *valueEncoder) noteOverwritten(v pcommon.Value, depth int) {
	before := e.notes.mark()
	original := e.appendValue(nil, v, depth)
	e.notes.rewind(before) // what was wrong with a value that is not stored is no repair
	e.notes.add(RepeatedKey, e.at, original)
}
