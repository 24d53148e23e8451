package rows

import "math"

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
// It takes anything: keys in any order or twice, text that is not UTF-8, any depth. The Builder sorts and
// repairs when it stores the record. Until then Values only refers to its strings and bytes, so they may be
// views of a request's buffer. Inside an array, and for a body itself, the key is ignored.
type Values struct {
	// list is the tree in pre-order: a map or an array is followed by all that it holds.
	list []value
}

type value struct {
	key  string
	text string // of a string, or of bytes
	word int64  // of an integer, a boolean, or the bits of a double
	// nested is how many of the following values lie inside this one, at any depth.
	nested int32
	kind   ValueKind
}

// AddEmpty adds a key that has no value.
func (v *Values) AddEmpty(key string) { v.add(key, EmptyValue, "", 0) }

// AddString adds text.
func (v *Values) AddString(key, text string) { v.add(key, StringValue, text, 0) }

// AddBytes adds a byte string.
func (v *Values) AddBytes(key string, raw []byte) { v.add(key, BytesValue, asString(raw), 0) }

// AddInt adds an integer.
func (v *Values) AddInt(key string, n int64) { v.add(key, IntValue, "", n) }

// AddDouble adds a float.
func (v *Values) AddDouble(key string, f float64) {
	v.add(key, DoubleValue, "", int64(math.Float64bits(f)))
}

// AddBool adds a boolean.
func (v *Values) AddBool(key string, b bool) { v.add(key, BoolValue, "", BoolWord(b)) }

// Container is a map or an array that has been begun.
type Container int

// BeginMap adds a map, which holds all that is added until End.
func (v *Values) BeginMap(key string) Container {
	v.add(key, MapValue, "", 0)
	return Container(len(v.list) - 1)
}

// BeginArray adds an array, which holds all that is added until End.
func (v *Values) BeginArray(key string) Container {
	v.add(key, ArrayValue, "", 0)
	return Container(len(v.list) - 1)
}

// End closes a map or an array. Inner ones are closed first.
func (v *Values) End(c Container) { v.list[c].nested = int32(len(v.list) - 1 - int(c)) }

func (v *Values) add(key string, kind ValueKind, text string, word int64) {
	added := extend(&v.list)
	added.key = key
	added.text = text
	added.word = word
	added.nested = 0
	added.kind = kind
}

// next is the position of the sibling after the value at a position.
func next(list []value, at int) int { return at + 1 + int(list[at].nested) }

// emptied has no values, and the same memory.
func (v Values) emptied() Values { return Values{v.list[:0]} }

// released is emptied, and also no longer refers to any request.
func (v Values) released() Values {
	all := reusable(v.list)
	clear(all)
	return Values{all[:0]}
}

// maxReused is the longest list that a builder keeps from one request for the next.
const maxReused = 1024

// reusable is all the memory of a list, or none if a rare request has made it large.
func reusable[T any](list []T) []T {
	if cap(list) > maxReused {
		return nil
	}
	return list[:cap(list)]
}

// extend lengthens a list by one. The new element keeps what an earlier use left in it, so that its own lists can be reused.
func extend[T any](list *[]T) *T {
	n := len(*list)
	if n == cap(*list) {
		*list = append(*list, *new(T))
	}
	*list = (*list)[:n+1]
	return &(*list)[n]
}
