package record

import (
	"math"
	"unsafe"
)

// MaxDepth is how many maps and arrays are stored inside each other. A decoder leaves those past it empty.
const MaxDepth = 64

// ValueKind is the type of an attribute's value or of a log's body.
type ValueKind uint8

// The kinds of value that OTLP has.
const (
	EmptyValue ValueKind = iota
	StringValue
	IntValue
	DoubleValue
	BoolValue
	MapValue
	ArrayValue
	BytesValue
)

// Values collects a map of attributes, or a log's body, in the order in which a decoder meets it.
//
// It takes anything: keys in any order or twice, text that is not UTF-8, any depth. It only refers to its strings
// and bytes, so they may be views of a request's buffer. Inside an array, and for a body itself, the key is ignored.
type Values struct {
	// List is the tree in pre-order: a map or an array is followed by all that it holds.
	List []Value
	// noted is set if some key is NotesKey.
	noted bool
}

// Value is one node of Values.
type Value struct {
	Key  string
	Text string // of a string, or of bytes
	Word int64  // of an integer, a boolean, or the bits of a double
	// Nested is how many of the following values lie inside this one, at any depth.
	Nested int32
	Kind   ValueKind
}

// AddEmpty adds a key that has no value.
func (v *Values) AddEmpty(key string) { v.Add(key, EmptyValue, "", 0) }

// AddString adds text.
func (v *Values) AddString(key, text string) { v.Add(key, StringValue, text, 0) }

// AddBytes adds a byte string.
func (v *Values) AddBytes(key string, raw []byte) {
	v.Add(key, BytesValue, unsafe.String(unsafe.SliceData(raw), len(raw)), 0)
}

// AddInt adds an integer.
func (v *Values) AddInt(key string, n int64) { v.Add(key, IntValue, "", n) }

// AddDouble adds a float.
func (v *Values) AddDouble(key string, f float64) {
	v.Add(key, DoubleValue, "", int64(math.Float64bits(f)))
}

// AddBool adds a boolean.
func (v *Values) AddBool(key string, b bool) {
	var word int64
	if b {
		word = 1
	}
	v.Add(key, BoolValue, "", word)
}

// Container is a map or an array that has been begun.
type Container int

// BeginMap adds a map, which holds all that is added until End.
func (v *Values) BeginMap(key string) Container {
	v.Add(key, MapValue, "", 0)
	return Container(len(v.List) - 1)
}

// BeginArray adds an array, which holds all that is added until End.
func (v *Values) BeginArray(key string) Container {
	v.Add(key, ArrayValue, "", 0)
	return Container(len(v.List) - 1)
}

// End closes a map or an array. Inner ones are closed first.
func (v *Values) End(c Container) { v.List[c].Nested = int32(len(v.List) - 1 - int(c)) }

// Add adds a value that holds no others.
func (v *Values) Add(key string, kind ValueKind, text string, word int64) {
	if key == NotesKey {
		v.noted = true
	}
	v.List = append(v.List, Value{Key: key, Text: text, Word: word, Kind: kind})
}

// Next is the position of the sibling after the value at a position.
func Next(list []Value, at int) int { return at + 1 + int(list[at].Nested) }

// emptied has no values, and the same memory.
func (v Values) emptied() Values { return Values{List: v.List[:0]} }

// released is emptied, and also no longer refers to any request.
func (v Values) released() Values {
	all := reusable(v.List)
	clear(all)
	return Values{List: all[:0]}
}
