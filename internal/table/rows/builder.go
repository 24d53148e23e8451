package rows

import (
	"encoding/hex"
	"math/bits"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/xpdata/entity"

	"github.com/tarnhq/tarn/internal/table/schema"
)

// UnknownService is the service of a resource that names none.
const UnknownService = "unknown_service"

// Builder converts requests into batches. It reuses its memory, so a batch is
// valid until the next conversion. The zero value is ready.
type Builder struct {
	// Repairs counts what the last conversion mended.
	Repairs RepairCounts

	valueEncoder
	batches map[*schema.Table]*Batch
	batch   *Batch
	arrival pcommon.Timestamp
	scratch []byte
	series  seriesHasher
}

func (b *Builder) begin(table *schema.Table, arrival time.Time) {
	if b.batches == nil {
		b.batches = map[*schema.Table]*Batch{}
	}
	if b.batches[table] == nil {
		b.batches[table] = NewBatch(table)
	}
	b.batch = b.batches[table]
	b.batch.Reset()
	b.arrival = pcommon.NewTimestampFromTime(arrival)
	b.Repairs = RepairCounts{}
}

// group is a run of rows that share a resource, a scope or a metric. The shared
// columns are set for its first row, and repeated when it ends.
type group struct {
	firstRow int
	notes    noteMark
}

func (b *Builder) beginGroup() group { return group{b.batch.Len, b.notes.mark()} }

func (b *Builder) endGroup(g group, shared ...*schema.Column) {
	for _, c := range shared {
		v := b.batch.Vector(c)
		if b.batch.Len == g.firstRow {
			v.refs = v.refs[:min(len(v.refs), g.firstRow)]
		}
		v.repeat(g.firstRow, b.batch.Len)
	}
	b.notes.rewind(g.notes)
}

func (b *Builder) beginResource(resource pcommon.Resource, schemaURL string) group {
	g, t := b.beginGroup(), b.batch.Table
	b.setMap(t.Resource, resource.Attributes())
	b.setService(resource.Attributes())
	b.setText(t.ResourceSchemaURL, schemaURL)
	b.setWord(t.ResourceDropped, int64(resource.DroppedAttributesCount()))
	b.setEntities(entity.ResourceEntityRefs(resource))
	return g
}

func (b *Builder) endResource(g group) {
	t := b.batch.Table
	b.endGroup(g, t.Resource, t.Service, t.ResourceSchemaURL, t.ResourceDropped, t.ResourceEntities)
}

func (b *Builder) beginScope(scope pcommon.InstrumentationScope, schemaURL string) group {
	g, t := b.beginGroup(), b.batch.Table
	b.setText(t.ScopeName, scope.Name())
	b.setText(t.ScopeVersion, scope.Version())
	b.setMap(t.ScopeAttributes, scope.Attributes())
	b.setWord(t.ScopeDropped, int64(scope.DroppedAttributesCount()))
	b.setText(t.ScopeSchemaURL, schemaURL)
	return g
}

func (b *Builder) endScope(g group) {
	t := b.batch.Table
	b.endGroup(g, t.ScopeName, t.ScopeVersion, t.ScopeAttributes, t.ScopeDropped, t.ScopeSchemaURL)
}

// endRow stores the row's notes, with those of its groups, and moves to the next row.
func (b *Builder) endRow(groupNotes noteMark) {
	if b.notes.count > 0 {
		b.scratch = append(append(append(b.scratch[:0], '['), b.notes.json...), ']')
		b.setBytes(b.batch.Table.Repairs, b.scratch)
		for kinds := b.notes.kinds; kinds != 0; kinds &= kinds - 1 {
			b.Repairs[bits.TrailingZeros32(kinds)]++
		}
		b.notes.rewind(groupNotes)
	}
	b.batch.Len++
}

func (b *Builder) setService(resource pcommon.Map) {
	name := ""
	for key, value := range resource.All() {
		if key != "service.name" {
			continue
		}
		switch value.Type() {
		case pcommon.ValueTypeStr, pcommon.ValueTypeInt, pcommon.ValueTypeDouble, pcommon.ValueTypeBool:
			name = value.AsString()
		default:
			name = ""
		}
	}
	service := b.batch.Table.Service
	if name == "" {
		b.notes.add(MissingService, place{field: service.Name}, nil)
		name = UnknownService
	}
	b.setText(service, name)
}

