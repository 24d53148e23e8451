package otlpdecode

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tarnhq/tarn/internal/otlp/record"
)

// fit is how well a JSON value suited its field.
type fit uint8

const (
	// unusable means that nothing was written.
	unusable fit = iota
	// converted needs a note.
	converted
	// exact includes the other spellings of the same value, such as 2.0 and "2" for 2.
	exact
)

func (t *transcoder) bytes(number protowire.Number, text string) {
	t.out = protowire.AppendString(protowire.AppendTag(t.out, number, protowire.BytesType), text)
}

func (t *transcoder) varint(number protowire.Number, word uint64) {
	t.out = protowire.AppendVarint(protowire.AppendTag(t.out, number, protowire.VarintType), word)
}

func (t *transcoder) double(number protowire.Number, f float64) {
	t.out = protowire.AppendFixed64(protowire.AppendTag(t.out, number, protowire.Fixed64Type), math.Float64bits(f))
}

// scalar writes the value that comes next as a field that is no message.
func (t *transcoder) scalar(field *jsonField) {
	quoted := t.peek() == '"'
	start := t.at
	var text string
	if quoted {
		text = t.quoted()
	} else {
		text = t.skip()
	}
	if field.list {
		t.spend(numberCost)
	}
	if field.idBytes > 0 {
		t.id(field, text, start)
		return
	}

	fit := t.convert(field, text, quoted)
	switch {
	case fit == exact || t.syntax != nil:
	case fit == converted:
		t.note(record.WrongType, field.name, text)
	case field.Parent() == anyValueType:
		t.note(record.WrongType, field.name, "")
		t.at = start
		t.plain()
	case isCount(field):
		t.rejectPoint(field, start, "a count", text)
	case field.name == "scale" || field.name == "offset":
		t.rejectPoint(field, start, "a whole number", text)
	default:
		t.note(record.InvalidValue, field.name, text)
		if field.kind == protoreflect.DoubleKind && !field.HasPresence() { // or it would read as zero, or move the later bounds
			t.double(field.number, math.NaN())
		}
	}
}

func isCount(field *jsonField) bool {
	return field.name == "count" || field.name == "zero_count" || field.name == "bucket_counts"
}

// rejectPoint is for a field that cannot be absent, so that leaving it out would store a measurement that nobody made.
func (t *transcoder) rejectPoint(field *jsonField, offset int, wanted, text string) {
	t.remark(remark{offset: offset, rejection: fmt.Sprintf("its %s has `%s`, which is not %s", field.JSONName(), excerpt(text), wanted)})
}

func (t *transcoder) id(field *jsonField, text string, offset int) {
	var space [len(record.TraceID{})]byte
	id := space[:field.idBytes]
	if len(text) == 2*len(id) {
		if _, err := hex.Decode(id, asBytes(text)); err == nil {
			t.bytes(field.number, asString(id))
			return
		}
	}
	switch {
	case text == "":
	case parseID(id, text):
		t.bytes(field.number, asString(id))
		t.note(record.IDSpelling, field.name, doubtfulID(id, text))
	case field.Parent() == spanType && field.name != "parent_span_id":
		t.remark(remark{offset: offset, rejection: fmt.Sprintf("its %s must be %d hex digits, and is `%s`", field.JSONName(), 2*len(id), excerpt(text))})
	default:
		t.note(record.InvalidID, field.name, text)
	}
}

func (t *transcoder) convert(field *jsonField, text string, quoted bool) fit {
	switch field.kind {
	case protoreflect.StringKind:
		if quoted {
			t.bytes(field.number, text)
			return exact
		}
		if field.choice { // a value keeps the type that it has
			return unusable
		}
		t.bytes(field.number, text)
		return converted
	case protoreflect.BytesKind:
		raw, valid := appendBase64(nil, text)
		if !valid || !quoted {
			return unusable
		}
		t.bytes(field.number, asString(raw))
		return exact
	case protoreflect.BoolKind:
		truth, err := strconv.ParseBool(text)
		if err != nil {
			return unusable
		}
		t.varint(field.number, protowire.EncodeBool(truth))
		return exact
	case protoreflect.DoubleKind:
		f, err := strconv.ParseFloat(text, 64)
		if err != nil && !errors.Is(err, strconv.ErrRange) {
			return unusable
		}
		t.double(field.number, f)
		return exact
	default:
		return t.integer(field, text)
	}
}

