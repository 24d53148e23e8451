package writer

import (
	"context"
	"time"

	"github.com/tarnhq/tarn/internal/base/vfs"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/layout"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// Lake is what the write path needs of a lake.
type Lake interface {
	flushTarget

	// Where the write-ahead log is.
	Directory() lake.Directory
	FS() vfs.FS

	// What earlier writers committed, and retiring their logs.
	LastIngestID(ctx context.Context) (int64, error)
	CommittedSequence(ctx context.Context, writer string) (uint64, error)
	EachIdentityPack(ctx context.Context, from int64, visit func(catalog.IdentityPack)) error
	Update(ctx context.Context, caller lake.Caller, update func(*catalog.Tx) error) error

	// This writer among those of other nodes.
	FirstIngestID() int64
	RenewLog(ctx context.Context, writer string, backlog time.Duration) error
	CloseLog(ctx context.Context, writer string) error
	ReportFlushes(ask func() (upTo time.Time, interval time.Duration))
}

// flushTarget is what one flush needs.
type flushTarget interface {
	EnsureTable(ctx context.Context, caller lake.Caller, tenant string, table *schema.Table) (catalog.Table, error)
	WriteFile(ctx context.Context, table catalog.Table, extent datafile.Extent, write func(*layout.Writer) error) (catalog.NewFile, error)
	Commit(ctx context.Context, caller lake.Caller, commitID string, change func(*catalog.Change) error) (snapshot int64, err error)
	Discard(ctx context.Context, files ...catalog.NewFile)
	Settle(files ...catalog.NewFile)
	MayInline(ctx context.Context, table catalog.Table) bool
	IsShared() bool
}
