package otlpdecode

import (
	"github.com/tarnhq/tarn/internal/otlp/record"
)

// The numbers of the fields are those of OTLP's .proto files, which never change.

func (d *decoder) resource(resource *record.Resource, wire string) {
	f := fields{rest: wire}
	for d.failure == nil && f.next() {
		switch f.tag {
		case 1<<3 | sized:
			d.attribute(&resource.Attributes, "resource", f.text)
		case 2<<3 | varint:
			resource.DroppedAttributes = uint32(f.word)
		case 3<<3 | sized:
			resource.Entities = append(resource.Entities, d.entity(f.text))
		default:
			d.unexpected(&f, resourceType)
		}
	}
	d.end(&f, resourceType)
}

func (d *decoder) entity(wire string) (entity record.Entity) {
	d.spend(2 * groupCost) // as a structure, and as the text of a column
	f := fields{rest: wire}
	for d.failure == nil && f.next() {
		d.spend(valueCost)
		switch f.tag {
		case 1<<3 | sized:
			entity.SchemaURL = f.text
		case 2<<3 | sized:
			entity.Type = f.text
		case 3<<3 | sized:
			entity.IDKeys = append(entity.IDKeys, f.text)
		case 4<<3 | sized:
			entity.DescriptionKeys = append(entity.DescriptionKeys, f.text)
		default:
			d.unexpected(&f, entityType)
		}
	}
	d.end(&f, entityType)
	return entity
}

func (d *decoder) scope(scope *record.Scope, wire string) {
	f := fields{rest: wire}
	for f.next() {
		switch f.tag {
		case 1<<3 | sized:
			scope.Name = f.text
		case 2<<3 | sized:
			scope.Version = f.text
		case 3<<3 | sized:
			d.attribute(&scope.Attributes, "scope", f.text)
		case 4<<3 | varint:
			scope.DroppedAttributes = uint32(f.word)
		default:
			d.unexpected(&f, scopeType)
		}
	}
	d.end(&f, scopeType)
}

func (d *decoder) span(wire string) {
	span := d.sink.NewSpan()
	f := fields{rest: wire}
	for d.failure == nil && f.next() {
		switch f.tag {
		case 1<<3 | sized:
			d.ownID(span.TraceID[:], "trace_id", f.text)
		case 2<<3 | sized:
			d.ownID(span.SpanID[:], "span_id", f.text)
		case 3<<3 | sized:
			span.TraceState = f.text
		case 4<<3 | sized:
			d.id(span.ParentSpanID[:], "parent_span_id", f.text)
		case 5<<3 | sized:
			span.Name = f.text
		case 6<<3 | varint:
			span.Kind = int32(f.word)
		case 7<<3 | fixed64:
			span.Start = f.word
		case 8<<3 | fixed64:
			span.End = f.word
		case 9<<3 | sized:
			d.attribute(&span.Attributes, "attributes", f.text)
		case 10<<3 | varint:
			span.DroppedAttributes = uint32(f.word)
		case 11<<3 | sized:
			d.event(span.AddEvent(), f.text)
		case 12<<3 | varint:
			span.DroppedEvents = uint32(f.word)
		case 13<<3 | sized:
			d.link(span.AddLink(), f.text)
		case 14<<3 | varint:
			span.DroppedLinks = uint32(f.word)
		case 15<<3 | sized:
			d.status(span, f.text)
		case 16<<3 | fixed32:
			span.Flags = uint32(f.word)
		default:
			d.unexpected(&f, spanType)
		}
	}
	d.endRecord(&f, wire, spanType)
	if span.Start|span.End == 0 {
		d.checkUntimedSpan(wire)
	}
	if d.accept(&span.Attributes) {
		d.sink.AddSpan(span)
	}
}

func (d *decoder) status(span *record.Span, wire string) {
	first := len(d.notes)
	f := fields{rest: wire}
	for f.next() {
		switch f.tag {
		case 2<<3 | sized:
			span.StatusMessage = f.text
		case 3<<3 | varint:
			span.StatusCode = int32(f.word)
		default:
			d.unexpected(&f, statusType)
		}
	}
	d.end(&f, statusType)
	d.nameNotes(first, "status")
}

func (d *decoder) event(event *record.Event, wire string) {
	d.spendOnPart()
	first := len(d.notes)
	f := fields{rest: wire}
	for f.next() {
		switch f.tag {
		case 1<<3 | fixed64:
			event.Time = f.word
		case 2<<3 | sized:
			event.Name = f.text
		case 3<<3 | sized:
			d.attribute(&event.Attributes, "events", f.text)
		case 4<<3 | varint:
			event.DroppedAttributes = uint32(f.word)
		default:
			d.unexpected(&f, eventType)
		}
	}
	d.end(&f, eventType)
	d.nameNotes(first, "events")
}

func (d *decoder) link(link *record.Link, wire string) {
	d.spendOnPart()
	first := len(d.notes)
	f := fields{rest: wire}
	for f.next() {
		switch f.tag {
		case 1<<3 | sized:
			d.id(link.TraceID[:], "links", f.text)
		case 2<<3 | sized:
			d.id(link.SpanID[:], "links", f.text)
		case 3<<3 | sized:
			link.TraceState = f.text
		case 4<<3 | sized:
			d.attribute(&link.Attributes, "links", f.text)
		case 5<<3 | varint:
			link.DroppedAttributes = uint32(f.word)
		case 6<<3 | fixed32:
			link.Flags = uint32(f.word)
		default:
			d.unexpected(&f, linkType)
		}
	}
	d.end(&f, linkType)
	d.nameNotes(first, "links")
}

func (d *decoder) log(wire string) {
	log := d.sink.NewLog()
	f := fields{rest: wire}
	for f.next() {
		switch f.tag {
		case 1<<3 | fixed64:
			log.Time = f.word
		case 2<<3 | varint:
			log.SeverityNumber = int32(f.word)
		case 3<<3 | sized:
			log.SeverityText = f.text
		case 5<<3 | sized:
			d.body(&log.Body, f.text)
		case 6<<3 | sized:
			d.attribute(&log.Attributes, "attributes", f.text)
		case 7<<3 | varint:
			log.DroppedAttributes = uint32(f.word)
		case 8<<3 | fixed32:
			log.Flags = uint32(f.word)
		case 9<<3 | sized:
			d.id(log.TraceID[:], "trace_id", f.text)
		case 10<<3 | sized:
			d.id(log.SpanID[:], "span_id", f.text)
		case 11<<3 | fixed64:
			log.ObservedTime = f.word
		case 12<<3 | sized:
			log.EventName = f.text
		default:
			d.unexpected(&f, logType)
		}
	}
	d.endRecord(&f, wire, logType)
	if d.accept(&log.Attributes) {
		d.sink.AddLog(log)
	}
}
