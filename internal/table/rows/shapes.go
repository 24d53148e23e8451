package rows

import (
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// A shape is the keys of a map as they were sent, with the way to write them. Senders use few
// shapes, so remembering them spares most maps a check of each key and a sort.
type shape struct {
	keys []string
	// order lists the keys by their bytes, and prefixes has what comes before the value of each.
	order    []int
	prefixes []string
}

// These bound the memory of an encoder's shapes to some megabytes at worst.
const shapeSlots, maxShapeKeys, maxShapeKeyBytes = 256, 64, 64

// appendKnownShape is appendMap for a map at the top, whose keys need no repair. It reports false for any other.
func (e *valueEncoder) appendKnownShape(out []byte, m pcommon.Map) (_ []byte, done bool) {
	if m.Len() > maxShapeKeys {
		return out, false
	}
	var digest uint32
	e.keys, e.values = e.keys[:0], e.values[:0]
	for key, value := range m.All() {
		e.keys, e.values = append(e.keys, key), append(e.values, value)
		if key != "" {
			digest = (digest + uint32(len(key))<<8 + uint32(key[len(key)-1])) * 0x9e3779b1
		}
	}
	slot := &e.shapes[digest>>16%shapeSlots]
	if *slot == nil || !slices.Equal((*slot).keys, e.keys) {
		made := newShape(e.keys)
		if made == nil {
			return out, false
		}
		*slot = made
	}
	outerKey := e.at.key
	for i, at := range (*slot).order {
		e.at.key = e.keys[at]
		out = e.appendValue(append(out, (*slot).prefixes[i]...), e.values[at], 1)
	}
	e.at.key = outerKey
	return append(out, '}'), true
}

func newShape(keys []string) *shape {
	if slices.ContainsFunc(keys, func(key string) bool { return len(key) > maxShapeKeyBytes || !isPlain(key) }) {
		return nil
	}
	s := &shape{keys: slices.Clone(keys), order: make([]int, len(keys)), prefixes: make([]string, len(keys))}
	for i := range s.order {
		s.order[i] = i
	}
	slices.SortFunc(s.order, func(a, b int) int { return strings.Compare(keys[a], keys[b]) })
	before := "{"
	for i, at := range s.order {
		if i > 0 && keys[at] == keys[s.order[i-1]] {
			return nil
		}
		s.prefixes[i], before = before+`"`+keys[at]+`":`, ","
	}
	return s
}
