package buffers

import (
	"slices"
	"sync"
	"time"
)

// Spares keeps the large scratch space of work that recurs, such as a flush. A sync.Pool would keep a copy for each
// processor, and lose all of them whenever two collections came between two uses. The zero value is ready.
type Spares[T any] struct {
	mu sync.Mutex
	// kept is oldest first. While it is not empty, a call of expire is due.
	kept     []spare[T]
	expiring bool
}

type spare[T any] struct {
	item  *T
	since time.Time
}

// keptFor is several times the pause between two flushes.
const keptFor = 5 * time.Second

// Get returns the item that was put last, or a zero one.
func (s *Spares[T]) Get() *T {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := len(s.kept) - 1
	if last < 0 {
		return new(T)
	}
	item := s.kept[last].item
	s.kept = slices.Delete(s.kept, last, last+1)
	return item
}

// Put takes back an item.
func (s *Spares[T]) Put(item *T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kept = append(s.kept, spare[T]{item, time.Now()})
	if !s.expiring {
		s.expiring = true
		time.AfterFunc(keptFor, s.expire)
	}
}

func (s *Spares[T]) expire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kept = slices.DeleteFunc(s.kept, func(kept spare[T]) bool { return time.Since(kept.since) >= keptFor })
	s.expiring = len(s.kept) > 0
	if s.expiring {
		time.AfterFunc(keptFor-time.Since(s.kept[0].since), s.expire)
	}
}
