package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tarnhq/tarn/internal/base/vfs"
	"github.com/tarnhq/tarn/internal/control/accounts"
	"github.com/tarnhq/tarn/internal/control/documents"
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

// RestoredControl is what the operator must review after a restore.
type RestoredControl struct {
	accounts.Restored
	NeedKey []documents.Secret `json:"need_key" doc:"The channels whose secrets are encrypted, with a key that no backup holds"`
}

// restoreControl replaces the database that a start on an empty directory may have made.
// The restore's mark keeps Tarn from starting on it before its logins have ended.
func restoreControl(ctx context.Context, l destination, from blob.Store, e entry) (*RestoredControl, error) {
	staged := filepath.Join(l.Directory().Staging(), "control.sqlite")
	path := l.Directory().Control()
	if err := stage(ctx, l, from, e, staged); err != nil {
		return nil, err
	}
	if err := errors.Join(os.RemoveAll(path+"-wal"), os.RemoveAll(path+"-shm"), store.MakeDirectory(l.FS(), path)); err != nil {
		return nil, err
	}
	if err := vfs.Move(l.FS(), staged, path); err != nil {
		return nil, err
	}
	return reviveControl(ctx, path)
}

// previewControl is restoreControl on a copy that it throws away.
func previewControl(ctx context.Context, from blob.Store, e entry) (*RestoredControl, error) {
	directory, err := os.MkdirTemp("", "tarn-restore")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(directory)
	file, err := os.Create(filepath.Join(directory, "control.sqlite"))
	if err != nil {
		return nil, err
	}
	if err := errors.Join(copyChecked(ctx, from, e, file), file.Close()); err != nil {
		return nil, err
	}
	return reviveControl(ctx, file.Name())
}

// reviveControl migrates a database of any release, and ends its logins.
func reviveControl(ctx context.Context, path string) (*RestoredControl, error) {
	db, err := store.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	var restored RestoredControl
	restored.Restored, err = accounts.EndLogins(ctx, db)
	if err == nil {
		restored.NeedKey, err = documents.Encrypted(ctx, db)
	}
	return &restored, errors.Join(err, db.Close())
}
