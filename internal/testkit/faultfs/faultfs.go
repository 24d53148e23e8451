// Package faultfs is a file system for tests. It writes through to a real directory, lets a
// hook fail any operation, and knows what a loss of power would leave.
package faultfs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/tarnhq/tarn/internal/base/vfs"
)

// Kind is a kind of operation.
type Kind string

// The operations.
const (
	Create   Kind = "create"
	Write    Kind = "write"
	Truncate Kind = "truncate"
	Sync     Kind = "sync"
	Mkdir    Kind = "mkdir"
	Rename   Kind = "rename"
	Remove   Kind = "remove"
	SyncDir  Kind = "syncdir"
)

// Op is an operation that is about to happen.
type Op struct {
	Kind Kind
	// Path is relative to the root.
	Path string
	// Site is the package, file and line that asked for it, or SQLiteSite.
	Site string
}

// IsSync reports that the operation makes something durable.
func (op Op) IsSync() bool { return op.Kind == Sync || op.Kind == SyncDir }

// ErrSkip is what a hook returns to make an operation succeed without happening.
var ErrSkip = errors.New("skip the operation")

// FS implements vfs.FS. It is safe for concurrent use.
type FS struct {
	root string

	mu   sync.Mutex
	hook func(Op) error
	top  *node
}

// New watches root, and takes all that it holds as durable.
func New(root string) (*FS, error) {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return nil, err
	}
	top, err := load(root)
	return &FS{root: root, top: top}, err
}

// Root is the directory that is watched.
func (f *FS) Root() string { return f.root }

// SetHook sets what is called before each operation, one at a time. Its error fails the
// operation. A failed write stores half of its bytes, as a real one may.
func (f *FS) SetHook(hook func(Op) error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hook = hook
}

// Locked runs work between operations, as a hook runs.
func (f *FS) Locked(work func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	work()
}

func (f *FS) do(kind Kind, path, site string, apply func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.hook != nil {
		if err := f.hook(Op{kind, strings.TrimPrefix(path, f.root+"/"), site}); errors.Is(err, ErrSkip) {
			return nil
		} else if err != nil {
			return &os.PathError{Op: string(kind), Path: path, Err: err}
		}
	}
	return apply()
}

// callSite names the caller of the method that calls it.
func callSite() string {
	_, file, line, _ := runtime.Caller(2)
	return fmt.Sprintf("%s/%s:%d", filepath.Base(filepath.Dir(file)), filepath.Base(file), line)
}

// find returns nil for what was made behind this file system's back.
func (f *FS) find(path string) *node {
	at := f.top
	for name := range strings.FieldsFuncSeq(strings.TrimPrefix(path, f.root), func(r rune) bool { return r == '/' }) {
		at = at.entries[name]
		if at == nil {
			break
		}
	}
	return at
}

func (f *FS) link(path string, to *node) {
	if dir := f.find(filepath.Dir(path)); dir != nil {
		dir.link(filepath.Base(path), to)
	}
}

// Create implements vfs.FS.
func (f *FS) Create(path string) (vfs.File, error) {
	created, err := f.create(path, callSite())
	if err != nil {
		return nil, err
	}
	return created, nil
}

func (f *FS) create(path, site string) (*file, error) {
	created := &file{fs: f, path: path, node: &node{}}
	return created, f.do(Create, path, site, func() (err error) {
		if created.real, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, vfs.FileMode); err == nil {
			f.link(path, created.node)
		}
		return err
	})
}

// Mkdir implements vfs.FS.
func (f *FS) Mkdir(path string) error {
	return f.do(Mkdir, path, callSite(), func() error {
		err := os.Mkdir(path, vfs.DirMode)
		if err == nil {
			f.link(path, newDirectory())
		}
		return err
	})
}

// Rename implements vfs.FS.
func (f *FS) Rename(from, to string) error {
	return f.do(Rename, to, callSite(), func() error {
		err := os.Rename(from, to)
		if err == nil {
			f.link(to, f.find(from))
			f.link(from, nil)
		}
		return err
	})
}

// Remove implements vfs.FS.
func (f *FS) Remove(path string) error { return f.remove(path, callSite()) }

func (f *FS) remove(path, site string) error {
	return f.do(Remove, path, site, func() error {
		err := os.Remove(path)
		if err == nil {
			f.link(path, nil)
		}
		return err
	})
}

// SyncDir implements vfs.FS.
func (f *FS) SyncDir(path string) error { return f.syncDir(path, callSite()) }

func (f *FS) syncDir(path, site string) error {
	return f.do(SyncDir, path, site, func() error {
		dir := f.find(path)
		if dir == nil {
			return &os.PathError{Op: string(SyncDir), Path: path, Err: os.ErrNotExist}
		}
		dir.sync()
		return nil
	})
}

type file struct {
	fs     *FS
	path   string
	node   *node
	real   *os.File
	offset int64
}

func (f *file) Write(p []byte) (int, error) {
	n, err := f.writeAt(p, f.offset, callSite())
	f.offset += int64(n)
	return n, err
}

func (f *file) WriteAt(p []byte, offset int64) (int, error) { return f.writeAt(p, offset, callSite()) }

func (f *file) writeAt(p []byte, offset int64, site string) (n int, err error) {
	write := func(p []byte) (err error) {
		n, err = f.real.WriteAt(p, offset)
		f.node.write(p[:n], offset)
		return err
	}
	err = f.fs.do(Write, f.path, site, func() error { return write(p) })
	if err != nil && !errors.Is(err, ErrKilled) {
		f.fs.Locked(func() { _ = write(p[:len(p)/2]) })
	}
	return n, err
}

func (f *file) Sync() error { return f.sync(callSite()) }

func (f *file) sync(site string) error {
	return f.fs.do(Sync, f.path, site, func() error {
		f.node.sync()
		return nil
	})
}

func (f *file) Close() error { return f.real.Close() }

// ErrKilled is what a hook returns to fail an operation with no effect at all, as if the process had ended.
var ErrKilled = errors.New("the process was killed")
