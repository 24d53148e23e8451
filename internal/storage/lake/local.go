package lake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/filecache"
	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/storage/sidecar"
)

// LocalFiles are data files on this machine's disk, until they are released.
type LocalFiles interface {
	Path(key string) string
	Release()
}

// inPlace is the root of a lake whose files are local anyway.
type inPlace string

func (root inPlace) Path(key string) string { return string(root) + key }
func (inPlace) Release()                    {}

// LocalRoots are the directories in which LocalFiles can be, each with its last slash.
func (l *Lake) LocalRoots() []string {
	if l.IsRemote() {
		return []string{l.cache.Directory + "/", l.cache.Overflow + "/"}
	}
	return []string{l.store.Root()}
}

// CacheBytes is the bound of a remote lake's cache.
func (l *Lake) CacheBytes() int64 { return l.cache.MaxBytes }

// IsLocal reports that a file can be read without fetching it.
func (l *Lake) IsLocal(file catalog.File) bool { return !l.IsRemote() || l.cache.Has(file.Key) }

// Fetch brings files to this machine, and checks each that has changed since it last matched its checksum.
// It is the only way to their paths, so a reader that checks nothing is never given a damaged file.
func (l *Lake) Fetch(ctx context.Context, whenFull filecache.WhenFull, files ...catalog.File) (LocalFiles, error) {
	local, err := l.fetch(ctx, whenFull, files...)
	if err != nil {
		return nil, err
	}
	// Rot leaves a file's mark holding. Its footer is cheap to check, and if that is wrong, the whole file's hash decides.
	isSuspect := false
	for _, file := range files {
		path := local.Path(file.Key)
		if checkFooter(path, file.Size) != nil {
			l.verified.Distrust(path)
			isSuspect = true
		}
	}
	if !isSuspect {
		return local, nil
	}
	local.Release()
	return l.fetch(ctx, whenFull, files...)
}

func checkFooter(path string, size int64) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return pages.CheckFooter(file, size)
}

// fetch is Fetch for a reader that checks footers itself.
func (l *Lake) fetch(ctx context.Context, whenFull filecache.WhenFull, files ...catalog.File) (LocalFiles, error) {
	if !l.IsRemote() {
		for _, file := range files {
			if err := l.checkPath(ctx, file, l.store.Root()+file.Key); err != nil {
				return nil, err
			}
		}
		return inPlace(l.store.Root()), nil
	}
	objects := make([]filecache.Object, len(files))
	for i, file := range files {
		checksum, err := catalog.ParseChecksum(file.Checksum)
		if err != nil {
			return nil, err
		}
		objects[i] = filecache.Object{Key: file.Key, Size: file.Size, Checksum: checksum, Fetch: func(ctx context.Context, to io.Writer) error {
			return l.CopyFile(ctx, file, to)
		}}
	}
	copies, err := l.cache.Get(ctx, objects, whenFull)
	if err != nil {
		return nil, err
	}
	return copies, nil
}

// CheckLocal is CheckFile for the bytes that a reader here gets. A damaged copy is replaced.
func (l *Lake) CheckLocal(ctx context.Context, file catalog.File) error {
	if !l.IsRemote() {
		return l.CheckFile(ctx, file)
	}
	if !l.cache.Has(file.Key) {
		return nil // its fetch will check it
	}
	l.cache.Distrust(file.Key)
	local, err := l.fetch(ctx, filecache.Overflow, file)
	if err == nil {
		local.Release()
	}
	return err
}

// openLocal opens one file, which its Close releases.
func openLocal(local LocalFiles, key string, size int64) (blob.Object, error) {
	file, err := os.Open(local.Path(key))
	if err != nil {
		local.Release()
		return nil, err
	}
	return localObject{file, size, local}, nil
}

type localObject struct {
	*os.File
	size  int64
	local LocalFiles
}

func (o localObject) Size() int64 { return o.size }

func (o localObject) Close() error {
	defer o.local.Release()
	return o.File.Close()
}

// openFile fetches a remote file whole, unless it is to be read in the bucket.
func (l *Lake) openFile(ctx context.Context, file catalog.File, inBucket bool) (blob.Object, error) {
	if inBucket || !l.IsRemote() {
		return l.store.Open(ctx, file.Key)
	}
	local, err := l.fetch(ctx, filecache.Overflow, file)
	if err != nil {
		return nil, err
	}
	return openLocal(local, file.Key, file.Size)
}

// openSidecar reads in place what the cache has no room for, or what has another size than the catalog says.
func (l *Lake) openSidecar(ctx context.Context, file catalog.File) (blob.Object, error) {
	key := sidecar.KeyFor(file.Key)
	if !l.IsRemote() || file.SidecarSize == 0 {
		return l.store.Open(ctx, key)
	}
	copies, err := l.cache.Get(ctx, []filecache.Object{{Key: key, Size: file.SidecarSize, Fetch: func(ctx context.Context, to io.Writer) error {
		size, err := l.remote.CopyRange(ctx, to, key, 0, file.SidecarSize)
		if err == nil && size != file.SidecarSize {
			err = fmt.Errorf("it has %d bytes, and had %d", size, file.SidecarSize)
		}
		return err
	}}}, filecache.Refuse)
	switch {
	case err == nil:
		return openLocal(copies, key, file.SidecarSize)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, blob.ErrUnavailable):
		return nil, err
	}
	return l.store.Open(ctx, key)
}

// create is the store's Create, with a copy for the cache.
func (l *Lake) create(ctx context.Context, key string) (blob.Upload, error) {
	upload, err := l.store.Create(ctx, key)
	if err != nil || !l.IsRemote() {
		return upload, err
	}
	return copiedUpload{upload, l.cache.Draft(key)}, nil
}

type copiedUpload struct {
	blob.Upload
	draft *filecache.Draft
}

func (u copiedUpload) Write(p []byte) (int, error) {
	_, _ = u.draft.Write(p) // it never fails
	return u.Upload.Write(p)
}

func (u copiedUpload) Publish() error {
	err := u.Upload.Publish()
	if err == nil {
		u.draft.Keep()
	}
	return err
}

func (u copiedUpload) Abort() {
	u.draft.Discard()
	u.Upload.Abort()
}

func (l *Lake) forget(keys ...string) {
	for _, key := range keys {
		if l.IsRemote() {
			l.cache.Forget(key)
		}
	}
}
