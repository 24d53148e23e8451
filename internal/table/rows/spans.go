package rows

import (
	"math"
	"strconv"

	"github.com/tarnhq/tarn/internal/otlp/record"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// Names by OTLP enum number.
var (
	spanKinds   = []string{"unspecified", "internal", "server", "client", "producer", "consumer"}
	statusCodes = []string{"unset", "ok", "error"}
)

// AddSpan repairs a span and makes it a row. The order of the steps is that of the row's notes, which are stored.
func (b *Builder) AddSpan(span *record.Span) {
	t := schema.Spans
	b.takeNotes(&span.Attributes)
	b.mendTime(&span.Start, t.Time)
	b.mendOtherTime(&span.End, span.Start, t.Duration)
	for i := range span.Events {
		b.mendOtherTime(&span.Events[i].Time, span.Start, t.Events)
	}
	b.distinct = b.distinct || isDistinct(span)
	b.setTime(span.Start, 0)
	b.setDuration(span.Start, span.End)
	b.setText(t.Name, span.Name)
	b.setEnum(t.Kind, spanKinds, span.Kind)
	b.setEnum(t.Status, statusCodes, span.StatusCode)
	b.setText(t.StatusMessage, span.StatusMessage)
	b.setTraceID(t.TraceID, &span.TraceID)
	b.setSpanID(t.SpanID, &span.SpanID)
	b.setSpanID(t.ParentSpanID, &span.ParentSpanID)
	b.setMap(t.Attributes, span.Attributes)
	b.setEvents(span.Events)
	b.setLinks(span.Links)
	b.setText(t.TraceState, span.TraceState)
	b.setWord(t.Flags, int64(span.Flags))
	b.setWord(t.DroppedAttributes, int64(span.DroppedAttributes))
	b.setWord(t.DroppedEvents, int64(span.DroppedEvents))
	b.setWord(t.DroppedLinks, int64(span.DroppedLinks))
	b.endRow()
}

func (b *Builder) setDuration(start, end uint64) {
	if start == 0 || end < start || end > math.MaxInt64 {
		b.notes.addUint(InvalidEnd, place{field: schema.Spans.Duration.Name}, end)
		end = start
	}
	b.setWord(schema.Spans.Duration, int64(end-start))
}

func (b *Builder) setEvents(events []record.Event) {
	out := b.beginArray(schema.Spans.Events)
	for i := range events {
		event := &events[i]
		out = appendComma(out, i)
		out = strconv.AppendUint(append(out, `{"time_unix_nano":`...), event.Time, 10)
		out = b.appendString(append(out, `,"name":`...), event.Name)
		out = b.appendMap(append(out, `,"attributes":`...), event.Attributes.List, 0)
		out = appendNonZero(out, `,"dropped_attributes_count":`, event.DroppedAttributes)
		out = append(out, '}')
	}
	b.endArray(schema.Spans.Events, out)
}

func (b *Builder) setLinks(links []record.Link) {
	out := b.beginArray(schema.Spans.Links)
	for i := range links {
		link := &links[i]
		out = appendComma(out, i)
		out = append(out, '{')
		out = appendIDs(out, &link.TraceID, &link.SpanID)
		out = b.appendMap(append(out, `"attributes":`...), link.Attributes.List, 0)
		if link.TraceState != "" {
			out = b.appendString(append(out, `,"trace_state":`...), link.TraceState)
		}
		out = appendNonZero(out, `,"flags":`, link.Flags)
		out = appendNonZero(out, `,"dropped_attributes_count":`, link.DroppedAttributes)
		out = append(out, '}')
	}
	b.endArray(schema.Spans.Links, out)
}

// SpanKind is the OTLP number of a span's kind.
func (r Row) SpanKind() int32 { return r.enum(schema.Spans.Kind, spanKinds) }

// StatusCode is the OTLP number of a span's status.
func (r Row) StatusCode() int32 { return r.enum(schema.Spans.Status, statusCodes) }
