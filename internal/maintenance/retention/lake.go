package retention

import (
	"context"
	"time"

	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

// Lake is what all three stages need together.
type Lake interface {
	DropLake
	CleanUpLake
	SweepLake
}

// DropLake is what Policy.Step needs of a lake.
type DropLake interface {
	Store() blob.Store
	Pin(ctx context.Context, id int64) (*lake.Snapshot, error)
	Commit(ctx context.Context, caller lake.Caller, commitID string, change func(*catalog.Change) error) (int64, error)
}

// CleanUpLake is what CleanUp needs of a lake.
type CleanUpLake interface {
	Update(ctx context.Context, caller lake.Caller, update func(*catalog.Tx) error) error
	Heartbeat(ctx context.Context) error
	WithPinned(work func(pinned []int64) error) error
	SnapshotRange(ctx context.Context) (oldest, newest int64, err error)
	SnapshotAt(ctx context.Context, at time.Time) (int64, error)
	Tables(ctx context.Context) ([]catalog.Table, error)
	CheckUnchanged(ctx context.Context, table catalog.Table) error
	HasEnded(ctx context.Context, table catalog.Table) (bool, error)
	Scheduled(ctx context.Context, table catalog.Table) ([]catalog.File, error)
	Delete(ctx context.Context, key string) error
}

// SweepLake is what Sweep needs of a lake.
type SweepLake interface {
	Directory() lake.Directory
	Store() blob.Store
	Update(ctx context.Context, caller lake.Caller, update func(*catalog.Tx) error) error
	Heartbeat(ctx context.Context) error
	Pin(ctx context.Context, id int64) (*lake.Snapshot, error)
	Unsettled() map[string]bool
	KnownKeys(ctx context.Context, table catalog.Table) ([]string, error)
	SetAside(ctx context.Context, key string) (string, error)
	AbortAbandoned(ctx context.Context, now time.Time) error
}
