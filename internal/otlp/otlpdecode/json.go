package otlpdecode

import (
	"fmt"
	"math"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/otlp/record"
)

// SyntaxError is text that is not JSON.
type SyntaxError struct{ Problem }

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("invalid JSON at byte %d: %s", e.Offset, e.Cause)
}

// FromJSON reads OTLP/JSON: one request, several in a row, or an array of them, as files have it.
// Spans may also be as Tempo or Jaeger returns them. It fails only for text that is not JSON, or for the budget.
func FromJSON(signal otlpdata.Signal, body []byte, budget Budget) (Request, error) {
	t := transcoder{meter: meter{Budget: budget}}
	t.spend(byteCost * int64(len(body)))
	if t.failure != nil {
		return Request{}, t.failure
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	if err != nil {
		return Request{}, errs.BadInput.Wrap(err)
	}
	return t.transcode(signal, asString(text))
}

func (t *transcoder) transcode(signal otlpdata.Signal, text string) (Request, error) {
	t.request = jsonRequests[signal]
	t.text = text
	t.out = make([]byte, 0, len(text)/2)
	t.requests()
	switch {
	case t.failure != nil:
		return Request{}, t.failure
	case t.syntax != nil:
		return Request{}, errs.BadInput.Wrap(&SyntaxError{*t.syntax})
	default:
		return Request{Signal: signal, wire: asString(t.out), remarks: t.remarks, held: t.cost / 2}, nil
	}
}

// transcoder rewrites JSON as protobuf.
type transcoder struct {
	lexer
	meter
	request *jsonMessage
	out     []byte
	remarks []remark
	// depth is how many maps and arrays of values are open.
	depth int
	// signalsMayMix is set if the members that hold other signals are read in passes of their own.
	signalsMayMix bool
	// lines is how many end before counted, which is the start of the last request.
	lines, counted int
}

func (t *transcoder) requests() {
	for t.peek(); t.at < len(t.text) && t.failure == nil; t.peek() {
		if !t.take('[') {
			t.oneRequest()
			continue
		}
		for first := true; t.next(']', first); first = false {
			t.oneRequest()
		}
	}
}

func (t *transcoder) oneRequest() {
	t.peek()
	start := t.at
	switch {
	case t.peek() != '{':
		t.fail("an object")
	case t.atDownload():
		t.download()
	default:
		t.message(t.request)
	}
	// Each of several is judged by itself, as it is in a file.
	if t.syntax == nil && (t.counted > 0 || t.peek() != 0) {
		t.lines += strings.Count(t.text[t.counted:start], "\n")
		t.counted = start + 1
		t.remark(remark{line: t.lines + 1})
	}
}

// next is more, for as long as the budget lasts.
func (t *transcoder) next(closing byte, first bool) bool {
	return t.failure == nil && t.more(closing, first)
}

// begin opens a field that has a length, which end fills in.
func (t *transcoder) begin(number protowire.Number) (start int) {
	t.out = append(protowire.AppendTag(t.out, number, protowire.BytesType), 0)
	return len(t.out)
}

func (t *transcoder) end(start int) {
	length := len(t.out) - start
	if extra := protowire.SizeVarint(uint64(length)) - 1; extra > 0 {
		t.out = append(t.out, make([]byte, extra)...)
		copy(t.out[start+extra:], t.out[start:])
	}
	protowire.AppendVarint(t.out[:start-1], uint64(length))
}

// message writes the members of the object that comes next.
func (t *transcoder) message(m *jsonMessage) {
	t.at++
	var nullDouble *jsonField
	var chosen choice
	hasList, lastUnknown := false, -1
	for first := true; t.next('}', first); first = false {
		t.peek()
		offset := t.at
		key := t.key()
		field := m.fields[key]
		hasList = hasList || field != nil && field.holdsRecords
		switch {
		case field == nil:
			if t.unknown(m, key, offset) {
				lastUnknown = len(t.remarks) - 1
			}
		case t.peek() != 'n' && field.choice && !field.holdsRecords:
			t.choose(&chosen, field)
		case t.peek() != 'n':
			t.field(field)
		case field.choice && field.kind == protoreflect.DoubleKind:
			t.bare()
			nullDouble = field
		default:
			t.null(field)
		}
	}
	// JavaScript writes NaN and the infinities as null. Some other writers do so for each member that they did not choose.
	if nullDouble != nil && chosen.field == nil {
		t.note(record.InvalidValue, nullDouble.name, "null")
	}
	if m.isGroup && !hasList && lastUnknown >= 0 { // then even a number may be what was meant to be stored
		t.remarks[lastUnknown].risk = max(t.remarks[lastUnknown].risk, mayHaveRecords)
	}
}

// choice is the member of a oneof that counts so far, and where it is in the protobuf.
type choice struct {
	field      *jsonField
	start, end int
}

// choose writes a member of a oneof. Some writers give them all, so in any order the one that counts is
// the first in OTLP's definition that is not zero.
func (t *transcoder) choose(chosen *choice, field *jsonField) {
	next := choice{field: field, start: len(t.out)}
	t.field(field)
	next.end = len(t.out)
	if chosen.field == nil || chosen.field == field {
		*chosen = next
		return
	}
	wasSet, isSet := t.isSet(*chosen), t.isSet(next)
	lost := field
	if isSet && !wasSet || isSet == wasSet && field.number < chosen.field.number {
		lost, *chosen = chosen.field, next
	} else {
		t.out = t.out[:next.start]
	}
	if wasSet && isSet {
		t.note(record.InvalidValue, lost.name, "")
	}
}

func (t *transcoder) isSet(c choice) bool {
	for f := (fields{rest: asString(t.out[c.start:c.end])}); f.next(); {
		if f.tag != remarkField {
			return f.tag&7 == sized && f.text != "" || f.tag&7 != sized && f.word != 0
		}
	}
	return false
}

// unknown passes the value of a member that is no field, and reports whether its remark says just that.
func (t *transcoder) unknown(m *jsonMessage, key string, offset int) (ignored bool) {
	isEmptyList, risk := t.atEmpty('['), t.riskOf(key)
	if t.skip() == "null" {
		return false
	}
	signal, isSignal := signalOfKey(key)
	switch {
	case m != t.request || !isSignal:
		t.remark(remark{offset: offset, unknown: key, in: m.name, risk: risk})
		return true
	case !t.signalsMayMix && !isEmptyList:
		t.remark(remark{offset: offset, rejection: fmt.Sprintf("%q holds %s, so send it to /v1/%[2]s", key, signal)})
	}
	return false
}

// null is an absent field, except where that would read as a measurement of zero.
func (t *transcoder) null(field *jsonField) {
	t.bare()
	if field.kind == protoreflect.DoubleKind && !field.HasPresence() && !field.list && field.name != "zero_threshold" {
		t.double(field.number, math.NaN())
		t.note(record.InvalidValue, field.name, "null")
	}
}

func (t *transcoder) field(field *jsonField) {
	switch {
	case field.list && t.atEmpty('{'), !field.list && field.holdsRecords && t.atEmpty('['):
		t.skip() // Lua and PHP cannot tell an empty list from an empty object
	case !field.list:
		t.element(field)
	case t.take('['):
		for first := true; t.next(']', first); first = false {
			t.element(field)
		}
	case field.message == jsonKeyValue && t.peek() == '{' && !t.atKeyValue():
		t.note(record.WrongType, field.name, "")
		t.plainMembers(field.number, nil)
	default: // some writers drop the brackets of a list of one
		t.element(field)
	}
}

// beginsAs reports that the object which comes next begins with one of a message's fields.
func (t *transcoder) beginsAs(m *jsonMessage) bool {
	ahead := t.lexer
	ahead.at++
	return ahead.more('}', true) && m.fields[ahead.key()] != nil
}

// atKeyValue reports that the object which comes next has a key and a value among its members.
func (t *transcoder) atKeyValue() bool {
	ahead := t.lexer
	ahead.at++
	known := 0
	for first := true; ahead.more('}', first); first = false {
		if jsonKeyValue.fields[ahead.key()] != nil {
			known++
		}
		if known == 2 {
			return true
		}
		ahead.skip()
	}
	return false
}

func (t *transcoder) element(field *jsonField) {
	t.peek()
	offset := t.at
	switch {
	case field.message == nil:
		t.scalar(field)
	case field.message == jsonAnyValue:
		start := t.begin(field.number)
		t.anyValue(field)
		t.end(start)
	case t.peek() == '{':
		t.nested(field)
	case field.holdsRecords:
		start := t.begin(field.number)
		t.remark(remark{offset: offset, rejection: fmt.Sprintf("a %s must be an object, and is `%s`", field.message.name, excerpt(t.skip()))})
		t.end(start)
	case field.Parent() == anyValueType:
		t.note(record.WrongType, field.name, "")
		t.plain()
	case field.Message() == bucketsType:
		t.rejectPoint(field, offset, "an object", t.skip())
	default:
		t.note(record.InvalidValue, field.name, t.skip())
	}
}

func (t *transcoder) nested(field *jsonField) {
	start := t.begin(field.number)
	switch {
	case !field.choice || field.Parent() != anyValueType:
		t.message(field.message)
	case t.depth > record.MaxDepth:
		t.skip()
	default:
		t.depth++
		t.message(field.message)
		t.depth--
	}
	t.end(start)
}

// anyValue also takes a value that was written as plain JSON, without OTLP's object around it.
func (t *transcoder) anyValue(field *jsonField) {
	switch c := t.peek(); {
	case c == 'n':
		t.bare()
	case c == '{' && t.beginsAs(jsonAnyValue):
		t.message(jsonAnyValue)
	case t.atEmpty('{'):
		t.skip()
	case c == '{':
		start := len(t.out)
		t.note(record.WrongType, field.name, "")
		t.mapOrValue(start)
	default:
		t.note(record.WrongType, field.name, "")
		t.plain()
	}
}
