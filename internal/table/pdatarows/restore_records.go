package pdatarows

import (
	"encoding/base64"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/tarnhq/tarn/internal/otlp/record"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// RestoreTraces turns rows of spans back into pdata, which shares no memory with the batch.
func RestoreTraces(s rows.Selection) ptrace.Traces {
	traces := ptrace.NewTraces()
	var groups grouper
	var resource ptrace.ResourceSpans
	var scope ptrace.ScopeSpans
	for _, index := range s.Rows {
		r := rowAt(s.Batch, index)
		newResource, newScope := groups.next(r)
		if newResource {
			resource = traces.ResourceSpans().AppendEmpty()
			r.restoreResource(resource, resource.Resource())
		}
		if newScope {
			scope = resource.ScopeSpans().AppendEmpty()
			r.restoreScope(scope, scope.Scope())
		}
		r.restoreSpan(scope.Spans().AppendEmpty())
	}
	return traces
}

func (r row) restoreSpan(span ptrace.Span) {
	t := schema.Spans
	span.SetStartTimestamp(r.timestamp(t.Time, t.TimeNanos))
	span.SetEndTimestamp(span.StartTimestamp() + pcommon.Timestamp(r.Word(t.Duration)))
	span.SetName(r.Text(t.Name))
	span.SetKind(ptrace.SpanKind(r.SpanKind()))
	span.Status().SetCode(ptrace.StatusCode(r.StatusCode()))
	span.Status().SetMessage(r.Text(t.StatusMessage))
	span.SetTraceID(parseTraceID(r.View(t.TraceID)))
	span.SetSpanID(parseSpanID(r.View(t.SpanID)))
	span.SetParentSpanID(parseSpanID(r.View(t.ParentSpanID)))
	restoreMap(r.json(t.Attributes), span.Attributes())
	span.TraceState().FromRaw(r.Text(t.TraceState))
	span.SetFlags(uint32(r.Word(t.Flags)))
	span.SetDroppedAttributesCount(uint32(r.Word(t.DroppedAttributes)))
	span.SetDroppedEventsCount(uint32(r.Word(t.DroppedEvents)))
	span.SetDroppedLinksCount(uint32(r.Word(t.DroppedLinks)))
	for _, stored := range r.json(t.Events).Array() {
		event := span.Events().AppendEmpty()
		event.SetTimestamp(pcommon.Timestamp(stored.Get("time_unix_nano").Uint()))
		event.SetName(stored.Get("name").Str)
		restoreMap(stored.Get("attributes"), event.Attributes())
		event.SetDroppedAttributesCount(uint32(stored.Get("dropped_attributes_count").Uint()))
	}
	for _, stored := range r.json(t.Links).Array() {
		link := span.Links().AppendEmpty()
		link.SetTraceID(parseTraceID(stored.Get("trace_id").Str))
		link.SetSpanID(parseSpanID(stored.Get("span_id").Str))
		link.TraceState().FromRaw(stored.Get("trace_state").Str)
		link.SetFlags(uint32(stored.Get("flags").Uint()))
		restoreMap(stored.Get("attributes"), link.Attributes())
		link.SetDroppedAttributesCount(uint32(stored.Get("dropped_attributes_count").Uint()))
	}
}

// RestoreLogs turns rows of logs back into pdata, which shares no memory with the batch.
func RestoreLogs(s rows.Selection) plog.Logs {
	logs := plog.NewLogs()
	var groups grouper
	var resource plog.ResourceLogs
	var scope plog.ScopeLogs
	for _, index := range s.Rows {
		r := rowAt(s.Batch, index)
		newResource, newScope := groups.next(r)
		if newResource {
			resource = logs.ResourceLogs().AppendEmpty()
			r.restoreResource(resource, resource.Resource())
		}
		if newScope {
			scope = resource.ScopeLogs().AppendEmpty()
			r.restoreScope(scope, scope.Scope())
		}
		r.restoreLog(scope.LogRecords().AppendEmpty())
	}
	return logs
}

func (r row) restoreLog(log plog.LogRecord) {
	t := schema.Logs
	log.SetTimestamp(r.timestamp(t.Time, t.TimeNanos))
	log.SetObservedTimestamp(r.timestamp(t.ObservedTime, t.ObservedTimeNanos))
	log.SetSeverityNumber(plog.SeverityNumber(r.Word(t.SeverityNumber)))
	log.SetSeverityText(r.Text(t.SeverityText))
	log.SetEventName(r.Text(t.EventName))
	log.SetTraceID(parseTraceID(r.View(t.TraceID)))
	log.SetSpanID(parseSpanID(r.View(t.SpanID)))
	log.SetFlags(plog.LogRecordFlags(r.Word(t.Flags)))
	log.SetDroppedAttributesCount(uint32(r.Word(t.DroppedAttributes)))
	restoreMap(r.json(t.Attributes), log.Attributes())
	switch r.BodyKind() {
	case record.EmptyValue:
	case record.StringValue:
		log.Body().SetStr(r.Text(t.Body))
	case record.DoubleValue:
		log.Body().SetDouble(storedDouble(r.json(t.Body)))
	case record.BytesValue:
		raw, _ := base64.StdEncoding.DecodeString(r.json(t.Body).Str) // the builder encoded it
		log.Body().SetEmptyBytes().FromRaw(raw)
	default:
		RestoreValue(r.json(t.Body), log.Body())
	}
}
