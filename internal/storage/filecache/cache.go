// Package filecache keeps local copies of remote objects, within a number of bytes.
//
// Nothing here is synced. A copy is checked before its first use, and again whenever its file has changed.
package filecache

import (
	"container/list"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/tarnhq/tarn/internal/base/meter"
	"github.com/tarnhq/tarn/internal/storage/verified"
)

// idleLimit keeps the copies of files that the lake has dropped from staying for ever in a cache with room.
const idleLimit = 7 * 24 * time.Hour

// Options configure a Cache.
type Options struct {
	// Directory holds the copies. Overflow, on the same file system, holds those that are being written or have no room.
	Directory, Overflow string
	MaxBytes            int64
	// Verified knows which copies are intact.
	Verified *verified.Files
	Metrics  *meter.Registry
}

// Cache is safe for concurrent use. A copy that someone holds is never removed, and room is
// reserved before a copy is written, so the copies in its directory never exceed MaxBytes.
type Cache struct {
	Options
	lookups *meter.Counter

	// mu guards the fields below. It is never held during a fetch, for which each entry has a lock of its own.
	mu      sync.Mutex
	entries map[string]*entry
	// idle has the entries that nobody holds, the longest unused first.
	idle             list.List
	bytes, heldBytes int64
	// freed is closed and replaced when an entry becomes idle.
	freed chan struct{}
}

// entry is room for one copy.
type entry struct {
	key, path string
	size      int64
	// filling is a lock that a context can give up on.
	filling chan struct{}

	// The Cache's mutex guards the rest.
	holders  int
	place    *list.Element
	lastUsed time.Time
	present  bool
}

func newEntry(key, path string, size int64) *entry {
	return &entry{key: key, path: path, size: size, filling: make(chan struct{}, 1)}
}

// Open adopts the copies that an earlier process left.
func Open(options Options) (*Cache, error) {
	c := &Cache{Options: options, entries: map[string]*entry{}, freed: make(chan struct{})}
	found, err := listOldestFirst(c.Directory)
	err = errors.Join(err, os.RemoveAll(c.Overflow))
	if err != nil {
		return nil, err
	}
	for _, file := range found {
		key, err := url.PathUnescape(file.Name())
		if err == nil && c.pathOf(key) == filepath.Join(c.Directory, file.Name()) {
			e := c.add(key, file.Size())
			e.present = true
			e.lastUsed = file.ModTime()
		}
	}
	c.evict()
	c.lookups = c.Metrics.Counter("tarn_cache_lookups_total", "Files wanted from the cache, by result: hit, miss, or overflow if there was no room.", "result")
	c.Metrics.Gauge("tarn_cache_bytes", "Local copies of remote files.", func() float64 {
		c.mu.Lock()
		defer c.mu.Unlock()
		return float64(c.bytes)
	})
	return c, nil
}

// SizeOf is how much a cache's directory holds.
func SizeOf(directory string) (bytes int64) {
	found, _ := listOldestFirst(directory) // Open reports it
	for _, file := range found {
		bytes += file.Size()
	}
	return bytes
}

func listOldestFirst(directory string) (files []fs.FileInfo, err error) {
	listed, err := os.ReadDir(directory)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, file := range listed {
		info, err := file.Info()
		if err == nil && info.Mode().IsRegular() {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	return files, err
}

func (c *Cache) pathOf(key string) string { return filepath.Join(c.Directory, url.PathEscape(key)) }

func (c *Cache) add(key string, size int64) *entry {
	e := newEntry(key, c.pathOf(key), size)
	c.entries[key] = e
	e.place = c.idle.PushBack(e)
	c.bytes += size
	return e
}

// remove deletes an entry that nobody holds, and its copy.
func (c *Cache) remove(e *entry) {
	_ = os.Remove(e.path) // it may never have been written, and the next Open finds one that resists
	c.idle.Remove(e.place)
	delete(c.entries, e.key)
	c.bytes -= e.size
}

func (c *Cache) evict() {
	for c.idle.Len() > 0 {
		oldest := c.idle.Front().Value.(*entry)
		if c.bytes <= c.MaxBytes && time.Since(oldest.lastUsed) < idleLimit {
			return
		}
		c.remove(oldest)
	}
}

// reserve holds room for all the objects, or for none. If there is none, the channel says when there may be.
func (c *Cache) reserve(objects ...Object) (held []*entry, retry <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	needed := c.heldBytes
	for _, object := range objects {
		if e := c.entries[object.Key]; e == nil || e.holders == 0 {
			needed += object.Size
		}
	}
	if needed > c.MaxBytes {
		return nil, c.freed
	}
	for _, object := range objects {
		e := c.entries[object.Key]
		if e != nil && e.holders == 0 && e.size != object.Size { // a crash cut it short
			c.remove(e)
			e = nil
		}
		if e == nil {
			e = c.add(object.Key, object.Size)
		}
		e.holders++
		if e.holders == 1 {
			c.idle.Remove(e.place)
			c.heldBytes += e.size
		}
		held = append(held, e)
	}
	c.evict()
	return held, nil
}

func (c *Cache) release(held ...*entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range held {
		e.holders--
		if e.holders == 0 {
			c.heldBytes -= e.size
			e.place = c.idle.PushBack(e)
			e.lastUsed = time.Now()
			if !e.present {
				c.remove(e)
			}
		}
	}
	close(c.freed)
	c.freed = make(chan struct{})
}

// Has reports that there is a copy now.
func (c *Cache) Has(key string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[key]
	return e != nil && e.present
}

// Trust takes a copy that a Draft has just kept to have this checksum.
func (c *Cache) Trust(key string, checksum uint64) { c.Verified.Trust(c.pathOf(key), checksum) }

// Distrust has a copy checked again before its next use.
func (c *Cache) Distrust(key string) { c.Verified.Distrust(c.pathOf(key)) }

// Forget removes a copy, once nobody holds it.
func (c *Cache) Forget(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[key]; e != nil {
		e.present = false
		if e.holders == 0 {
			c.remove(e)
		}
	}
}
