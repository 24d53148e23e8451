package pages

import (
	"math"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/tarnhq/tarn/internal/storage/sidecar"
)

const (
	// outlineBytes holds the footers and page lists of some hundred million rows.
	outlineBytes = 24 << 20
	contentBytes = 64 << 20
	// TraceMapBytes holds six million traces.
	TraceMapBytes = 32 << 20
	// LargestTraceMap is what its shelf takes as one entry.
	LargestTraceMap = TraceMapBytes/entryShare - entryBytes
	// entryShare keeps one entry from emptying a shelf.
	entryShare = 4
	// contentIdle is how long pages outlive the last query.
	contentIdle = 20 * time.Second
	outlineIdle = 10 * time.Minute
	// entryBytes is what an entry costs besides its value.
	entryBytes = 256
)

// Cache holds decoded parts of files and inlined slices. Neither ever changes, so nothing in it goes stale.
// It is safe for concurrent use.
type Cache struct {
	// They are apart so that pages, which are many, cannot push out what every query needs.
	outlines, contents, traceMaps *shelf
	decoders                      sync.Pool
}

// NewCache returns an empty one.
func NewCache() *Cache {
	return &Cache{outlines: newShelf(outlineBytes, outlineIdle), contents: newShelf(contentBytes, contentIdle), traceMaps: newShelf(TraceMapBytes, contentIdle)}
}

// TraceMap is what KeepTraceMap was given for a file, or nil.
func (c *Cache) TraceMap(key string) *sidecar.TraceMap {
	traces, _ := c.traceMaps.get(place{key: key}).(*sidecar.TraceMap)
	return traces
}

// KeepTraceMap remembers where a file may have each trace.
func (c *Cache) KeepTraceMap(key string, traces *sidecar.TraceMap) {
	c.traceMaps.put(place{key: key}, traces, traces.Bytes())
}

// SidecarDirectory is what KeepSidecarDirectory was last given for a file, or nil.
func (c *Cache) SidecarDirectory(key string) *sidecar.Directory {
	directory, _ := c.outlines.get(place{key: key}).(*sidecar.Directory)
	return directory
}

// KeepSidecarDirectory remembers where the chunks of a file's sidecar lie.
func (c *Cache) KeepSidecarDirectory(key string, directory *sidecar.Directory) {
	c.outlines.put(place{key: key}, directory, directory.Bytes())
}

// ForgetSidecarDirectory is for a sidecar that has failed, since a repair can replace it.
func (c *Cache) ForgetSidecarDirectory(key string) { c.outlines.remove(place{key: key}) }

// place is where something starts in a file.
type place struct {
	key    string
	offset int64
}

type entry struct {
	value any
	bytes int
}

// shelf drops the least recently used entries when it is full, and all when it has not been used for a while.
type shelf struct {
	limit int
	idle  time.Duration

	mu      sync.Mutex
	entries *simplelru.LRU[place, entry]
	bytes   int
	used    bool
	watched bool
}

func newShelf(limit int, idle time.Duration) *shelf {
	s := &shelf{limit: limit, idle: idle}
	s.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ place, e entry) { s.bytes -= e.bytes }) // it fails only for a size below one
	return s
}

func (s *shelf) get(at place) any {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.used = true
	found, _ := s.entries.Get(at)
	return found.value
}

func (s *shelf) put(at place, value any, bytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	bytes += entryBytes
	if bytes > s.limit/entryShare {
		return
	}
	s.entries.Remove(at)
	s.entries.Add(at, entry{value, bytes})
	s.bytes += bytes
	for s.bytes > s.limit {
		s.entries.RemoveOldest()
	}
	if !s.watched {
		s.watched = true
		time.AfterFunc(s.idle, s.dropIfIdle)
	}
}

func (s *shelf) remove(at place) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries.Remove(at)
}

func (s *shelf) dropIfIdle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watched, s.used = s.used, false
	if s.watched {
		time.AfterFunc(s.idle, s.dropIfIdle)
	} else {
		s.entries.Purge()
	}
}
