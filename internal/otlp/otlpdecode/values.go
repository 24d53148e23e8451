package otlpdecode

import (
	"github.com/tarnhq/tarn/internal/otlp/record"
)

// attribute adds a key with its value to the map that is a record's field.
func (d *decoder) attribute(to *record.Values, field, wire string) {
	d.values++
	d.spend(valueCost)
	if d.failure != nil || addScalarAttribute(to, wire) {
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

// addScalarAttribute takes what nearly all attributes are: a key and a scalar, with nothing odd. The Collector writes the value first.
func addScalarAttribute(to *record.Values, wire string) (added bool) {
	keyStart, keyEnd := sizedAt(wire, 0)
	valueStart, valueEnd := sizedAt(wire, keyEnd)
	if keyEnd == 0 || valueEnd != len(wire) {
		return false
	}
	key, value := wire[keyStart:keyEnd], wire[valueStart:]
	switch [2]uint64{uint64(wire[0]), uint64(wire[keyEnd])} {
	case [2]uint64{1<<3 | sized, 2<<3 | sized}:
		return addScalar(to, key, value)
	case [2]uint64{2<<3 | sized, 1<<3 | sized}:
		return addScalar(to, value, key)
	default:
		return false
	}
}

// addScalar takes an AnyValue that is one string, number or boolean.
func addScalar(to *record.Values, key, wire string) (added bool) {
	if len(wire) < 2 {
		return false
	}
	switch tag := uint64(wire[0]); tag {
	case 1<<3 | sized:
		if start, end := sizedAt(wire, 0); end == len(wire) {
			to.AddString(key, wire[start:])
			return true
		}
	case 2<<3 | varint, 3<<3 | varint:
		word, size := readVarint(wire[1:])
		if size != len(wire)-1 {
			return false
		}
		if tag>>3 == 2 {
			to.AddBool(key, word != 0)
		} else {
			to.AddInt(key, int64(word))
		}
		return true
	case 4<<3 | fixed64:
		if len(wire) == 1+8 {
			to.Add(key, record.DoubleValue, "", int64(readFixed64(wire[1:])))
			return true
		}
	}
	return false
}

// body sets a log's body. It may come in several parts, of which the last that has a value counts.
func (d *decoder) body(to *record.Values, wire string) {
	if len(to.List) == 0 && addScalar(to, "", wire) {
		return
	}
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
