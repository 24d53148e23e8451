// Package vfs is the seam through which Tarn changes files, so that tests can
// fail each operation and simulate power loss. Reads go to package os directly.
package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// FS changes files and directories. Nothing is durable until it is synced.
type FS interface {
	// Create makes a file that must not exist yet.
	Create(path string) (File, error)
	Mkdir(path string) error
	Rename(from, to string) error
	Remove(path string) error
	// SyncDir makes a directory's entries durable.
	SyncDir(path string) error
}

// File is a file being written from start to end.
type File interface {
	io.WriteCloser
	// WriterAt is for the one file that is overwritten: the log's mark.
	io.WriterAt
	Sync() error
}

// Telemetry can hold secrets, so it is for the owner and the group.
const (
	FileMode fs.FileMode = 0o640
	DirMode  fs.FileMode = 0o750
)

// OS is the real file system.
type OS struct{}

// Create implements FS.
func (OS) Create(path string) (File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, FileMode)
	if err != nil {
		return nil, err
	}
	return &pacedFile{File: file, descriptor: file.Fd()}, nil
}

// Mkdir implements FS.
func (OS) Mkdir(path string) error { return os.Mkdir(path, DirMode) }

// Rename implements FS.
func (OS) Rename(from, to string) error { return os.Rename(from, to) }

// Remove implements FS.
func (OS) Remove(path string) error { return os.Remove(path) }

// SyncDir implements FS.
func (OS) SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// EnsureDir creates dir and its parents up to base, which exists, and makes them durable.
// It syncs existing ones too: a process that was killed may have left them unsynced.
func EnsureDir(files FS, base, dir string) error {
	parent := filepath.Dir(dir)
	if dir == base || parent == dir {
		return nil
	}
	if err := EnsureDir(files, base, parent); err != nil {
		return err
	}
	if err := files.Mkdir(dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return files.SyncDir(parent)
}

// Publish closes a file that was written at from, and gives it the name to. After a
// crash the name is absent or has the whole content; after success it is present.
func Publish(files FS, file File, from, to string) error {
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	return Move(files, from, to)
}

// Move renames a file, and makes its new name durable.
func Move(files FS, from, to string) error {
	if err := files.Rename(from, to); err != nil {
		return err
	}
	return files.SyncDir(filepath.Dir(to))
}

// WriteFile replaces a file's content atomically and durably.
func WriteFile(files FS, path string, content []byte) error {
	temporary := path + ".tmp"
	if err := RemoveIfExists(files, temporary); err != nil {
		return err
	}
	file, err := files.Create(temporary)
	if err != nil {
		return err
	}
	if _, err := file.Write(content); err != nil {
		return errors.Join(err, file.Close())
	}
	return Publish(files, file, temporary, path)
}

// RemoveIfExists removes a file that may already be gone.
func RemoveIfExists(files FS, path string) error {
	if err := files.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
