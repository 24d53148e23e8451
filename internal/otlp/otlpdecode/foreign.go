package otlpdecode

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tarnhq/tarn/internal/otlp/record"
)

// Protobuf does not name its type. Most records of another signal have a field of the wrong wire type, and the
// rest read as a span that has no time or a metric that has no name. So only those are looked at here.

// checkUntimedSpan rejects a metric or a log record.
func (d *decoder) checkUntimedSpan(wire string) {
	switch {
	case !isOddAsSpan(wire):
	case conforms(wire, metricType, 2):
		d.reject(0, "the span has no time, and reads as a metric; is this another signal?")
	case conforms(wire, logType, 1):
		d.reject(0, "the span has no time, and reads as a log record; is this another signal?")
	}
}

// isOddAsSpan finds text for a trace id, or a message for a name or an attribute's key.
func isOddAsSpan(wire string) bool {
	const traceID, name, attribute, key = 1<<3 | sized, 5<<3 | sized, 9<<3 | sized, 1<<3 | sized
	for f := (fields{rest: wire}); f.next(); {
		switch {
		case f.tag == traceID && f.text != "" && isText(f.text),
			f.tag == name && !isText(f.text),
			f.tag == attribute && (!conforms(f.text, keyValueType, 0) || !isText(lastText(f.text, key))):
			return true
		}
	}
	return false
}

// checkNamelessMetric rejects a log record, whose body is where a gauge would be.
func (d *decoder) checkNamelessMetric(metric *record.Metric, wire, points string) {
	const cause = "the metric has no name, and no point with a time; is this another signal?"
	hasPoints := holdsPoints(points)
	switch {
	case hasPoints && metric.Type == record.Gauge && !hasTimedPoint(points):
		d.reject(0, cause)
	case hasPoints || wire == "" || !conforms(wire, logType, 1):
	case d.unknown.in != "":
		d.reject(0, cause)
	case d.doubt.Cause == "": // it may be a metric that is only empty
		d.doubt = d.problem(0, cause)
	}
}

func hasTimedPoint(data string) bool {
	const time = 3<<3 | fixed64
	for points := (fields{rest: data}); points.next(); {
		if points.tag != pointsField {
			continue
		}
		for f := (fields{rest: points.text}); f.next(); {
			if f.tag == time && f.word != 0 {
				return true
			}
		}
	}
	return false
}

func isText(s string) bool { return utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl) }

// conforms reports that all fields are the message's, with their wire types, and so too for some levels inside them.
func conforms(wire string, message protoreflect.MessageDescriptor, levels int) bool {
	f := fields{rest: wire}
	for f.next() {
		field := message.Fields().ByNumber(f.number())
		switch {
		case field == nil:
			return false
		case f.tag&7 != wireTypeOf(field.Kind()) && (!field.IsList() || f.tag&7 != sized):
			return false
		case levels > 0 && field.Message() != nil && !conforms(f.text, field.Message(), levels-1):
			return false
		}
	}
	return !f.broken
}

func wireTypeOf(kind protoreflect.Kind) uint64 {
	switch kind {
	case protoreflect.MessageKind, protoreflect.StringKind, protoreflect.BytesKind:
		return sized
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return fixed64
	case protoreflect.Fixed32Kind:
		return fixed32
	default:
		return varint
	}
}
