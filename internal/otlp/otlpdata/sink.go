package otlpdata

import (
	"math"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/xpdata"
	"go.opentelemetry.io/collector/pdata/xpdata/entity"

	"github.com/tarnhq/tarn/internal/otlp/record"
)

// Sink builds a Request from what a decoder reads. It changes nothing, so a key that was sent twice is there twice.
type Sink struct {
	record.Scratch
	Request Request

	// Of the groups that are open, those of the request's signal.
	scopeSpans   ptrace.ScopeSpansSlice
	scopeLogs    plog.ScopeLogsSlice
	scopeMetrics pmetric.ScopeMetricsSlice
	spans        ptrace.SpanSlice
	logs         plog.LogRecordSlice
	metrics      pmetric.MetricSlice
	metric       pmetric.Metric
}

// NewSink starts an empty request.
func NewSink(signal Signal) *Sink { return &Sink{Request: Empty(signal)} }

// BeginResource implements record.Sink.
func (s *Sink) BeginResource(from *record.Resource) {
	var group interface {
		Resource() pcommon.Resource
		SetSchemaUrl(string)
	}
	switch s.Request.Signal {
	case Traces:
		added := s.Request.Traces.ResourceSpans().AppendEmpty()
		group, s.scopeSpans = added, added.ScopeSpans()
	case Logs:
		added := s.Request.Logs.ResourceLogs().AppendEmpty()
		group, s.scopeLogs = added, added.ScopeLogs()
	default:
		added := s.Request.Metrics.ResourceMetrics().AppendEmpty()
		group, s.scopeMetrics = added, added.ScopeMetrics()
	}
	group.SetSchemaUrl(strings.Clone(from.SchemaURL))
	resource := group.Resource()
	fillMap(resource.Attributes(), from.Attributes.List)
	resource.SetDroppedAttributesCount(from.DroppedAttributes)
	for _, e := range from.Entities {
		ref := entity.ResourceEntityRefs(resource).AppendEmpty()
		ref.SetType(strings.Clone(e.Type))
		ref.SetSchemaUrl(strings.Clone(e.SchemaURL))
		fillStrings(ref.IdKeys(), e.IDKeys)
		fillStrings(ref.DescriptionKeys(), e.DescriptionKeys)
	}
}

// BeginScope implements record.Sink.
func (s *Sink) BeginScope(from *record.Scope) {
	var group interface {
		Scope() pcommon.InstrumentationScope
		SetSchemaUrl(string)
	}
	switch s.Request.Signal {
	case Traces:
		added := s.scopeSpans.AppendEmpty()
		group, s.spans = added, added.Spans()
	case Logs:
		added := s.scopeLogs.AppendEmpty()
		group, s.logs = added, added.LogRecords()
	default:
		added := s.scopeMetrics.AppendEmpty()
		group, s.metrics = added, added.Metrics()
	}
	group.SetSchemaUrl(strings.Clone(from.SchemaURL))
	scope := group.Scope()
	scope.SetName(strings.Clone(from.Name))
	scope.SetVersion(strings.Clone(from.Version))
	fillMap(scope.Attributes(), from.Attributes.List)
	scope.SetDroppedAttributesCount(from.DroppedAttributes)
}

// EndResource implements record.Sink.
func (*Sink) EndResource() {}

// EndScope implements record.Sink.
func (*Sink) EndScope() {}

// AddSpan implements record.Sink.
func (s *Sink) AddSpan(from *record.Span) {
	span := s.spans.AppendEmpty()
	span.SetTraceID(pcommon.TraceID(from.TraceID))
	span.SetSpanID(pcommon.SpanID(from.SpanID))
	span.SetParentSpanID(pcommon.SpanID(from.ParentSpanID))
	span.TraceState().FromRaw(strings.Clone(from.TraceState))
	span.SetName(strings.Clone(from.Name))
	span.SetStartTimestamp(pcommon.Timestamp(from.Start))
	span.SetEndTimestamp(pcommon.Timestamp(from.End))
	span.SetKind(ptrace.SpanKind(from.Kind))
	span.Status().SetCode(ptrace.StatusCode(from.StatusCode))
	span.Status().SetMessage(strings.Clone(from.StatusMessage))
	fillMap(span.Attributes(), from.Attributes.List)
	span.SetFlags(from.Flags)
	span.SetDroppedAttributesCount(from.DroppedAttributes)
	span.SetDroppedEventsCount(from.DroppedEvents)
	span.SetDroppedLinksCount(from.DroppedLinks)
	for i := range from.Events {
		fillEvent(span.Events().AppendEmpty(), &from.Events[i])
	}
	for i := range from.Links {
		fillLink(span.Links().AppendEmpty(), &from.Links[i])
	}
}