func (t *transcoder) integer(field *jsonField, text string) fit {
	if word, valid := parseWhole(field.kind, text); valid {
		t.whole(field, word)
		return exact
	}
	if field.kind == protoreflect.EnumKind {
		return t.enum(field, text)
	}
	if word, valid := parseLong(text); valid {
		t.whole(field, word)
		return converted
	}
	f, err := strconv.ParseFloat(text, 64)
	switch {
	case field.name == "as_int" && err == nil:
		t.double(field.Parent().(protoreflect.MessageDescriptor).Fields().ByName("as_double").Number(), f)
		return converted
	case isCount(field) && err == nil && f >= 0 && f < math.MaxUint64:
		t.whole(field, uint64(math.Round(f)))
		return converted
	case !strings.HasSuffix(field.name, "time_unix_nano"):
		return unusable
	case err == nil && f >= 0 && f < math.MaxInt64: // with a fraction, so it is in a coarser unit
		whole := uint64(f)
		perUnit := record.Nanos(whole) / max(whole, 1)
		t.whole(field, record.Nanos(whole)+uint64(math.Round((f-float64(whole))*float64(perUnit)/1e3))*1e3)
		return converted
	}
	moment, err := time.Parse(time.RFC3339Nano, text)
	if err != nil || moment.Year() < 1970 || moment.Year() > 2261 {
		return unusable
	}
	t.whole(field, uint64(moment.UnixNano()))
	return converted
}

func (t *transcoder) whole(field *jsonField, word uint64) {
	switch field.kind {
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		t.out = protowire.AppendFixed64(protowire.AppendTag(t.out, field.number, protowire.Fixed64Type), word)
	case protoreflect.Fixed32Kind:
		t.out = protowire.AppendFixed32(protowire.AppendTag(t.out, field.number, protowire.Fixed32Type), uint32(word))
	case protoreflect.Sint32Kind:
		t.varint(field.number, protowire.EncodeZigZag(int64(word)))
	default:
		t.varint(field.number, word)
	}
}

// parseWhole reads a whole number that fits a kind of field, in any spelling that JSON has for it.
func parseWhole(kind protoreflect.Kind, text string) (word uint64, valid bool) {
	if strings.ContainsAny(text, "eE") && isNumber(text) {
		f, _ := strconv.ParseFloat(text, 64)
		text = strconv.FormatFloat(f, 'f', -1, 64)
	}
	digits, fraction, _ := strings.Cut(text, ".")
	if strings.Trim(fraction, "0") != "" {
		return 0, false
	}
	var signed int64
	var err error
	switch kind {
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		word, err = strconv.ParseUint(digits, 10, 64)
		return word, err == nil
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		word, err = strconv.ParseUint(digits, 10, 32)
		return word, err == nil
	case protoreflect.Int64Kind, protoreflect.Sfixed64Kind:
		signed, err = strconv.ParseInt(digits, 10, 64)
	default:
		signed, err = strconv.ParseInt(digits, 10, 32)
	}
	return uint64(signed), err == nil
}

// parseLong reads the two halves in which JavaScript's protobuf libraries hold 64 bits.
func parseLong(text string) (word uint64, valid bool) {
	const longerThanAnyLong = 256
	var long struct{ Low, High *int64 }
	if len(text) > longerThanAnyLong || json.Unmarshal(asBytes(text), &long) != nil || long.Low == nil || long.High == nil {
		return 0, false
	}
	return uint64(*long.High)<<32 | uint64(uint32(*long.Low)), true
}

// enum takes a name as protobuf spells it, such as SPAN_KIND_SERVER, or as people do, such as "server".
func (t *transcoder) enum(field *jsonField, text string) fit {
	values := field.Enum().Values()
	if value := values.ByName(protoreflect.Name(text)); value != nil {
		t.varint(field.number, uint64(value.Number()))
		return exact
	}
	for i := range values.Len() {
		name := string(values.Get(i).Name())
		if strings.EqualFold(name[strings.LastIndexByte(name, '_')+1:], text) {
			t.varint(field.number, uint64(values.Get(i).Number()))
			return converted
		}
	}
	return unusable
}
