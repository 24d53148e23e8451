package pdatarows

import (
	"time"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/tarnhq/tarn/internal/otlp/record"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

func buildTraces(b *rows.Builder, traces ptrace.Traces, arrival time.Time) *rows.Batch {
	b.Begin(schema.Spans.Table, arrival)
	for _, resource := range traces.ResourceSpans().All() {
		beginResource(b, resource.Resource(), resource.SchemaUrl())
		for _, scope := range resource.ScopeSpans().All() {
			beginScope(b, scope.Scope(), scope.SchemaUrl())
			for _, span := range scope.Spans().All() {
				addSpan(b, span)
			}
			b.EndScope()
		}
		b.EndResource()
	}
	return b.Finish()
}

func addSpan(b *rows.Builder, from ptrace.Span) {
	span := b.NewSpan()
	span.TraceID = record.TraceID(from.TraceID())
	span.SpanID = record.SpanID(from.SpanID())
	span.ParentSpanID = record.SpanID(from.ParentSpanID())
	span.TraceState = from.TraceState().AsRaw()
	span.Name = from.Name()
	span.Start = uint64(from.StartTimestamp())
	span.End = uint64(from.EndTimestamp())
	span.Kind = int32(from.Kind())
	span.StatusCode = int32(from.Status().Code())
	span.StatusMessage = from.Status().Message()
	copyMap(&span.Attributes, from.Attributes())
	span.Flags = from.Flags()
	span.DroppedAttributes = from.DroppedAttributesCount()
	span.DroppedEvents = from.DroppedEventsCount()
	span.DroppedLinks = from.DroppedLinksCount()
	for _, event := range from.Events().All() {
		copyEvent(span.AddEvent(), event)
	}
	for _, link := range from.Links().All() {
		copyLink(span.AddLink(), link)
	}
	b.AddSpan(span)
}

func copyEvent(event *record.Event, from ptrace.SpanEvent) {
	event.Time = uint64(from.Timestamp())
	event.Name = from.Name()
	copyMap(&event.Attributes, from.Attributes())
	event.DroppedAttributes = from.DroppedAttributesCount()
}

func copyLink(link *record.Link, from ptrace.SpanLink) {
	link.TraceID = record.TraceID(from.TraceID())
	link.SpanID = record.SpanID(from.SpanID())
	link.TraceState = from.TraceState().AsRaw()
	copyMap(&link.Attributes, from.Attributes())
	link.Flags = from.Flags()
	link.DroppedAttributes = from.DroppedAttributesCount()
}

func buildLogs(b *rows.Builder, logs plog.Logs, arrival time.Time) *rows.Batch {
	b.Begin(schema.Logs.Table, arrival)
	for _, resource := range logs.ResourceLogs().All() {
		beginResource(b, resource.Resource(), resource.SchemaUrl())
		for _, scope := range resource.ScopeLogs().All() {
			beginScope(b, scope.Scope(), scope.SchemaUrl())
			for _, log := range scope.LogRecords().All() {
				addLog(b, log)
			}
			b.EndScope()
		}
		b.EndResource()
	}
	return b.Finish()
}

func addLog(b *rows.Builder, from plog.LogRecord) {
	log := b.NewLog()
	log.Time = uint64(from.Timestamp())
	log.ObservedTime = uint64(from.ObservedTimestamp())
	log.SeverityNumber = int32(from.SeverityNumber())
	log.SeverityText = from.SeverityText()
	log.EventName = from.EventName()
	if text := from.Body().Str(); text != "" { // as in copyMap
		log.Body.AddString("", text)
	} else {
		copyValue(&log.Body, "", from.Body())
	}
	copyMap(&log.Attributes, from.Attributes())
	log.TraceID = record.TraceID(from.TraceID())
	log.SpanID = record.SpanID(from.SpanID())
	log.Flags = uint32(from.Flags())
	log.DroppedAttributes = from.DroppedAttributesCount()
	b.AddLog(log)
}
