package otlpdecode

import (
	"cmp"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

// signal is what sets the requests of one signal apart.
type signal struct {
	noun string
	// names are those of its lists of resources, of scopes, and of their members, in JSON.
	names                      [3]string
	request, resources, scopes protoreflect.MessageDescriptor
	// member decodes a span, a log record or a metric, and count says how many records one holds.
	member func(*decoder, string)
	count  func(string) int
}

var signals = map[otlpdata.Signal]*signal{
	otlpdata.Traces:  newSignal("span", new(tracepb.TracesData), (*decoder).span, countOne),
	otlpdata.Logs:    newSignal("log record", new(logspb.LogsData), (*decoder).log, countOne),
	otlpdata.Metrics: newSignal("data point", new(metricspb.MetricsData), (*decoder).metric, countPoints),
}

func newSignal(noun string, request proto.Message, member func(*decoder, string), count func(string) int) *signal {
	resources := typeOf(request).Fields().ByNumber(1)
	scopes := resources.Message().Fields().ByNumber(2)
	members := scopes.Message().Fields().ByNumber(2)
	return &signal{
		noun: noun, names: [3]string{resources.JSONName(), scopes.JSONName(), members.JSONName()},
		request: typeOf(request), resources: resources.Message(), scopes: scopes.Message(), member: member, count: count,
	}
}

func (s *signal) countResource(wire string) int {
	return cmp.Or(s.countScopes(wire))
}

func (s *signal) countScopes(wire string) (records, earlyRecords int) {
	for f := (fields{rest: wire}); f.next(); {
		switch f.tag {
		case membersField:
			records += s.countScope(f.text)
		case oldScopesField:
			earlyRecords += s.countScope(f.text)
		}
	}
	return records, earlyRecords
}

func (s *signal) countScope(wire string) (records int) {
	for f := (fields{rest: wire}); f.next(); {
		if f.tag == membersField {
			records += s.count(f.text)
		}
	}
	return records
}

func countOne(string) int { return 1 }

// OTLP's own definitions tell a field that is not known from one of the wrong type, and give JSON its names.
var (
	resourceType  = typeOf(new(resourcepb.Resource))
	entityType    = typeOf(new(commonpb.EntityRef))
	scopeType     = typeOf(new(commonpb.InstrumentationScope))
	keyValueType  = typeOf(new(commonpb.KeyValue))
	anyValueType  = typeOf(new(commonpb.AnyValue))
	arrayType     = typeOf(new(commonpb.ArrayValue))
	mapType       = typeOf(new(commonpb.KeyValueList))
	spanType      = typeOf(new(tracepb.Span))
	eventType     = typeOf(new(tracepb.Span_Event))
	linkType      = typeOf(new(tracepb.Span_Link))
	statusType    = typeOf(new(tracepb.Status))
	logType       = typeOf(new(logspb.LogRecord))
	metricType    = typeOf(new(metricspb.Metric))
	numberType    = typeOf(new(metricspb.NumberDataPoint))
	histogramType = typeOf(new(metricspb.HistogramDataPoint))
	exponentType  = typeOf(new(metricspb.ExponentialHistogramDataPoint))
	bucketsType   = typeOf(new(metricspb.ExponentialHistogramDataPoint_Buckets))
	summaryType   = typeOf(new(metricspb.SummaryDataPoint))
	quantileType  = typeOf(new(metricspb.SummaryDataPoint_ValueAtQuantile))
	exemplarType  = typeOf(new(metricspb.Exemplar))
)

func typeOf(message proto.Message) protoreflect.MessageDescriptor {
	return message.ProtoReflect().Descriptor()
}
