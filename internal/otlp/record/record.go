// Package record holds one span, log record or point as it was sent. It lies between the decoders of
// every protocol and what they fill: rows for the lake, or pdata for a pipeline.
//
// Times are Unix nanoseconds, and enums are OTLP's numbers.
package record

// Sink takes the records of one request. A decoder calls it like this:
//
//	NewResource, BeginResource
//	    NewScope, BeginScope
//	        NewSpan, AddSpan | NewLog, AddLog | NewMetric, BeginMetric, (NewPoint, AddPoint)..., EndMetric
//	    EndScope
//	EndResource
//
// Each New method returns the sink's own empty record. The decoder fills that in any order, with what was sent and
// with no checks, and hands it back. The sink copies what it keeps, so the record's strings need last only
// until that call returns. A record that is never handed back leaves no trace.
type Sink interface {
	NewResource() *Resource
	BeginResource(*Resource)
	EndResource()

	NewScope() *Scope
	BeginScope(*Scope)
	EndScope()

	NewSpan() *Span
	AddSpan(*Span)

	NewLog() *Log
	AddLog(*Log)

	NewMetric() *Metric
	BeginMetric(*Metric)
	NewPoint() *Point
	AddPoint(*Point)
	EndMetric()
}

// TraceID is all zeros if it is absent.
type TraceID [16]byte

// SpanID is all zeros if it is absent.
type SpanID [8]byte

// Resource is what sent some records.
type Resource struct {
	Attributes        Values
	DroppedAttributes uint32
	SchemaURL         string
	Entities          []Entity
}

// Entity is a reference from a resource to one of its parts.
type Entity struct {
	Type, SchemaURL         string
	IDKeys, DescriptionKeys []string
}

// Scope is the instrumentation that made some records. A protocol that has none passes an empty one.
type Scope struct {
	Name, Version     string
	Attributes        Values
	DroppedAttributes uint32
	SchemaURL         string
}

// Span is one span.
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
	Events               []Event
	Links                []Link

	DroppedAttributes, DroppedEvents, DroppedLinks uint32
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
	event := extend(&s.Events)
	*event = Event{Attributes: event.Attributes.emptied()}
	return event
}

// AddLink returns an empty link, to be filled before the next is added.
func (s *Span) AddLink() *Link {
	link := extend(&s.Links)
	*link = Link{Attributes: link.Attributes.emptied()}
	return link
}

// Log is one log record.
type Log struct {
	Time, ObservedTime uint64
	SeverityNumber     int32
	SeverityText       string
	EventName          string
	// Body holds one value, or none.
	Body              Values
	Attributes        Values
	TraceID           TraceID
	SpanID            SpanID
	Flags             uint32
	DroppedAttributes uint32
}
