package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/uuid"

	"github.com/tarnhq/tarn/internal/base/vfs"
	"github.com/tarnhq/tarn/internal/control/store"
	"github.com/tarnhq/tarn/internal/db/sqlite"
	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

const controlPrefix = "control-"

// addControl copies the application state, if the lake has any.
func (b *backer) addControl(ctx context.Context) error {
	const copyName = "control.sqlite"
	if _, err := os.Stat(b.lake.Directory().Control()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	db, err := sqlite.OpenReader(b.lake.Directory().Control())
	if err != nil {
		return err
	}
	defer db.Close()
	defer os.Remove(filepath.Join(b.staging, copyName))
	if err := sqlite.Copy(ctx, db, filepath.Join(b.staging, copyName)); err != nil {
		return fmt.Errorf("copying the control database: %w", err)
	}
	copied, err := copyObject(ctx, blob.ReadOnly(b.staging), copyName, b.store, controlPrefix+uuid.Must(uuid.NewV7()).String()+".sqlite")
	if err != nil {
		return err
	}
	b.next.Control = &copied
	b.count(copied)
	return os.Chmod(b.store.Root()+copied.Key, 0o600)
}

// restoreControl replaces the database that a start on an empty directory may have made.
func restoreControl(ctx context.Context, l *lake.Lake, from blob.Store, e entry) error {
	staged, path := filepath.Join(l.Directory().Staging(), "control.sqlite"), l.Directory().Control()
	if err := stage(ctx, l, from, e, staged); err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(path+"-wal"), os.RemoveAll(path+"-shm"), store.MakeDirectory(l.FS(), path)); err != nil {
		return err
	}
	return vfs.Move(l.FS(), staged, path)
}
