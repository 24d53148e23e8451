package rows

import (
	"math"
	"strconv"

	"github.com/tarnhq/tarn/internal/table/schema"
)

// Names by OTLP enum number.
var (
	spanKinds   = []string{"unspecified", "internal", "server", "client", "producer", "consumer"}
	statusCodes = []string{"unset", "ok", "error"}
)

// Span is a span as it was sent. Times are Unix nanoseconds, and enums are OTLP's numbers.
type Span struct {
	TraceID              TraceID
	SpanID, ParentSpanID SpanID
	TraceState           string
	Name                 string
	Start, End           uint64
	Kind, StatusCode     int32
	StatusMessage        string
	Attributes           Values
	Flags                uint32

	DroppedAttributes, DroppedEvents, DroppedLinks uint32

	events []Event
	links  []Link
}

// Event is something that happened during a span.
type Event struct {
	Time              uint64
	Name              string
	Attributes        Values
	DroppedAttributes uint32
}

// Link is a span's reference to another.
type Link struct {
	TraceID           TraceID
	SpanID            SpanID
	TraceState        string
	Attributes        Values
	Flags             uint32
	DroppedAttributes uint32
}

// AddEvent returns an empty event, to be filled before the next is added.
func (s *Span) AddEvent() *Event {
	event := extend(&s.events)
	*event = Event{Attributes: event.Attributes.emptied()}
	return event
}

// AddLink returns an empty link, to be filled before the next is added.
func (s *Span) AddLink() *Link {
	link := extend(&s.links)
	*link = Link{Attributes: link.Attributes.emptied()}
	return link
}

func (s *Span) release() {
	events := reusable(s.events)
	for i := range events {
		events[i] = Event{Attributes: events[i].Attributes.released()}
	}
	links := reusable(s.links)
	for i := range links {
		links[i] = Link{Attributes: links[i].Attributes.released()}
	}
	*s = Span{Attributes: s.Attributes.released(), events: events[:0], links: links[:0]}
}

// NewSpan returns an empty span to fill, and pass to AddSpan.
func (b *Builder) NewSpan() *Span {
	s := &b.span
	*s = Span{Attributes: s.Attributes.emptied(), events: s.events[:0], links: s.links[:0]}
	return s
}

// AddSpan repairs a span and makes it a row. The order of the steps is that of the row's notes, which are stored.
func (b *Builder) AddSpan(span *Span) {
	t := schema.Spans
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
	b.setEvents(span.events)
	b.setLinks(span.links)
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

func (b *Builder) setEvents(events []Event) {
	out := b.beginArray(schema.Spans.Events)
	for i := range events {
		event := &events[i]
		out = appendComma(out, i)
		out = strconv.AppendUint(append(out, `{"time_unix_nano":`...), event.Time, 10)
		out = b.appendString(append(out, `,"name":`...), event.Name)
		out = b.appendMap(append(out, `,"attributes":`...), event.Attributes.list, 0)
		out = appendNonZero(out, `,"dropped_attributes_count":`, event.DroppedAttributes)
		out = append(out, '}')
	}
	b.endArray(schema.Spans.Events, out)
}

func (b *Builder) setLinks(links []Link) {
	out := b.beginArray(schema.Spans.Links)
	for i := range links {
		link := &links[i]
		out = appendComma(out, i)
		out = append(out, '{')
		out = appendIDs(out, &link.TraceID, &link.SpanID)
		out = b.appendMap(append(out, `"attributes":`...), link.Attributes.list, 0)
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
