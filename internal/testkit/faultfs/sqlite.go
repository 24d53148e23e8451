package faultfs

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"

	sqlitevfs "modernc.org/sqlite/vfs"
)

// SQLiteSite is the site of all that SQLite does.
const SQLiteSite = "sqlite"

// RegisterSQLite lets SQLite use the file system, under the name returned, until it is closed.
func (f *FS) RegisterSQLite() (name string, registration io.Closer, err error) {
	return sqlitevfs.Register(sqliteFS{f})
}

type sqliteFS struct{ *FS }

func (f sqliteFS) Open(path string, flags sqlitevfs.OpenFlag) (sqlitevfs.File, sqlitevfs.OpenFlag, error) {
	opened := &sqliteFile{syncsDir: flags&sqlitevfs.OpenMainDB == 0}
	existing, err := os.OpenFile(path, os.O_RDWR, 0)
	if err == nil {
		f.Locked(func() { opened.file = &file{fs: f.FS, path: path, node: f.find(path), real: existing} })
	} else if flags&sqlitevfs.OpenCreate != 0 {
		opened.file, err = f.create(path, SQLiteSite)
	}
	if err != nil {
		return nil, flags, err
	}
	return opened, flags, nil
}

func (f sqliteFS) Delete(path string, syncDir bool) error {
	if err := f.remove(path, SQLiteSite); err != nil || !syncDir {
		return err
	}
	return f.syncDir(filepath.Dir(path), SQLiteSite)
}

func (sqliteFS) Access(path string, _ sqlitevfs.AccessFlag) (bool, error) {
	_, err := os.Stat(path)
	return err == nil, nil
}

func (sqliteFS) FullPathname(path string) (string, error) { return filepath.Abs(path) }

type sqliteFile struct {
	*file
	// syncsDir follows SQLite's own Unix layer, which syncs a journal's directory with its first sync.
	syncsDir bool
}

func (f *sqliteFile) ReadAt(p []byte, offset int64) (int, error) { return f.real.ReadAt(p, offset) }

func (f *sqliteFile) WriteAt(p []byte, offset int64) (int, error) {
	n, err := f.writeAt(p, offset, SQLiteSite)
	if errors.Is(err, syscall.ENOSPC) {
		err = sqlitevfs.ErrFull
	}
	return n, err
}

func (f *sqliteFile) Truncate(size int64) error {
	return f.fs.do(Truncate, f.path, SQLiteSite, func() error {
		f.node.unsynced = append(f.node.unsynced, change{offset: size, truncate: true})
		return f.real.Truncate(size)
	})
}

func (f *sqliteFile) Sync(sqlitevfs.SyncFlag) error {
	err := f.sync(SQLiteSite)
	if err == nil && f.syncsDir {
		err = f.fs.syncDir(filepath.Dir(f.path), SQLiteSite)
		f.syncsDir = err != nil
	}
	return err
}

func (f *sqliteFile) Size() (int64, error) {
	info, err := f.real.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}
