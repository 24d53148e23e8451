package rows

import (
	"slices"
	"strings"

	"github.com/tarnhq/tarn/internal/otlp/record"
)

// A shape is the keys of a map as they were sent, with the way to write them. Senders use few
// shapes, so remembering them spares most maps a check of each key and a sort.
type shape struct {
	keys    []string
	members []shapeMember // in the byte order of their keys
}

type shapeMember struct {
	// prefix is all that comes before the value: a brace or a comma, the quoted key, and a colon.
	prefix string
	// sent is the index in keys.
	sent int
}

// These bound the memory of an encoder's shapes to some megabytes at worst.
const (
	shapeSlots       = 256
	maxShapeKeys     = 64
	maxShapeKeyBytes = 64
)

// shapeTable is a hash table in which a new shape takes the slot of an old one. It belongs to one encoder, and has no lock.
type shapeTable struct {
	slots [shapeSlots]*shape
	// positions says where the value of each key is, in the map that find saw last.
	positions [maxShapeKeys]int32
	// last is the shape of that map, if it had one and nothing was nested in it.
	last *shape
}

// find returns nil for a map whose keys are too many, repeat, or need a repair or escaping.
func (t *shapeTable) find(entries []record.Value) *shape {
	// Neighbouring records mostly have the same keys.
	if t.last != nil && t.last.matchesFlat(entries) {
		return t.last
	}
	found := t.lookUp(entries)
	t.last = nil
	if found != nil && len(found.keys) == len(entries) {
		t.last = found
	}
	return found
}

func (t *shapeTable) lookUp(entries []record.Value) *shape {
	var digest uint32
	count := 0
	for at := 0; at < len(entries); at = record.Next(entries, at) {
		if count == maxShapeKeys {
			return nil
		}
		t.positions[count] = int32(at)
		count++
		if key := entries[at].Key; key != "" {
			digest = (digest + uint32(len(key))<<8 + uint32(key[len(key)-1])) * 0x9e3779b1
		}
	}
	positions := t.positions[:count]
	slot := &t.slots[digest>>16%shapeSlots]
	if *slot != nil && (*slot).matches(entries, positions) {
		return *slot
	}
	made := newShape(entries, positions)
	if made != nil {
		*slot = made
	}
	return made
}

func (s *shape) matches(entries []record.Value, positions []int32) bool {
	if len(s.keys) != len(positions) {
		return false
	}
	for i, at := range positions {
		if entries[at].Key != s.keys[i] {
			return false
		}
	}
	return true
}

// matchesFlat is matches for a map with nothing nested in it, and false for any other.
func (s *shape) matchesFlat(entries []record.Value) bool {
	if len(s.keys) != len(entries) {
		return false
	}
	for i, key := range s.keys {
		if entries[i].Key != key || entries[i].Nested != 0 {
			return false
		}
	}
	return true
}

func newShape(entries []record.Value, positions []int32) *shape {
	for _, at := range positions {
		key := entries[at].Key
		if len(key) > maxShapeKeyBytes || !isPlain(key) {
			return nil
		}
	}
	members := make([]shapeMember, len(positions))
	for i := range members {
		members[i].sent = i
	}
	keyOf := func(m shapeMember) string { return entries[positions[m.sent]].Key }
	slices.SortFunc(members, func(a, b shapeMember) int { return strings.Compare(keyOf(a), keyOf(b)) })

	keys := make([]string, len(positions))
	opening := `{"`
	for i, m := range members {
		key := keyOf(m)
		if i > 0 && key == keyOf(members[i-1]) {
			return nil
		}
		prefix := opening + key + `":`
		members[i].prefix = prefix
		// The shape outlives the request, whose keys may be views of a buffer that is then reused.
		keys[m.sent] = prefix[len(opening):][:len(key)]
		opening = `,"`
	}
	return &shape{keys, members}
}
