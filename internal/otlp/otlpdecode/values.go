package otlpdecode

import (
	"github.com/tarnhq/tarn/internal/otlp/record"
)

// attribute adds a key with its value to the map that is a record's field.
func (d *decoder) attribute(to *record.Values, field, wire string) {
	d.values++
	d.spend(valueCost)
	if d.failure != nil || addShortAttribute(to, wire) {
		return
	}
	first := len(d.notes)
	fault := d.takeFault()
	at := len(to.List)
	key := d.keyValue(to, wire, 1)
	d.contain(to, at, key, fault)
	for i := first; i < len(d.notes); i++ {
		d.notes[i].Field = field
		if len(key) <= maxNotedBytes {
			d.notes[i].Key = key
		}
	}
}

// addShortAttribute takes what nearly all attributes are: a key and then a string or an integer, in under 128 bytes.
func addShortAttribute(to *record.Values, wire string) (added bool) {
	if len(wire) < 6 || len(wire) >= 0x80 || uint64(wire[0]) != 1<<3|sized {
		return false
	}
	keyEnd := 2 + int(wire[1])
	if keyEnd+4 > len(wire) {
		return false
	}
	value := wire[keyEnd:]
	if uint64(value[0]) != 2<<3|sized || int(value[1]) != len(value)-2 {
		return false
	}
	switch uint64(value[2]) {
	case 1<<3 | sized:
		if int(value[3]) == len(value)-4 {
			to.AddString(wire[2:keyEnd], value[4:])
			return true
		}
	case 3<<3 | varint:
		word, size := readVarint(value[3:])
		if size == len(value)-3 {
			to.AddInt(wire[2:keyEnd], int64(word))
			return true
		}
	}
	return false
}

// body sets a log's body. It may come in several parts, of which the last that has a value counts.
func (d *decoder) body(to *record.Values, wire string) {
	first := len(d.notes)
	fault := d.takeFault()
	var value anyValue
	d.readValue(&value, wire)
	if value.kind != record.EmptyValue {
		to.List = to.List[:0]
		d.addValue(to, "", value, 0)
	}
	d.contain(to, 0, "", fault)
	d.nameNotes(first, "body")
}

// contain keeps a broken value from spoiling its record, whose own fault it restores.
func (d *decoder) contain(to *record.Values, at int, key string, fault Problem) {
	if d.fault.Cause != "" {
		to.List = to.List[:at]
		to.AddEmpty(key)
		d.note(record.InvalidValue, "", "")
	}
	d.fault = fault
}

// anyValue is a value whose contents, if it is a map or an array, are still in text.
type anyValue struct {
	kind record.ValueKind
	text string
	word uint64
}

func (d *decoder) keyValue(to *record.Values, wire string, depth int) (key string) {
	var value anyValue
	f := fields{rest: wire}
	for f.next() {
		switch f.tag {
		case 1<<3 | sized:
			key = f.text
		case 2<<3 | sized:
			d.readValue(&value, f.text)
		default:
			d.unexpected(&f, keyValueType)
		}
	}
	d.end(&f, keyValueType)
	d.addValue(to, key, value, depth)
	return key
}

func (d *decoder) readValue(value *anyValue, wire string) {
	f := fields{rest: wire}
	for f.next() {
		switch f.tag {
		case 1<<3 | sized:
			*value = anyValue{kind: record.StringValue, text: f.text}
		case 2<<3 | varint:
			*value = anyValue{kind: record.BoolValue, word: min(f.word, 1)}
		case 3<<3 | varint:
			*value = anyValue{kind: record.IntValue, word: f.word}
		case 4<<3 | fixed64:
			*value = anyValue{kind: record.DoubleValue, word: f.word}
		case 5<<3 | sized:
			*value = anyValue{kind: record.ArrayValue, text: f.text}
		case 6<<3 | sized:
			*value = anyValue{kind: record.MapValue, text: f.text}
		case 7<<3 | sized:
			*value = anyValue{kind: record.BytesValue, text: f.text}
		default:
			d.unexpected(&f, anyValueType)
		}
	}
	d.end(&f, anyValueType)
}

// addValue adds a value that lies inside depth maps and arrays.
func (d *decoder) addValue(to *record.Values, key string, value anyValue, depth int) {
	var container record.Container
	message := mapType
	switch value.kind {
	case record.MapValue:
		container = to.BeginMap(key)
	case record.ArrayValue:
		container = to.BeginArray(key)
		message = arrayType
	default:
		to.Add(key, value.kind, value.text, int64(value.word))
		return
	}
	if depth >= record.MaxDepth {
		return
	}
	f := fields{rest: value.text}
	for d.failure == nil && f.next() {
		if f.tag != 1<<3|sized {
			d.unexpected(&f, message)
			continue
		}
		d.values++
		d.spend(valueCost)
		if value.kind == record.MapValue {
			d.keyValue(to, f.text, depth+1)
			continue
		}
		var element anyValue
		d.readValue(&element, f.text)
		d.addValue(to, "", element, depth+1)
	}
	d.end(&f, message)
	to.End(container)
}
