package otlpdecode

import (
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

// jsonMessage is a message's fields by each name that JSON may give them.
type jsonMessage struct {
	name   protoreflect.Name
	fields map[string]*jsonField
	// isGroup is set if one of them holdsRecords.
	isGroup bool
}

// jsonField has what is asked of a field's descriptor for each value, which would be slow.
type jsonField struct {
	protoreflect.FieldDescriptor
	name    string
	number  protowire.Number
	kind    protoreflect.Kind
	message *jsonMessage
	list    bool
	// choice is set for a member of a oneof, and holdsRecords for a list of records or of their groups, and for a metric's data.
	choice, holdsRecords bool
	// idBytes is the length of an id, and zero for any other field.
	idBytes int
}

var (
	jsonMessages = map[protoreflect.FullName]*jsonMessage{}
	jsonRequests = map[otlpdata.Signal]*jsonMessage{
		otlpdata.Traces:  jsonMessageOf(signals[otlpdata.Traces].request),
		otlpdata.Logs:    jsonMessageOf(signals[otlpdata.Logs].request),
		otlpdata.Metrics: jsonMessageOf(signals[otlpdata.Metrics].request),
	}
	jsonAnyValue = jsonMessageOf(anyValueType)
	jsonKeyValue = jsonMessageOf(keyValueType)
)

// otherNames are those of early OTLP, which Grafana still saves, and Tempo's name for a trace's resources.
var otherNames = map[string][]string{
	"resource_spans": {"batches"},
	"scope":          {"instrumentationLibrary", "instrumentation_library"},
	"log_records":    {"logs"},
	"scope_spans":    {"instrumentationLibrarySpans", "instrumentation_library_spans"},
	"scope_logs":     {"instrumentationLibraryLogs", "instrumentation_library_logs"},
	"scope_metrics":  {"instrumentationLibraryMetrics", "instrumentation_library_metrics"},
}

func jsonMessageOf(message protoreflect.MessageDescriptor) *jsonMessage {
	if known := jsonMessages[message.FullName()]; known != nil {
		return known
	}
	m := &jsonMessage{name: message.Name(), fields: map[string]*jsonField{}}
	jsonMessages[message.FullName()] = m
	for i := range message.Fields().Len() {
		field := newJSONField(message.Fields().Get(i))
		m.isGroup = m.isGroup || field.holdsRecords
		m.fields[field.name] = field
		m.fields[field.JSONName()] = field
		renamed := *field
		if strings.HasPrefix(field.name, "scope_") {
			renamed.number = oldScopes
		}
		for _, name := range otherNames[field.name] {
			m.fields[name] = &renamed
		}
	}
	return m
}

func newJSONField(descriptor protoreflect.FieldDescriptor) *jsonField {
	field := &jsonField{
		FieldDescriptor: descriptor, name: string(descriptor.Name()), number: descriptor.Number(), kind: descriptor.Kind(), list: descriptor.IsList(),
	}
	if oneof := descriptor.ContainingOneof(); oneof != nil {
		field.choice = !oneof.IsSynthetic()
	}
	if descriptor.Message() != nil {
		field.message = jsonMessageOf(descriptor.Message())
	}
	switch field.name {
	case "trace_id":
		field.idBytes = 16
	case "span_id", "parent_span_id":
		field.idBytes = 8
	case "spans", "log_records", "metrics", "data_points":
		field.holdsRecords = true
	default:
		field.holdsRecords = strings.HasPrefix(field.name, "resource_") || strings.HasPrefix(field.name, "scope_") ||
			field.choice && descriptor.Parent() == metricType
	}
	return field
}

// signalOfKey is the signal whose request has this member in JSON, if any.
func signalOfKey(key string) (otlpdata.Signal, bool) {
	for signal, request := range jsonRequests {
		if request.fields[key] != nil {
			return signal, true
		}
	}
	return 0, false
}
