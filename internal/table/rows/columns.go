package rows

import (
	"github.com/tarnhq/tarn/internal/otlp/record"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// The setters of the row that is being built, with the repairs that all tables share.

// mendTime gives a record's own time its unit.
func (b *Builder) mendTime(nanos *uint64, c *schema.Column) {
	if meant := record.Nanos(*nanos); meant != *nanos {
		b.notes.addUint(TimeUnit, place{field: c.Name}, *nanos)
		*nanos = meant
	}
}

// mendOtherTime does so for another of a record's times.
func (b *Builder) mendOtherTime(nanos *uint64, own uint64, c *schema.Column) {
	if record.OtherNanos(*nanos, own) != *nanos {
		b.mendTime(nanos, c)
	}
}

// setTime stores the record's time. fallback replaces a time that is missing,
// and arrival one that is too far ahead.
func (b *Builder) setTime(nanos, fallback uint64) {
	table := b.batch.Table
	b.notes.originals.addWord(nanos)
	if nanos == 0 {
		b.notes.add(MissingTime, place{field: table.Time.Name}, nil)
		nanos = fallback
	}
	if nanos > b.arrival+MaxFuture {
		b.notes.addUint(FutureTime, place{field: table.Time.Name}, nanos)
		nanos = 0
	}
	if nanos == 0 {
		nanos = b.arrival
	}
	b.setTimestamp(table.Time, table.TimeNanos, nanos)
}

// setTimestamp stores any OTLP time exactly, and zero as NULL.
func (b *Builder) setTimestamp(micros, remainder *schema.Column, nanos uint64) {
	if nanos != 0 {
		b.setWord(micros, int64(nanos/1000))
		b.setWord(remainder, int64(nanos%1000))
	}
}

// setEnum stores the name of an enum's value, where the empty name is NULL.
// A number that OTLP does not define is stored as the zero value.
func (b *Builder) setEnum(c *schema.Column, names []string, number int32) {
	if number < 0 || int(number) >= len(names) {
		b.notes.addInt(UnknownEnum, place{field: c.Name}, int64(number))
		number = 0
	}
	if names[number] != "" {
		b.setConstant(c, names[number])
	}
}

func (b *Builder) setWord(c *schema.Column, word int64) { b.batch.Vector(c).SetWord(b.batch.Len, word) }

func (b *Builder) setFloat(c *schema.Column, f float64) { b.setWord(c, FloatWord(f)) }

func (b *Builder) setBytes(c *schema.Column, v []byte) { b.batch.Vector(c).SetBytes(b.batch.Len, v) }

// setConstant stores text that is known to need no repair.
func (b *Builder) setConstant(c *schema.Column, s string) {
	b.batch.Vector(c).SetString(b.batch.Len, s)
}

func (b *Builder) setText(c *schema.Column, s string) {
	if s != "" {
		b.at.field = c.Name
		s = b.text(s)
	}
	b.setConstant(c, s)
}

func (b *Builder) setMap(c *schema.Column, attributes record.Values) {
	if len(attributes.List) == 0 {
		b.setConstant(c, "{}")
		return
	}
	b.at.field = c.Name
	b.scratch = b.appendMap(b.scratch[:0], attributes.List, 0)
	b.setBytes(c, b.scratch)
}

// beginArray starts a column's JSON array in the scratch buffer, and endArray stores it.
func (b *Builder) beginArray(c *schema.Column) []byte {
	b.at.field = c.Name
	return append(b.scratch[:0], '[')
}

func (b *Builder) endArray(c *schema.Column, out []byte) {
	out = append(out, ']')
	b.setBytes(c, out)
	b.scratch = out
}

func (b *Builder) setTraceID(c *schema.Column, id *record.TraceID) {
	if *id != (record.TraceID{}) {
		b.scratch = appendHex(b.scratch[:0], id[:])
		b.setBytes(c, b.scratch)
	}
}

func (b *Builder) setSpanID(c *schema.Column, id *record.SpanID) {
	if *id != (record.SpanID{}) {
		b.scratch = appendHex(b.scratch[:0], id[:])
		b.setBytes(c, b.scratch)
	}
}

// appendIDs appends the members trace_id and span_id, each with a comma after it, unless it is absent.
func appendIDs(out []byte, trace *record.TraceID, span *record.SpanID) []byte {
	if *trace != (record.TraceID{}) {
		out = append(out, `"trace_id":"`...)
		out = appendHex(out, trace[:])
		out = append(out, `",`...)
	}
	if *span != (record.SpanID{}) {
		out = append(out, `"span_id":"`...)
		out = appendHex(out, span[:])
		out = append(out, `",`...)
	}
	return out
}
