package filecache

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/vfs"
)

// Fetchers is how many requests one reader makes at once.
const Fetchers = 8

// Object is something to have a copy of.
type Object struct {
	Key  string
	Size int64
	// Checksum is the XXH64 of the content, or zero if its reader checks it.
	Checksum uint64
	// Fetch writes the content, and fails unless it was all there and right.
	Fetch func(context.Context, io.Writer) error
}

// WhenFull is what Get does if the objects do not fit beside those that others hold.
type WhenFull int

const (
	// Refuse returns ErrNoRoom.
	Refuse WhenFull = iota
	// Wait refuses only what would not fit an empty cache. Its caller must hold nothing, or two could wait for each other.
	Wait
	// Overflow makes private copies, which last until their release.
	Overflow
)

// ErrNoRoom is Get's refusal.
var ErrNoRoom = errs.TooLarge.Errorf("the cache has no room")

// Copies stay on the disk until they are released.
type Copies struct {
	cache         *Cache
	paths         map[string]string
	held, private []*entry
}

// Path is where a copy is.
func (c *Copies) Path(key string) string { return c.paths[key] }

// Release may be called again.
func (c *Copies) Release() {
	c.cache.release(c.held...)
	for _, e := range c.private {
		_ = os.Remove(e.path) // or else the next Open does
	}
	c.held, c.private = nil, nil
}

// Get fetches the objects that have no intact copy.
func (c *Cache) Get(ctx context.Context, objects []Object, whenFull WhenFull) (*Copies, error) {
	objects = slices.SortedFunc(slices.Values(objects), func(a, b Object) int { return strings.Compare(a.Key, b.Key) })
	objects = slices.CompactFunc(objects, func(a, b Object) bool { return a.Key == b.Key })
	copies := &Copies{cache: c, paths: map[string]string{}}
	places, err := copies.place(ctx, objects, whenFull)
	if err != nil {
		return nil, err
	}
	fetches, ctx := errgroup.WithContext(ctx)
	fetches.SetLimit(Fetchers)
	for i, e := range places {
		copies.paths[e.key] = e.path
		fetches.Go(func() error { return c.fill(ctx, e, objects[i]) })
	}
	if err := fetches.Wait(); err != nil {
		copies.Release()
		return nil, err
	}
	return copies, nil
}

// place finds each object an entry.
func (c *Copies) place(ctx context.Context, objects []Object, whenFull WhenFull) (places []*entry, err error) {
	if whenFull == Overflow {
		for _, object := range objects {
			held, retry := c.cache.reserve(object)
			c.held = append(c.held, held...)
			if retry != nil {
				held = []*entry{newEntry(object.Key, c.cache.overflowPath(object.Key), object.Size)}
				c.private = append(c.private, held...)
			}
			places = append(places, held...)
		}
		return places, nil
	}
	var size int64
	for _, object := range objects {
		size += object.Size
	}
	for {
		var retry <-chan struct{}
		c.held, retry = c.cache.reserve(objects...)
		if retry == nil {
			return c.held, nil
		}
		if whenFull == Refuse || size > c.cache.MaxBytes {
			return nil, ErrNoRoom
		}
		select {
		case <-retry:
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for other queries to leave room in the cache: %w", ctx.Err())
		}
	}
}

func (c *Cache) overflowPath(key string) string {
	return filepath.Join(c.Overflow, uuid.NewString()+"-"+url.PathEscape(key))
}

func (c *Cache) fill(ctx context.Context, e *entry, object Object) error {
	select {
	case e.filling <- struct{}{}:
		defer func() { <-e.filling }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if c.isIntact(ctx, e, object) {
		c.lookups.Add(1, "hit")
		return nil
	}
	if err := ctx.Err(); err != nil { // the check was cut short, which says nothing about the copy
		return err
	}
	c.setPresent(e, false)
	result := "miss"
	if filepath.Dir(e.path) == c.Overflow {
		result = "overflow"
	}
	c.lookups.Add(1, result)
	draft := c.Draft(object.Key)
	defer draft.Discard()
	if err := object.Fetch(ctx, draft); err != nil {
		return err
	}
	if err := draft.moveTo(e); err != nil {
		return fmt.Errorf("keeping a local copy of %s: %w", object.Key, err)
	}
	if object.Checksum != 0 {
		c.Verified.Trust(e.path, object.Checksum)
	}
	return nil
}

func (c *Cache) isIntact(ctx context.Context, e *entry, object Object) bool {
	c.mu.Lock()
	present := e.present
	c.mu.Unlock()
	if !present {
		return false
	}
	if object.Checksum != 0 {
		return c.Verified.Check(ctx, e.path, object.Size, object.Checksum) == nil
	}
	info, err := os.Stat(e.path)
	return err == nil && info.Size() == object.Size
}

func (c *Cache) setPresent(e *entry, present bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e.present = present
}

// makeParent comes before every write, since the directories may be deleted at any time.
func makeParent(path string) error { return os.MkdirAll(filepath.Dir(path), vfs.DirMode) }
