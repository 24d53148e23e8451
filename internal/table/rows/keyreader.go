package rows

import (
	"iter"
	"strings"
)

// KeyReader is Members for many objects, whose keys its user turns into something else. The next key is
// mostly the one that followed last time, and then needs neither a scan nor a look-up. It refers to the objects.
type KeyReader[T any] struct {
	// Describe takes a key as Members yields it. It is called at least once for each.
	Describe func(key string) T
	known    map[string]*knownKey[T]
	// start is what comes before an object's first key.
	start knownKey[T]
}

type knownKey[T any] struct {
	// prefix is the key with its quotes and colon.
	prefix      string
	description T
	next        *knownKey[T]
}

// maxKnownKeys bounds the memory that keys with ids in them take.
const maxKnownKeys = 4096

// Members yields the description of each key, and its value.
func (r *KeyReader[T]) Members(object string) iter.Seq2[T, string] {
	return func(yield func(T, string) bool) {
		previous := &r.start
		for at := 1; at < len(object) && object[at] == '"'; {
			key := previous.next
			if key == nil || !strings.HasPrefix(object[at:], key.prefix) {
				colon := skipString(object, at)
				if colon >= len(object) {
					return
				}
				key = r.find(object[at : colon+1])
				previous.next = key
			}
			at += len(key.prefix)
			end := skipValue(object, at)
			if !yield(key.description, object[at:end]) {
				return
			}
			previous, at = key, end+1
		}
	}
}

func (r *KeyReader[T]) find(prefix string) *knownKey[T] {
	key := r.known[prefix]
	if key != nil {
		return key
	}
	if r.known == nil || len(r.known) == maxKnownKeys {
		r.known, r.start.next = map[string]*knownKey[T]{}, nil
	}
	key = &knownKey[T]{prefix: prefix, description: r.Describe(prefix[1 : len(prefix)-2])}
	r.known[prefix] = key
	return key
}
