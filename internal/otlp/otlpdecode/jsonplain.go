package otlpdecode

import (
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tarnhq/tarn/internal/otlp/record"
)

// The fields of an AnyValue.
const (
	stringValue protowire.Number = iota + 1
	boolValue
	intValue
	doubleValue
	arrayValue
	mapValue
)

// plain writes any JSON value as the contents of an AnyValue, with the types that JSON gives it.
func (t *transcoder) plain() {
	t.spend(numberCost)
	switch t.peek() {
	case '"':
		t.bytes(stringValue, t.quoted())
	case '{':
		t.plainContainer(mapValue)
	case '[':
		t.plainContainer(arrayValue)
	default:
		t.plainWord(t.bare())
	}
}

func (t *transcoder) plainWord(word string) {
	whole, err := strconv.ParseInt(word, 10, 64)
	switch {
	case err == nil:
		t.varint(intValue, uint64(whole))
	case word == "true" || word == "false":
		t.varint(boolValue, protowire.EncodeBool(word == "true"))
	case word != "null":
		f, _ := strconv.ParseFloat(word, 64) // what is out of range is infinite
		t.double(doubleValue, f)
	}
}

func (t *transcoder) plainContainer(number protowire.Number) {
	start := t.begin(number)
	t.depth++
	switch {
	case t.depth > record.MaxDepth+1:
		t.skip()
	case number == mapValue:
		t.plainMembers(1)
	default:
		t.at++
		for first := true; t.next(']', first); first = false {
			element := t.begin(1)
			t.plain()
			t.end(element)
		}
	}
	t.depth--
	t.end(start)
}

// plainMembers writes each member of the object that comes next as a KeyValue in a field.
func (t *transcoder) plainMembers(number protowire.Number) {
	t.at++
	for first := true; t.next('}', first); first = false {
		pair := t.begin(number)
		t.bytes(1, t.key())
		value := t.begin(2)
		if t.peek() == '{' && t.looksLike(jsonAnyValue, 1) {
			t.message(jsonAnyValue)
		} else {
			t.plain()
		}
		t.end(value)
		t.end(pair)
	}
}
