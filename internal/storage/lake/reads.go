package lake

import (
	"context"
	"time"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// catalogReads is what a Lake answers from its catalog, where each method is described. None changes anything,
// so nothing outside this package can get round the gate. A user of the lake declares the few that it needs.
type catalogReads interface {
	// Snapshots.
	SnapshotRange(ctx context.Context) (oldest, newest int64, err error)
	SnapshotAt(ctx context.Context, at time.Time) (id int64, err error)
	SpreadSnapshots(ctx context.Context, limit int64) ([]catalog.KeptSnapshot, error)
	CommitID(ctx context.Context, snapshot int64) (id string, err error)

	// Tables and what they hold.
	Tables(ctx context.Context) ([]catalog.Table, error)
	Table(ctx context.Context, tenant string, table *schema.Table) (catalog.Table, bool, error)
	TenantNames(ctx context.Context) ([]string, error)
	AllParts(ctx context.Context, snapshot int64) (all []catalog.Parts, err error)
	DataFiles(ctx context.Context, table catalog.Table, snapshot int64, within catalog.TimeRange) (files []catalog.File, skipped int, err error)
	Slices(ctx context.Context, table catalog.Table, snapshot int64) ([]catalog.Slice, error)
	ReadSlice(ctx context.Context, table catalog.Table, slice catalog.Slice, batch *rows.Batch) error
	Layout(ctx context.Context, file catalog.File) (layout datafile.Layout, err error)
	Facts(ctx context.Context, file catalog.File) (facts catalog.Facts, err error)
	Quarantined(ctx context.Context) (all catalog.Quarantined, err error)

	// What has arrived.
	LastIngestID(ctx context.Context) (id int64, err error)
	CommittedSequence(ctx context.Context, writer string) (sequence uint64, err error)
	LastArrival(ctx context.Context, snapshot int64) (id int64, err error)
	ArrivalsAfter(ctx context.Context, id int64) (spans []intervals.Span, more bool, err error)
	EachIdentityPack(ctx context.Context, from int64, visit func(catalog.IdentityPack)) error
	DirtyAfter(ctx context.Context, cursor int64) ([]catalog.Dirty, error)

	// What clean-up may remove.
	CheckUnchanged(ctx context.Context, table catalog.Table) error
	HasEnded(ctx context.Context, table catalog.Table) (has bool, err error)
	Scheduled(ctx context.Context, table catalog.Table) ([]catalog.File, error)
	KnownKeys(ctx context.Context, table catalog.Table) ([]string, error)
	LastSwept(ctx context.Context) (time.Time, error)

	// Sizes and history.
	Usage(ctx context.Context) ([]catalog.TableUsage, error)
	TenantSizes(ctx context.Context) (map[string]int64, error)
	StorageSamples(ctx context.Context) ([]catalog.StorageSample, error)
	SnapshotRates(ctx context.Context) ([]catalog.SnapshotRate, error)
	Activity(ctx context.Context) ([]catalog.Activity, error)
	Compactions(ctx context.Context) ([]catalog.Compaction, error)

	// The lake itself.
	LakeID(ctx context.Context) (string, error)
	Epoch(ctx context.Context) (string, error)
	Metadata(ctx context.Context, key string) (value string, err error)
	Nodes(ctx context.Context) ([]catalog.Node, error)
}

// CatalogVersion returns a number that changes with every commit, by any process, if the catalog can tell.
// What is read after it stays true for as long as the number stays the same.
func (l *Lake) CatalogVersion(ctx context.Context) (version int64, known bool) {
	return l.catalog.Version(ctx)
}

// CheckCatalog has the catalog's database check its own structure.
func (l *Lake) CheckCatalog(ctx context.Context) error { return l.catalog.CheckIntegrity(ctx) }
