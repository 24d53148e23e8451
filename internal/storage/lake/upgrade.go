package lake

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/storage/catalog"
)

// adoptCatalog brings the catalog, and then the directory, to this release's format.
func (l *Lake) adoptCatalog(ctx context.Context) error {
	if err := l.catalog.Adopt(ctx, l.store.Root()); err != nil {
		return err
	}
	l.disownOldCatalogs(ctx) // an earlier release, or a crash, may have left that undone
	return l.directory.raiseFormat(l.fs)
}

// inspectCatalog leaves a catalog of an earlier format to its release, and reads an upgraded copy in its place.
func (l *Lake) inspectCatalog(ctx context.Context) error {
	format, err := l.catalog.StoredFormat(ctx)
	if err != nil || format == catalog.Format {
		return err
	}
	if l.IsShared() {
		return errs.Conflict.Errorf("the catalog has format %d; start a node of this release to upgrade it, or use the earlier release's command", format)
	}
	path := l.inspectedPath()
	if err := l.catalog.CopyTo(ctx, path); err != nil {
		return fmt.Errorf("copying the catalog: %w", err)
	}
	copied, err := catalog.OpenSQLite(ctx, path, "")
	if err != nil {
		return err
	}
	original := l.catalog
	l.catalog = copied
	l.catalogReads = copied
	if err := original.Close(); err != nil {
		return err
	}
	return copied.Relocate(ctx, catalog.Nowhere)
}

func (l *Lake) inspectedPath() string {
	return filepath.Join(l.directory.Staging(), "inspected.sqlite")
}

// removeInspected removes the copy that inspectCatalog may have made, once it is closed.
func (l *Lake) removeInspected() {
	for _, suffix := range []string{"", "-wal", "-shm"} {
		_ = os.Remove(l.inspectedPath() + suffix) // mostly there is none, and the next start sweeps what stays
	}
}
