package blob

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/google/uuid"

	"github.com/tarnhq/tarn/internal/base/vfs"
)

// Directory is a Store on a local file system. An object is written in staging, synced, and renamed
// into place, so after a crash it is whole or absent. It is safe for concurrent use.
type Directory struct {
	files         vfs.FS
	root, staging string
	// durableDirs is the set of directories that are known to be synced into their parents.
	durableDirs sync.Map
	// dirs is shared from making a directory until a file is in it, so that it is not removed as empty.
	dirs sync.RWMutex
}

// OpenDirectory stores objects under root. They are written in staging, on the
// same file system, which is swept now. Both directories exist.
func OpenDirectory(files vfs.FS, root, staging string) (*Directory, error) {
	leftovers, err := os.ReadDir(staging)
	if err != nil {
		return nil, err
	}
	for _, leftover := range leftovers {
		if err := os.RemoveAll(filepath.Join(staging, leftover.Name())); err != nil {
			return nil, err
		}
	}
	return &Directory{files: files, root: root, staging: staging}, nil
}

// ReadOnly is a directory that is only read, and so needs no staging.
func ReadOnly(root string) *Directory { return &Directory{root: root} }

// Root implements Store.
func (d *Directory) Root() string { return filepath.ToSlash(d.root) + "/" }

func (d *Directory) path(key string) string { return filepath.Join(d.root, filepath.FromSlash(key)) }

// Create implements Store.
func (d *Directory) Create(_ context.Context, key string) (Upload, error) {
	staged := filepath.Join(d.staging, uuid.NewString()+".tmp")
	file, err := d.files.Create(staged)
	if err != nil {
		return nil, err
	}
	return &stagedFile{File: file, store: d, staged: staged, final: d.path(key)}, nil
}

// Open implements Store.
func (d *Directory) Open(_ context.Context, key string) (Object, error) {
	// The flag means nothing to a file, and spares the calls in which Go would set and clear it.
	file, err := os.OpenFile(d.path(key), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return openFile{file, info.Size()}, nil
}

// Delete implements Store.
func (d *Directory) Delete(_ context.Context, key string) error {
	if err := vfs.RemoveIfExists(d.files, d.path(key)); err != nil {
		return err
	}
	d.removeEmptyDirs(filepath.Dir(d.path(key)))
	return nil
}

// removeEmptyDirs leaves no trail of expired days. It gives way to a publication, since an empty directory does no harm.
func (d *Directory) removeEmptyDirs(dir string) {
	if !d.dirs.TryLock() {
		return
	}
	defer d.dirs.Unlock()
	for len(dir) > len(d.root) {
		if err := d.files.Remove(dir); err != nil {
			return // it is not empty
		}
		d.durableDirs.Delete(dir)
		dir = filepath.Dir(dir)
	}
}

// List implements Store.
func (d *Directory) List(ctx context.Context) iter.Seq2[Info, error] {
	return func(yield func(Info, error) bool) {
		err := fs.WalkDir(os.DirFS(d.root), ".", func(key string, entry fs.DirEntry, err error) error {
			var info fs.FileInfo
			if err == nil {
				info, err = entry.Info()
			}
			switch {
			case errors.Is(err, fs.ErrNotExist): // deleted during the walk
			case err != nil:
				return err
			case !info.IsDir() && !yield(Info{key, info.Size(), info.ModTime()}, nil):
				return fs.SkipAll
			}
			return ctx.Err()
		})
		if err != nil {
			yield(Info{}, err)
		}
	}
}

func (d *Directory) ensureDir(dir string) error {
	if _, known := d.durableDirs.Load(dir); known {
		return nil
	}
	if err := vfs.EnsureDir(d.files, d.root, dir); err != nil {
		return err
	}
	d.durableDirs.Store(dir, true)
	return nil
}

type stagedFile struct {
	vfs.File
	store         *Directory
	staged, final string
	published     bool
}

func (f *stagedFile) Publish() error {
	f.store.dirs.RLock()
	defer f.store.dirs.RUnlock()
	dir := filepath.Dir(f.final)
	err := f.store.ensureDir(dir)
	if err == nil {
		err = vfs.Publish(f.store.files, f.File, f.staged, f.final)
	}
	if err != nil {
		f.store.durableDirs.Delete(dir) // it may have been removed
	}
	f.published = err == nil
	return err
}

func (f *stagedFile) Abort() {
	if f.published {
		return
	}
	// What cannot be removed now is swept later, from staging or as an orphan.
	_ = f.Close()
	_ = f.store.files.Remove(f.staged)
}

type openFile struct {
	*os.File
	size int64
}

func (f openFile) Size() int64 { return f.size }