func fillEvent(event ptrace.SpanEvent, from *record.Event) {
	event.SetTimestamp(pcommon.Timestamp(from.Time))
	event.SetName(strings.Clone(from.Name))
	fillMap(event.Attributes(), from.Attributes.List)
	event.SetDroppedAttributesCount(from.DroppedAttributes)
}

func fillLink(link ptrace.SpanLink, from *record.Link) {
	link.SetTraceID(pcommon.TraceID(from.TraceID))
	link.SetSpanID(pcommon.SpanID(from.SpanID))
	link.TraceState().FromRaw(strings.Clone(from.TraceState))
	fillMap(link.Attributes(), from.Attributes.List)
	link.SetFlags(from.Flags)
	link.SetDroppedAttributesCount(from.DroppedAttributes)
}

// AddLog implements record.Sink.
func (s *Sink) AddLog(from *record.Log) {
	log := s.logs.AppendEmpty()
	log.SetTimestamp(pcommon.Timestamp(from.Time))
	log.SetObservedTimestamp(pcommon.Timestamp(from.ObservedTime))
	log.SetSeverityNumber(plog.SeverityNumber(from.SeverityNumber))
	log.SetSeverityText(strings.Clone(from.SeverityText))
	log.SetEventName(strings.Clone(from.EventName))
	if len(from.Body.List) > 0 {
		fillValue(log.Body(), from.Body.List, 0)
	}
	fillMap(log.Attributes(), from.Attributes.List)
	log.SetTraceID(pcommon.TraceID(from.TraceID))
	log.SetSpanID(pcommon.SpanID(from.SpanID))
	log.SetFlags(plog.LogRecordFlags(from.Flags))
	log.SetDroppedAttributesCount(from.DroppedAttributes)
}

func fillStrings(to pcommon.StringSlice, from []string) {
	for _, text := range from {
		to.Append(strings.Clone(text))
	}
}

// fillMap does not use the map's Put methods, each of which searches all its keys.
func fillMap(to pcommon.Map, entries []record.Value) {
	if len(entries) == 0 {
		return
	}
	count := 0
	for at := 0; at < len(entries); at = record.Next(entries, at) {
		count++
	}
	var built xpdata.MapBuilder
	built.EnsureCapacity(count)
	for at := 0; at < len(entries); at = record.Next(entries, at) {
		fillValue(built.AppendEmpty(strings.Clone(entries[at].Key)), entries, at)
	}
	built.UnsafeIntoMap(to)
}

func fillValue(to pcommon.Value, list []record.Value, at int) {
	from := &list[at]
	contents := list[at+1 : record.Next(list, at)]
	switch from.Kind {
	case record.StringValue:
		to.SetStr(strings.Clone(from.Text))
	case record.IntValue:
		to.SetInt(from.Word)
	case record.DoubleValue:
		to.SetDouble(math.Float64frombits(uint64(from.Word)))
	case record.BoolValue:
		to.SetBool(from.Word != 0)
	case record.BytesValue:
		to.SetEmptyBytes().FromRaw([]byte(from.Text))
	case record.MapValue:
		fillMap(to.SetEmptyMap(), contents)
	case record.ArrayValue:
		elements := to.SetEmptySlice()
		for i := 0; i < len(contents); i = record.Next(contents, i) {
			fillValue(elements.AppendEmpty(), contents, i)
		}
	}
}
