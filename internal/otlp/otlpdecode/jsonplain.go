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
		t.plainContainer(mapValue, nil)
	case '[':
		t.plainContainer(arrayValue, nil)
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

// mapOrValue writes the object that comes next as a map, unless any of its members is a field of an AnyValue. Then
// it is one, and replaces all that was written from start on. Looking ahead instead would read it once for each level.
func (t *transcoder) mapOrValue(start int) {
	t.spend(numberCost)
	opening := t.lexer
	if !t.plainContainer(mapValue, jsonAnyValue) {
		return
	}
	t.out = t.out[:start]
	opening.at++
	offset := opening.at
	if key := opening.key(); jsonAnyValue.fields[key] == nil {
		t.remark(remark{offset: offset, unknown: key, in: jsonAnyValue.name})
	}
	t.message(jsonAnyValue)
}

// plainContainer may stop in a map, as plainMembers does.
func (t *transcoder) plainContainer(number protowire.Number, until *jsonMessage) (stopped bool) {
	start := t.begin(number)
	t.depth++
	switch {
	case t.depth > record.MaxDepth+1:
		t.skip()
	case number == mapValue:
		stopped = t.plainMembers(1, until)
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
	return stopped
}

// plainMembers writes each member of the object that comes next as a KeyValue in a field.
// It stops one byte before a member that is a field of until, as if an object opened there.
func (t *transcoder) plainMembers(number protowire.Number, until *jsonMessage) (stopped bool) {
	t.at++
	for first := true; t.next('}', first); first = false {
		offset := t.at
		key := t.key()
		if until != nil && until.fields[key] != nil && t.syntax == nil {
			t.at = offset - 1
			return true
		}
		pair := t.begin(number)
		t.bytes(1, key)
		value := t.begin(2)
		if t.peek() == '{' {
			t.mapOrValue(value)
		} else {
			t.plain()
		}
		t.end(value)
		t.end(pair)
	}
	return false
}
