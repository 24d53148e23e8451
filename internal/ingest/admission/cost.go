package admission

import (
	"bytes"
	"strings"

	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

// What the parts of a request take as pdata and as rows together, in bytes.
const (
	byteCost   = 4   // as it is read, as strings, as rows, and as a record of the log
	recordCost = 640 // a span, a log record or a point
	groupCost  = 256 // a resource, a scope, a metric, an event, a link or an exemplar
	valueCost  = 56  // a key, or a value
	numberCost = 24  // in a list
	levelCost  = 512 // of stack, for each level of JSON
)

// maxJSONDepth is that of encoding/json. The Collector's decoder has none, and would overflow the stack.
const maxJSONDepth = 10_000

// shape is as much of a protobuf message's type as its cost depends on.
type shape struct {
	cost int64
	// fields has the messages and lists, by number. OTLP's numbers are low, but for one.
	fields [32]*shape
	// perByte is set for a packed list of varints.
	perByte int64
}

var shapes = map[otlpdata.Signal]*shape{
	otlpdata.Traces:  shapeOf(new(tracepb.TracesData).ProtoReflect().Descriptor(), map[protoreflect.FullName]*shape{}),
	otlpdata.Logs:    shapeOf(new(logspb.LogsData).ProtoReflect().Descriptor(), map[protoreflect.FullName]*shape{}),
	otlpdata.Metrics: shapeOf(new(metricspb.MetricsData).ProtoReflect().Descriptor(), map[protoreflect.FullName]*shape{}),
}

func shapeOf(message protoreflect.MessageDescriptor, known map[protoreflect.FullName]*shape) *shape {
	if s := known[message.FullName()]; s != nil {
		return s
	}
	s := &shape{cost: groupCost}
	known[message.FullName()] = s
	switch name := string(message.Name()); {
	case name == "Span" || name == "LogRecord" || strings.HasSuffix(name, "DataPoint"):
		s.cost = recordCost
	case name == "Status" || strings.Contains(name, "Value"):
		s.cost = valueCost
	}
	for i := range message.Fields().Len() {
		switch field := message.Fields().Get(i); {
		case field.Message() != nil:
			s.fields[field.Number()] = shapeOf(field.Message(), known)
		case field.IsList() && field.Kind() == protoreflect.Uint64Kind:
			s.fields[field.Number()] = &shape{cost: numberCost, perByte: numberCost}
		case field.IsList() && field.Kind() == protoreflect.StringKind:
			s.fields[field.Number()] = &shape{cost: valueCost, perByte: 1}
		}
	}
	return s
}

// worstCost is that of protobuf that has only empty records, of two bytes each.
func worstCost(size int) int64 { return groupCost + (byteCost+recordCost/2)*int64(size) }

// protoCost estimates the memory that a request takes. It leaves malformed input for the decoder to refuse.
func protoCost(signal otlpdata.Signal, body []byte) int64 {
	return byteCost*int64(len(body)) + shapes[signal].scan(body, 0)
}

func (s *shape) scan(message []byte, depth int) int64 {
	// Early OTLP had its scopes under another number, and the decoder stops at less than this depth.
	const oldScopes, scopes, maxDepth = 1000, 2, 128
	cost := s.cost + s.perByte*int64(len(message))
	if s.perByte > 0 || depth > maxDepth {
		return cost
	}
	for len(message) > 0 {
		tag, n := uint64(message[0]), 1
		if tag >= 0x80 {
			tag, n = varint(message)
		}
		// The decoder keeps the low 32 bits of a field's number.
		number, kind := uint32(tag>>3), protowire.Type(tag&7)
		message = message[n:]
		if number == oldScopes {
			number = scopes
		}
		var inner *shape
		if number < uint32(len(s.fields)) {
			inner = s.fields[number]
		}
		var size uint64
		switch kind {
		case protowire.BytesType:
			size, n = varint(message)
			message = message[n:]
			if inner != nil && size <= uint64(len(message)) {
				cost += inner.scan(message[:size], depth+1)
			}
		case protowire.VarintType:
			_, n = varint(message)
			if inner != nil {
				cost += numberCost
			}
			size = uint64(n)
		case protowire.Fixed64Type:
			size = 8
		case protowire.Fixed32Type:
			size = 4
		}
		if size > uint64(len(message)) {
			break
		}
		message = message[size:]
	}
	return cost
}

// varint takes any spelling that the decoder does, which is more than protowire.
func varint(from []byte) (value uint64, size int) {
	for i, b := range from {
		value |= uint64(b&0x7f) << (7 * i)
		if b < 0x80 {
			return value, i + 1
		}
	}
	return value, len(from)
}

// jsonCost is protoCost for OTLP/JSON, where the key of an array tells what its elements are.
func jsonCost(body []byte) (int64, error) {
	cost := byteCost * int64(len(body))
	deepest := 0
	var key []byte
	var open []int64 // the cost of an element in each array or object
	for at := 0; at < len(body); at++ {
		switch body[at] {
		case '"':
			start := at + 1
			for at++; at < len(body) && body[at] != '"'; at++ {
				if body[at] == '\\' {
					at++
				}
			}
			key = body[start:min(at, len(body))]
		case '{':
			open = append(open, 0)
			cost += valueCost / 2
		case '[':
			open = append(open, elementCost(key))
			if !bytes.HasPrefix(body[at:], []byte("[]")) {
				cost += open[len(open)-1]
			}
		case ',':
			if len(open) > 0 {
				cost += open[len(open)-1]
			}
		case '}', ']':
			open = open[:max(len(open)-1, 0)]
		}
		deepest = max(deepest, len(open))
		if deepest > maxJSONDepth {
			return 0, errs.BadInput.Errorf("the JSON is nested more than %d deep", maxJSONDepth)
		}
	}
	return cost + levelCost*int64(deepest), nil
}

func elementCost(key []byte) int64 {
	switch string(key) {
	case "attributes", "values", "filteredAttributes", "quantileValues":
		return 2 * valueCost
	case "bucketCounts", "explicitBounds":
		return numberCost
	}
	return recordCost
}
