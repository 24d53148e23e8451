package otlpdecode

import (
	"iter"
	"slices"
)

// jsonValue is a value in text whose syntax has been checked, to be read in any order. The zero value is absent.
type jsonValue struct{ start lexer }

func (v jsonValue) present() bool { return v.opening() != 0 }

// opening is the first byte, and zero if the value is absent.
func (v jsonValue) opening() byte { return v.start.peek() }

// text is the contents of a string, and any other value as it was written.
func (v jsonValue) text() string {
	switch v.opening() {
	case 0:
		return ""
	case '"':
		return v.start.quoted()
	default:
		return v.start.skip()
	}
}

// value passes the value that comes next.
func (l *lexer) value() jsonValue {
	l.peek()
	v := jsonValue{*l}
	l.skip()
	return v
}

// members visits those of an object that are not null, for as long as the budget lasts.
func (t *transcoder) members(object jsonValue) iter.Seq2[string, jsonValue] {
	return func(yield func(string, jsonValue) bool) {
		l := object.start
		if !l.take('{') {
			return
		}
		for first := true; t.failure == nil && l.more('}', first); first = false {
			key := l.key()
			member := l.value()
			if member.opening() != 'n' && !yield(key, member) {
				return
			}
		}
	}
}

// pick finds some of an object's members.
func (t *transcoder) pick(object jsonValue, keys ...string) map[string]jsonValue {
	found := map[string]jsonValue{}
	for key, member := range t.members(object) {
		if slices.Contains(keys, key) {
			found[key] = member
		}
	}
	return found
}

// elements visits those of an array. Any other value is a list of one.
func (t *transcoder) elements(list jsonValue) iter.Seq[jsonValue] {
	return func(yield func(jsonValue) bool) {
		l := list.start
		if !l.take('[') {
			if list.present() {
				yield(list)
			}
			return
		}
		for first := true; t.failure == nil && l.more(']', first); first = false {
			if !yield(l.value()) {
				return
			}
		}
	}
}

// set writes a value as a field, if it is present.
func (t *transcoder) set(field *jsonField, v jsonValue) {
	if v.present() {
		t.lexer = v.start
		t.element(field)
	}
}
