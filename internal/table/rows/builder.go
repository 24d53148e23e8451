package rows

import (
	"math/bits"
	"time"

	"github.com/tarnhq/tarn/internal/otlp/record"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// Builder turns one request at a time into a batch. It knows no wire format, and makes or notes every repair,
// so all protocols store the same rows for the same telemetry. It is a record.Sink between Begin and Finish.
//
// The builder reuses all its memory, so a record that needs no repair allocates nothing, and a batch is valid only until
// the next Begin. The zero value is ready. It is not safe for concurrent use.
type Builder struct {
	// Repairs counts the rows that were repaired since Begin.
	Repairs RepairCounts

	record.Scratch
	valueEncoder
	batches map[*schema.Table]*Batch
	batch   *Batch
	arrival uint64 // in Unix nanoseconds
	scratch []byte
	series  seriesHasher

	// A request has an identity only if one of these tells it from the next that is like it.
	// distinct says that a point has a time, or that a span has a time or an id.
	distinct bool
	logTimes logTimes

	// The groups that are open.
	resourceGroup, scopeGroup, metricGroup group
	metricType                             record.MetricType
	// verbatim says that the scope is that of Prometheus's own series.
	verbatim bool
	// sharedNotes is the end of the open groups' notes, which each of their rows repeats.
	sharedNotes noteMark
}

// Begin starts a request for a table. The time of its arrival stands in for times that are missing or absurd.
func (b *Builder) Begin(table *schema.Table, arrival time.Time) {
	if b.batches == nil {
		b.batches = map[*schema.Table]*Batch{}
	}
	if b.batches[table] == nil {
		b.batches[table] = NewBatch(table)
	}
	b.batch = b.batches[table]
	b.batch.Reset()
	b.arrival = uint64(arrival.UnixNano())
	b.Repairs = RepairCounts{}
	b.notes.rewind(noteMark{})
	b.notes.originals.reset()
	b.distinct = false
	b.logTimes = logTimes{}
}

// Finish returns the rows. It drops every reference to the request, which a pooled builder would keep alive.
func (b *Builder) Finish() *Batch {
	b.Release()
	return b.batch
}

// group is a run of rows that share a resource, a scope or a metric. The shared
// columns are set for its first row, and repeated when it ends.
type group struct {
	firstRow int
	notes    noteMark
}

func (b *Builder) beginGroup() group {
	b.notes.ofGroup = true
	return group{b.batch.Len, b.notes.mark()}
}

// beginRows follows the heading of the innermost group.
func (b *Builder) beginRows() {
	b.notes.ofGroup = false
	b.sharedNotes = b.notes.mark()
}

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

// endRow stores the row's notes, with those of its groups, and moves to the next row.
func (b *Builder) endRow() {
	if b.notes.count > 0 {
		b.setNotes()
		for kinds := b.notes.kinds; kinds != 0; kinds &= kinds - 1 {
			b.Repairs[bits.TrailingZeros32(kinds)]++
		}
		b.notes.rewind(b.sharedNotes)
	}
	b.batch.Len++
}

// setNotes pays only for notes that are copied, which those equal to the last row's are not.
func (b *Builder) setNotes() {
	if b.account.failure != nil {
		return
	}
	column := b.batch.Table.Repairs
	v := b.batch.Vector(column)
	before := v.copied
	b.endArray(column, append(b.beginArray(column), b.notes.json...))
	b.account.spend(noteCost * (v.copied - before))
}
