package rows

import (
	"slices"
	"strconv"

	"github.com/tarnhq/tarn/internal/otlp/record"
)

// Repair is a way in which awkward input is mended.
type Repair uint8

// The repairs. Their names are stored, and docs/schema.md lists them. A repair is made by the Builder's setter for
// its column, which calls notes.add. That puts it in the row's repairs and in tarn_ingest_repairs_total.
const (
	MissingTime Repair = iota
	FutureTime
	InvalidEnd
	MissingService
	InvalidUTF8
	RepeatedKey
	UnknownEnum
	NoRecordedValue
	TooLong
	TooManyKeys
	TooDeep
	TimeUnit
	// A decoder makes these, and the builder notes them.
	IDSpelling
	InvalidID
	WrongType
	InvalidValue
	UnfitHistogram
	repairKinds
)

var repairNames = [repairKinds]string{
	MissingTime:     "missing_time",
	FutureTime:      "future_time",
	InvalidEnd:      "invalid_end",
	MissingService:  "missing_service",
	InvalidUTF8:     "invalid_utf8",
	RepeatedKey:     "repeated_key",
	UnknownEnum:     "unknown_enum",
	NoRecordedValue: "no_recorded_value",
	TooLong:         "too_long",
	TooManyKeys:     "too_many_keys",
	TooDeep:         "too_deep",
	TimeUnit:        "time_unit",
	IDSpelling:      record.IDSpelling,
	InvalidID:       record.InvalidID,
	WrongType:       record.WrongType,
	InvalidValue:    record.InvalidValue,
	UnfitHistogram:  "unfit_histogram",
}

func (r Repair) String() string { return repairNames[r] }

// RepairCounts counts the rows that had each repair.
type RepairCounts [repairKinds]int

// The limits on what is stored. Each is far above real use; past it, input is cut and noted.
const (
	MaxTextBytes = record.MaxTextBytes
	MaxKeys      = record.MaxKeys
	MaxFuture    = 24 * 60 * 60 * 1e9 // nanoseconds past arrival
)

const (
	// maxNotes bounds the notes of one row, but for the first note of each kind.
	maxNotes = 32
	// maxNotedBytes bounds an original value or a key that is copied into a note.
	maxNotedBytes = 256
	// maxSharedBytes bounds the notes of a resource, a scope and a metric together, since each of their rows may get a copy.
	// Past it there is only the first note of each kind, with no key and no original.
	maxSharedBytes = 512
)

// notes collects what was mended, as JSON objects joined by commas. Notes about a
// resource, scope or metric stay at the front while each of its rows adds its own.
type notes struct {
	json  []byte
	count int
	kinds uint32
	// ofGroup is set while notes are about a resource, a scope or a metric.
	ofGroup bool

	// originals is for the request's identity, and is never rewound.
	originals originals
}

// Each repair has a bit in notes.kinds, so this stops compiling when they are too many.
const _ = uint32(1 << (repairKinds - 1))

// noteMark is a state of notes to return to.
type noteMark struct {
	size, count int
	kinds       uint32
}

func (n *notes) mark() noteMark { return noteMark{len(n.json), n.count, n.kinds} }

func (n *notes) rewind(m noteMark) {
	n.json = n.json[:m.size]
	n.count = m.count
	n.kinds = m.kinds
}

// place is where in a record a repair was made.
type place struct {
	field string
	key   string // the attribute, if any
}

// add notes a repair. original is JSON, or nil. If it is not all that the repair loses, the caller gives the rest to originals.
func (n *notes) add(repair Repair, at place, original []byte) {
	n.originals.addRepair(repair, at, original)
	if n.count >= maxNotes && n.kinds&(1<<repair) != 0 {
		return
	}
	before := n.mark()
	n.write(repair, at, original)
	if n.ofGroup && len(n.json) > maxSharedBytes {
		n.rewind(before)
		if n.kinds&(1<<repair) == 0 {
			n.write(repair, place{field: at.field}, nil)
		}
	}
}

func (n *notes) write(repair Repair, at place, original []byte) {
	if n.count > 0 {
		n.json = append(n.json, ',')
	}
	n.count++
	n.kinds |= 1 << repair
	n.json = append(n.json, `{"repair":"`...)
	n.json = append(n.json, repair.String()...)
	n.json = append(n.json, `","field":"`...)
	n.json = append(n.json, at.field...)
	n.json = append(n.json, '"')
	if at.key != "" && len(at.key) <= maxNotedBytes {
		n.json = AppendJSONString(append(n.json, `,"key":`...), at.key)
	}
	if original != nil && len(original) <= maxNotedBytes {
		n.json = append(n.json, `,"original":`...)
		n.json = append(n.json, original...)
	}
	n.json = append(n.json, '}')
}

func (n *notes) addUint(repair Repair, at place, original uint64) {
	var digits [20]byte
	n.add(repair, at, strconv.AppendUint(digits[:0], original, 10))
}

func (n *notes) addInt(repair Repair, at place, original int64) {
	var digits [20]byte
	n.add(repair, at, strconv.AppendInt(digits[:0], original, 10))
}

// takeNotes moves what a decoder has mended from a record's attributes to its notes.
func (b *Builder) takeNotes(attributes *record.Values) {
	for _, note := range attributes.TakeNotes() {
		var original []byte
		if note.Original != "" {
			original = AppendJSONString(nil, note.Original)
		}
		b.notes.add(Repair(slices.Index(repairNames[:], note.Repair)), place{note.Field, note.Key}, original)
	}
}
