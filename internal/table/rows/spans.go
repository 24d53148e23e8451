package rows

import (
	"math"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/tarnhq/tarn/internal/table/schema"
)

// Names by OTLP enum number.
var (
	spanKinds   = []string{"unspecified", "internal", "server", "client", "producer", "consumer"}
	statusCodes = []string{"unset", "ok", "error"}
)

// Traces converts a request that arrived at the given time.
func (b *Builder) Traces(traces ptrace.Traces, arrival time.Time) *Batch {
	b.begin(schema.Spans.Table, arrival)
	for _, resourceSpans := range traces.ResourceSpans().All() {
		resource := b.beginResource(resourceSpans.Resource(), resourceSpans.SchemaUrl())
		for _, scopeSpans := range resourceSpans.ScopeSpans().All() {
			scope := b.beginScope(scopeSpans.Scope(), scopeSpans.SchemaUrl())
			groupNotes := b.notes.mark()
			for _, span := range scopeSpans.Spans().All() {
				b.setSpan(span)
				b.endRow(groupNotes)
			}
			b.endScope(scope)
		}
		b.endResource(resource)
	}
	return b.batch
}

func (b *Builder) setSpan(span ptrace.Span) {
	t := schema.Spans
	b.setTime(span.StartTimestamp(), 0)
	b.setDuration(span)
	b.setText(t.Name, span.Name())
	b.setEnum(t.Kind, spanKinds, int32(span.Kind()))
	b.setEnum(t.Status, statusCodes, int32(span.Status().Code()))
	b.setText(t.StatusMessage, span.Status().Message())
	b.setTraceID(t.TraceID, span.TraceID())
	b.setSpanID(t.SpanID, span.SpanID())
	b.setSpanID(t.ParentSpanID, span.ParentSpanID())
	b.setMap(t.Attributes, span.Attributes())
	b.setEvents(span.Events())
	b.setLinks(span.Links())
	b.setText(t.TraceState, span.TraceState().AsRaw())
	b.setWord(t.Flags, int64(span.Flags()))
	b.setWord(t.DroppedAttributes, int64(span.DroppedAttributesCount()))
	b.setWord(t.DroppedEvents, int64(span.DroppedEventsCount()))
	b.setWord(t.DroppedLinks, int64(span.DroppedLinksCount()))
}

func (b *Builder) setDuration(span ptrace.Span) {
	start, end := span.StartTimestamp(), span.EndTimestamp()
	if start == 0 || end < start || end > math.MaxInt64 {
		b.notes.addUint(InvalidEnd, place{field: schema.Spans.Duration.Name}, uint64(end))
		end = start
	}
	b.setWord(schema.Spans.Duration, int64(end-start))
}

func (b *Builder) setEvents(events ptrace.SpanEventSlice) {
	out := b.beginArray(schema.Spans.Events)
	for i, event := range events.All() {
		out = append(appendComma(out, i), `{"time_unix_nano":`...)
		out = strconv.AppendUint(out, uint64(event.Timestamp()), 10)
		out = b.appendString(append(out, `,"name":`...), event.Name())
		out = b.appendMap(append(out, `,"attributes":`...), event.Attributes(), 0)
		out = append(appendNonZero(out, `,"dropped_attributes_count":`, event.DroppedAttributesCount()), '}')
	}
	b.endArray(schema.Spans.Events, out)
}

func (b *Builder) setLinks(links ptrace.SpanLinkSlice) {
	out := b.beginArray(schema.Spans.Links)
	for i, link := range links.All() {
		out = appendIDs(append(appendComma(out, i), '{'), link.TraceID(), link.SpanID())
		out = b.appendMap(append(out, `"attributes":`...), link.Attributes(), 0)
		if state := link.TraceState().AsRaw(); state != "" {
			out = b.appendString(append(out, `,"trace_state":`...), state)
		}
		out = appendNonZero(out, `,"flags":`, link.Flags())
		out = append(appendNonZero(out, `,"dropped_attributes_count":`, link.DroppedAttributesCount()), '}')
	}
	b.endArray(schema.Spans.Links, out)
}
