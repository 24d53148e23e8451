package cache

import (
	"sync"

	"github.com/tarnhq/tarn/internal/base/memory"
)

// Budget is the memory that some caches may hold together.
//
// Its one mutex guards all of those caches, since an entry put in one can evict an entry of another.
// Nothing slow runs under it.
type Budget struct {
	limit int

	mu    sync.Mutex
	bytes int
	// members are the caches that may hold something. An idle cache leaves, and so needs no closing.
	members map[member]struct{}
}

// member is a Cache of any type. Its methods need the budget's mutex.
type member interface {
	fullness() float64
	evictOldest()
}

// NewBudget is for tests. Tarn's own caches share the budget of the process.
func NewBudget(bytes int) *Budget {
	return &Budget{limit: bytes, members: map[member]struct{}{}}
}

var processBudget = sync.OnceValue(func() *Budget {
	return NewBudget(int(memory.Caches.Size()))
})

// makeRoom evicts from whichever cache uses the most of its share, until all fit.
func (b *Budget) makeRoom() {
	for b.bytes > b.limit {
		var fullest member
		for m := range b.members {
			if fullest == nil || m.fullness() > fullest.fullness() {
				fullest = m
			}
		}
		fullest.evictOldest()
	}
}
