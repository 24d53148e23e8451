package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tarnhq/tarn/internal/base/vfs"
	"github.com/tarnhq/tarn/internal/control/store"
	"github.com/tarnhq/tarn/internal/db/sqlite"
	"github.com/tarnhq/tarn/internal/storage/blob"
)

// addControl copies the application state, if the lake has any.
func (j *job) addControl(ctx context.Context) error {
	const copyName = "control.sqlite"
	if _, err := os.Stat(j.lake.Directory().Control()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	db, err := sqlite.OpenReader(j.lake.Directory().Control())
	if err != nil {
		return err
	}
	defer db.Close()
	defer os.Remove(filepath.Join(j.staging, copyName))
	if err := sqlite.Copy(ctx, db, filepath.Join(j.staging, copyName)); err != nil {
		return fmt.Errorf("copying the control database: %w", err)
	}
	copied, err := copyObject(ctx, blob.ReadOnly(j.staging), copyName, j.store, newDatabaseKey(controlPrefix))
	if err != nil {
		return err
	}
	j.next.Control = &copied
	j.count(copied)
	return os.Chmod(j.store.Root()+copied.Key, 0o600)
}

// restoreControl replaces the database that a start on an empty directory may have made.
func restoreControl(ctx context.Context, l destination, from blob.Store, e entry) error {
	staged := filepath.Join(l.Directory().Staging(), "control.sqlite")
	path := l.Directory().Control()
	if err := stage(ctx, l, from, e, staged); err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(path+"-wal"), os.RemoveAll(path+"-shm"), store.MakeDirectory(l.FS(), path)); err != nil {
		return err
	}
	return vfs.Move(l.FS(), staged, path)
}
