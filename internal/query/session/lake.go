package session

import (
	"context"

	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/filecache"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/storage/sidecar"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// Lake is what sessions need of a *lake.Lake.
type Lake interface {
	Directory() lake.Directory
	Pin(ctx context.Context, id int64) (*lake.Snapshot, error)
	CatalogVersion(ctx context.Context) (version int64, known bool)

	// Rows that are read in Go.
	ReadFile(ctx context.Context, file catalog.File, with lake.ReadOptions, read func(*pages.File) error) error
	ReadKnownSidecar(ctx context.Context, file catalog.File, known *sidecar.Directory, read func(*sidecar.Index) error) error
	ReadSlice(ctx context.Context, table catalog.Table, slice catalog.Slice, batch *rows.Batch) error

	// Files that DuckDB reads, which must be on this machine.
	IsRemote() bool
	LocalRoots() []string
	CacheBytes() int64
	IsLocal(file catalog.File) bool
	Fetch(ctx context.Context, whenFull filecache.WhenFull, files ...catalog.File) (lake.LocalFiles, error)
	Confirm(ctx context.Context, local lake.LocalFiles, files ...catalog.File) error
	CheckLocal(ctx context.Context, file catalog.File) error
}
