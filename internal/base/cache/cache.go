// Package cache is the one kind of cache that Tarn keeps in memory. All of them share one budget, taken from TARN_MEMORY.
package cache

import (
	"cmp"
	"math"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	// entryOverhead is what an entry costs besides its value.
	entryOverhead = 256
	// minEntries keeps one large entry from evicting all the others.
	minEntries  = 4
	defaultIdle = 10 * time.Minute
)

// Options says how much a Cache may hold, and for how long.
type Options struct {
	// Share is the most that it takes of the budget, between 0 and 1.
	// It keeps what is plentiful, such as pages, from pushing out what every query needs.
	Share float64
	// LargeEntries lets one entry take all of that share, and not only a quarter.
	// It is for values that each query would otherwise make again, at a cost that grows with their size.
	LargeEntries bool
	// Idle is how long its entries outlive its last use, at least. They are gone after twice that. Zero means 10 minutes.
	Idle time.Duration
	// Budget is that of the process if it is nil.
	Budget *Budget
}

// Cache evicts its least recently used entries, one at a time, when it exceeds its share or the budget is full.
// Values are shared between callers, who must not change them. It is safe for concurrent use.
type Cache[Key comparable, Value any] struct {
	budget *Budget
	limit  int
	// maxEntry is the size of the largest value that it keeps.
	maxEntry int
	idle     time.Duration

	// budget.mu guards these.
	entries *simplelru.LRU[Key, entry[Value]]
	bytes   int
	// used says that it was asked since the idle timer last fired.
	used bool
}

type entry[Value any] struct {
	value Value
	bytes int
}

// New returns an empty cache.
func New[Key comparable, Value any](options Options) *Cache[Key, Value] {
	budget := options.Budget
	if budget == nil {
		budget = processBudget()
	}
	c := &Cache[Key, Value]{budget: budget, limit: int(options.Share * float64(budget.limit)), idle: cmp.Or(options.Idle, defaultIdle)}
	c.maxEntry = c.limit/minEntries - entryOverhead
	if options.LargeEntries {
		c.maxEntry = c.limit - entryOverhead
	}
	c.entries, _ = simplelru.NewLRU(math.MaxInt, c.release) // it fails only for a size below one
	return c
}

// Limit is its share of the budget, in bytes.
func (c *Cache[Key, Value]) Limit() int { return c.limit }

// MaxEntryBytes is the size of the largest value that Put keeps.
func (c *Cache[Key, Value]) MaxEntryBytes() int { return c.maxEntry }

// Get returns the value of a key, and makes it the most recently used.
func (c *Cache[Key, Value]) Get(key Key) (Value, bool) {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	c.used = true
	found, present := c.entries.Get(key)
	return found.value, present
}

// Put replaces the value of a key with one that holds this many bytes. If that is too large, the key has no value afterwards.
func (c *Cache[Key, Value]) Put(key Key, value Value, bytes int) {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	c.entries.Remove(key)
	if bytes > c.MaxEntryBytes() {
		return
	}
	if _, joined := c.budget.members[c]; !joined {
		c.budget.members[c] = struct{}{}
		time.AfterFunc(c.idle, c.dropIfIdle)
	}
	bytes += entryOverhead
	c.entries.Add(key, entry[Value]{value, bytes})
	c.bytes += bytes
	c.budget.bytes += bytes
	for c.bytes > c.limit {
		c.evictOldest()
	}
	c.budget.makeRoom()
}

// Remove forgets a key.
func (c *Cache[Key, Value]) Remove(key Key) {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	c.entries.Remove(key)
}

// release is called for each entry that leaves.
func (c *Cache[Key, Value]) release(_ Key, e entry[Value]) {
	c.bytes -= e.bytes
	c.budget.bytes -= e.bytes
}

func (c *Cache[Key, Value]) fullness() float64 { return float64(c.bytes) / float64(c.limit) }
func (c *Cache[Key, Value]) evictOldest()      { c.entries.RemoveOldest() }

// dropIfIdle lets a Tarn that nobody queries give its memory back.
func (c *Cache[Key, Value]) dropIfIdle() {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	if c.used {
		c.used = false
		time.AfterFunc(c.idle, c.dropIfIdle)
		return
	}
	c.entries.Purge()
	delete(c.budget.members, c)
}