func (b *Builder) setEntities(refs entity.EntityRefSlice) {
	if refs.Len() == 0 {
		return
	}
	column := b.batch.Table.ResourceEntities
	out := b.beginArray(column)
	for i, ref := range refs.All() {
		out = b.appendString(append(appendComma(out, i), `{"type":`...), ref.Type())
		out = b.appendString(append(out, `,"schema_url":`...), ref.SchemaUrl())
		out = b.appendStrings(append(out, `,"id_keys":`...), ref.IdKeys())
		out = b.appendStrings(append(out, `,"description_keys":`...), ref.DescriptionKeys())
		out = append(out, '}')
	}
	b.endArray(column, out)
}

func (b *Builder) appendStrings(out []byte, list pcommon.StringSlice) []byte {
	out = append(out, '[')
	for i, s := range list.All() {
		out = b.appendString(appendComma(out, i), s)
	}
	return append(out, ']')
}

// setTime stores the record's time. fallback replaces a time that is missing,
// and arrival one that is too far ahead.
func (b *Builder) setTime(t, fallback pcommon.Timestamp) {
	table := b.batch.Table
	at := place{field: table.Time.Name}
	if t == 0 {
		b.notes.add(MissingTime, at, nil)
		t = fallback
	}
	if t > b.arrival+MaxFuture {
		b.notes.addUint(FutureTime, at, uint64(t))
		t = 0
	}
	if t == 0 {
		t = b.arrival
	}
	b.setTimestamp(table.Time, table.TimeNanos, t)
}

// setTimestamp stores any OTLP time exactly, and zero as NULL.
func (b *Builder) setTimestamp(micros, nanos *schema.Column, t pcommon.Timestamp) {
	if t != 0 {
		b.setWord(micros, int64(t/1000))
		b.setWord(nanos, int64(t%1000))
	}
}

// setEnum stores the name of an enum's value, where the empty name is NULL.
// A number that OTLP does not define is stored as the zero value.
func (b *Builder) setEnum(c *schema.Column, names []string, value int32) {
	if value < 0 || int(value) >= len(names) {
		b.notes.addInt(UnknownEnum, place{field: c.Name}, int64(value))
		value = 0
	}
	if names[value] != "" {
		b.setConstant(c, names[value])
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
		b.at = place{field: c.Name}
		s = b.text(s)
	}
	b.setConstant(c, s)
}

func (b *Builder) setMap(c *schema.Column, m pcommon.Map) {
	b.at = place{field: c.Name}
	b.scratch = b.appendMap(b.scratch[:0], m, 0)
	b.setBytes(c, b.scratch)
}

func (b *Builder) beginArray(c *schema.Column) []byte {
	b.at = place{field: c.Name}
	return append(b.scratch[:0], '[')
}

func (b *Builder) endArray(c *schema.Column, out []byte) {
	out = append(out, ']')
	b.setBytes(c, out)
	b.scratch = out
}

func (b *Builder) setTraceID(c *schema.Column, id pcommon.TraceID) {
	if !id.IsEmpty() {
		b.scratch = hex.AppendEncode(b.scratch[:0], id[:])
		b.setBytes(c, b.scratch)
	}
}

func (b *Builder) setSpanID(c *schema.Column, id pcommon.SpanID) {
	if !id.IsEmpty() {
		b.scratch = hex.AppendEncode(b.scratch[:0], id[:])
		b.setBytes(c, b.scratch)
	}
}

// appendIDs appends the members trace_id and span_id, each with a comma after it, unless it is absent.
func appendIDs(out []byte, trace pcommon.TraceID, span pcommon.SpanID) []byte {
	if !trace.IsEmpty() {
		out = append(hex.AppendEncode(append(out, `"trace_id":"`...), trace[:]), `",`...)
	}
	if !span.IsEmpty() {
		out = append(hex.AppendEncode(append(out, `"span_id":"`...), span[:]), `",`...)
	}
	return out
}
