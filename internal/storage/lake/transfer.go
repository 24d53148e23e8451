package lake

import (
	"context"
	"errors"
	"fmt"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/vfs"
	"github.com/tarnhq/tarn/internal/storage/catalog"
)

// A backup and a migration move a whole catalog between lakes, as an SQLite file. ExportCatalog writes
// that file. InstallCatalog and ImportCatalog take it into a lake that was opened WithoutCatalog.

// importedFromKey holds the origin that ImportCatalog was given.
const importedFromKey = "migrated_from"

// CatalogExport is what an exported catalog holds.
type CatalogExport struct {
	LakeID string
	// Snapshot is its only one.
	Snapshot int64
	Tables   []catalog.Parts
}

// ExportCatalog writes the newest snapshot of an SQLite catalog to a new file, while commits go on. The copy is guarded,
// and looks for its files in dataPath, never among the lake's own.
// The snapshot's files stay only if the caller has pinned that snapshot or an earlier one.
func (l *Lake) ExportCatalog(ctx context.Context, path, dataPath string) (export CatalogExport, err error) {
	if err := l.catalog.CopyTo(ctx, path); err != nil {
		return export, fmt.Errorf("copying the catalog: %w", err)
	}
	copied, err := catalog.OpenSQLite(ctx, path, "")
	if err != nil {
		return export, err
	}
	defer func() { err = errors.Join(err, copied.CloseAsOneFile(ctx)) }()
	if err := copied.Relocate(ctx, dataPath); err != nil {
		return export, err
	}
	if err := copied.KeepOnlyNewest(ctx); err != nil {
		return export, err
	}
	for more := true; more; {
		if more, err = copied.Shrink(ctx); err != nil {
			return export, err
		}
	}
	if _, export.Snapshot, err = copied.SnapshotRange(ctx); err != nil {
		return export, err
	}
	if export.LakeID, err = copied.LakeID(ctx); err != nil {
		return export, err
	}
	export.Tables, err = copied.AllParts(ctx, export.Snapshot)
	return export, err
}

// InstallCatalog moves an exported catalog into place, durably, as this lake's SQLite catalog.
// The file is in the directory's staging area, and the files that it names are in the store already.
func (l *Lake) InstallCatalog(ctx context.Context, staged string) error {
	exported, err := catalog.OpenSQLite(ctx, staged, "")
	if err != nil {
		return err
	}
	err = exported.Relocate(ctx, l.store.Root())
	// Closing folds the journal into the file, so it comes before the move.
	if err := errors.Join(err, exported.Close()); err != nil {
		return err
	}
	if err := l.directory.raiseFormat(l.fs); err != nil {
		return err
	}
	return vfs.Move(l.fs, staged, l.directory.Catalog())
}

// ImportCatalog fills this lake's empty PostgreSQL catalog from an exported one, all or nothing,
// and records origin for ImportedFrom. The files that it names are in the store already.
func (l *Lake) ImportCatalog(ctx context.Context, path, origin string) error {
	exported, err := catalog.OpenSQLite(ctx, path, "")
	if err != nil {
		return err
	}
	defer exported.Close()
	err = exported.Update(ctx, func(tx *catalog.Tx) error {
		tx.Set(importedFromKey, origin)
		return nil
	})
	if err != nil {
		return err
	}
	shared, err := l.connectCatalog(ctx, "")
	if err != nil {
		return err
	}
	defer shared.Close()
	_, err = shared.CopyFrom(ctx, exported, l.store.Root(), false)
	return err
}

// ImportedFrom reports whether this lake has a catalog at all, and the origin of one that ImportCatalog made.
func (l *Lake) ImportedFrom(ctx context.Context) (origin string, exists bool, err error) {
	existing, err := l.connectCatalog(ctx, "")
	if err != nil {
		return "", false, err
	}
	defer existing.Close()
	exists, err = existing.Exists(ctx)
	if !exists {
		return "", false, err
	}
	origin, err = existing.Metadata(ctx, importedFromKey)
	if err != nil && errs.KindOf(err) != errs.Internal {
		return "", true, err
	}
	return origin, true, nil // the read fails in another program's catalog, which has no tables of Tarn's
}
