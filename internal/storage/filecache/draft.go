package filecache

import (
	"cmp"
	"os"
)

// Draft is a copy that is being written. Its writes never fail, so that a full disk cannot fail an upload.
type Draft struct {
	cache *Cache
	key   string
	file  *os.File
	size  int64
	err   error
}

// Draft begins a copy, which the caller ends with Discard.
func (c *Cache) Draft(key string) *Draft {
	d := &Draft{cache: c, key: key}
	path := c.overflowPath(key)
	d.err = makeParent(path)
	if d.err == nil {
		d.file, d.err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	}
	return d
}

func (d *Draft) Write(p []byte) (int, error) {
	d.size += int64(len(p))
	if d.err == nil {
		_, d.err = d.file.Write(p)
	}
	return len(p), nil
}

// Keep puts the copy in the cache, if it is whole and there is room.
func (d *Draft) Keep() {
	held, retry := d.cache.reserve(Object{Key: d.key, Size: d.size})
	if retry != nil {
		return
	}
	defer d.cache.release(held...)
	select {
	case held[0].filling <- struct{}{}:
		_ = d.moveTo(held[0]) // a reader will fetch it
		<-held[0].filling
	default:
	}
}

func (d *Draft) moveTo(e *entry) error {
	if d.err != nil {
		return d.err
	}
	err := cmp.Or(d.file.Close(), makeParent(e.path))
	if err == nil {
		err = os.Rename(d.file.Name(), e.path)
	}
	if err == nil {
		d.file = nil
		d.cache.setPresent(e, true)
	}
	return err
}

// Discard removes the copy unless it was kept.
func (d *Draft) Discard() {
	if d.file != nil {
		_ = d.file.Close()
		_ = os.Remove(d.file.Name()) // or else the next Open does
	}
}
