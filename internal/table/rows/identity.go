package rows

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/tarnhq/tarn/internal/otlp/record"
)

// Identity is a hash of a request's tenant, table and content as it was sent, by which a retry is known.
// The zero value is none: such a request is stored as often as it comes.
type Identity [16]byte

// AppendIdentified follows Finish. It appends the batch's binary form, and returns the request's identity.
//
// The binary form is the same for every protocol and encoding, so most of the identity is a hash of those bytes. It leaves
// out the columns that can depend on the time of arrival, and takes in what the builder has gathered of the originals.
func (b *Builder) AppendIdentified(out []byte, tenant string) ([]byte, Identity) {
	t := b.batch.Table
	if !b.distinct && !b.logTimes.identify {
		return b.batch.AppendBinary(out), Identity{}
	}
	sent := &b.notes.originals
	unhashed := len(out)
	out = b.batch.appendLen(out)
	for _, c := range t.Columns {
		start := len(out)
		out = b.batch.appendColumn(out, c)
		if c == t.Time || c == t.TimeNanos || c == t.Repairs {
			sent.addText(asString(out[unhashed:start]))
			unhashed = len(out)
		}
	}
	sent.addText(asString(out[unhashed:]))
	sent.addText(t.Name)
	sent.addText(tenant)
	return out, sent.sum()
}

// isDistinct reports a span that has something to tell it from the next one of the same work.
func isDistinct(span *record.Span) bool {
	return span.Start != 0 || span.End != 0 || span.SpanID != record.SpanID{} || span.TraceID != record.TraceID{}
}

// originals gathers, in order, what was sent and the rows may not show: each row's time, and all that a repair replaced or cut off.
type originals struct{ gathered []byte }

const (
	// Each item starts with a tag.
	wordTag, textTag = 'w', 't'
	// maxGathered is the size past which the items are replaced by their hash.
	maxGathered = 64 << 10
)

func (o *originals) reset() { o.gathered = o.gathered[:0] }

func (o *originals) sum() Identity { return xxh3.Hash128(o.gathered).Bytes() }

func (o *originals) addWord(word uint64) {
	o.gathered = binary.LittleEndian.AppendUint64(append(o.gathered, wordTag), word)
	if len(o.gathered) > maxGathered {
		o.fold()
	}
}

func (o *originals) addText(text string) {
	hash := xxh3.HashString128(text).Bytes()
	o.gathered = append(append(o.gathered, textTag), hash[:]...)
	if len(o.gathered) > maxGathered {
		o.fold()
	}
}

func (o *originals) fold() {
	sum := o.sum()
	o.gathered = append(o.gathered[:0], sum[:]...)
}

// addTree takes the value at a position, with all that it holds.
func (o *originals) addTree(list []record.Value, at int) {
	for _, v := range list[at:record.Next(list, at)] {
		o.addWord(uint64(v.Nested)<<8 | uint64(v.Kind))
		o.addWord(uint64(v.Word))
		o.addText(v.Key)
		o.addText(v.Text)
	}
}

// addRepair leaves out those of a record's time, which is gathered as it was sent: whether it lies in the future depends on its arrival.
func (o *originals) addRepair(repair Repair, at place, original []byte) {
	if repair == MissingTime || repair == FutureTime {
		return
	}
	o.addWord(uint64(repair))
	o.addText(at.field)
	o.addText(at.key[:min(len(at.key), maxNotedBytes)])
	o.addText(asString(original))
}

// logTimes finds out whether the times of a request's logs give it an identity. A program can well write the same line twice
// in a millisecond, and send each by itself. It cannot do so at one finer time, nor go back to the first of two times.
//
// One line's time and observed time do not count as two, since a second line could have both.
type logTimes struct {
	time, observed uint64 // the first of each that was set
	identify       bool
}

func (l *logTimes) add(log *record.Log) {
	if l.identify {
		return
	}
	time := log.Time
	if time == 0 {
		time = log.ObservedTime
	}
	l.compare(&l.time, time)
	l.compare(&l.observed, log.ObservedTime)
}

func (l *logTimes) compare(first *uint64, nanos uint64) {
	const millisecond = 1e6
	if *first == 0 {
		*first = nanos
	}
	if nanos%millisecond != 0 || nanos != 0 && nanos != *first {
		l.identify = true
	}
}
