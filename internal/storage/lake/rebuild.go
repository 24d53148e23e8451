package lake

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/base/vfs"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// CatalogRebuild puts a new catalog in the place of one that is lost or damaged, in a lake that was opened
// WithoutCatalog. It is for one goroutine, and must be closed. What the new catalog holds is the caller's to decide.
//
// Until Replace, it changes nothing. The old catalog is kept, and a rebuild can be run again after a crash.
// The directory's lock keeps out no other node, so for a shared catalog CheckUnused stands in for it.
type CatalogRebuild struct {
	lake *Lake
	// shared is nil unless the catalog is in PostgreSQL. newest is its newest snapshot when the rebuild began.
	shared *catalog.Catalog
	newest int64
}

// BeginRebuild refuses a shared catalog that belongs to another lake.
func (l *Lake) BeginRebuild(ctx context.Context) (*CatalogRebuild, error) {
	r := &CatalogRebuild{lake: l}
	if !l.IsShared() {
		return r, nil
	}
	shared, err := l.connectCatalog(ctx, "")
	if err != nil {
		return nil, err
	}
	r.shared = shared
	// Either may be lost.
	_, newest, rangeErr := shared.SnapshotRange(ctx)
	dataPath, pathErr := shared.DataPath(ctx)
	if err := firstOutage(rangeErr, pathErr); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	r.newest = newest
	if dataPath != "" && dataPath != catalog.Nowhere && dataPath != l.store.Root() {
		err := errs.Conflict.Errorf("the catalog %s is that of the lake in %s, and the configuration names %s", shared.Location, dataPath, l.store.Root())
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// firstOutage finds a failure that says nothing about the catalog's content. A rebuild that took it for damage would drop what is there.
func firstOutage(failures ...error) error {
	for _, err := range failures {
		if errs.KindOf(err).MayPass() {
			return err
		}
	}
	return nil
}

// Close releases the connection to a shared catalog.
func (r *CatalogRebuild) Close() error {
	if r.shared == nil {
		return nil
	}
	return r.shared.Close()
}

// CheckUnused fails if a node is using a shared catalog, or has changed it since the rebuild began.
// It passes a catalog that is too damaged to say, in which no node can work either.
func (r *CatalogRebuild) CheckUnused(ctx context.Context) error {
	if r.shared == nil {
		return nil
	}
	nodes, nodesErr := r.shared.Nodes(ctx)
	_, newest, rangeErr := r.shared.SnapshotRange(ctx)
	if err := firstOutage(nodesErr, rangeErr); err != nil {
		return err
	}
	if len(nodes) > 0 {
		return errs.Conflict.Errorf("%s is using the catalog; stop every node first. One that was killed counts until its lease runs out", nodes[0].Name)
	}
	if newest != r.newest {
		return errs.Conflict.Errorf("the catalog changed during the rebuild; stop every node first, and run it again")
	}
	return nil
}

// Salvaged is what could be read of the old catalog.
type Salvaged struct {
	// Metadata is the part of Tarn's own that a new catalog takes over.
	Metadata map[string]string
	// Files are the live ones, by key.
	Files  map[string]catalog.File
	Slices []SalvagedSlice
	// Identities are those of its recent requests.
	Identities []catalog.IdentityPack
}

// SalvagedSlice is a live inlined slice, with its rows.
type SalvagedSlice struct {
	Table catalog.Table
	datafile.Extent
	Rows *rows.Batch
}

var errCatalogMissing = errs.Damaged.Errorf("it is missing")

func (r *CatalogRebuild) openOld(ctx context.Context) (*catalog.Catalog, error) {
	if r.shared == nil {
		info, err := os.Stat(r.lake.directory.Catalog())
		if err != nil || info.Size() == 0 { // opening would create it
			return nil, errCatalogMissing
		}
	}
	old, err := r.lake.connectCatalog(ctx, "")
	if err != nil {
		return nil, err
	}
	exists, err := old.Exists(ctx)
	if !exists {
		return nil, errors.Join(err, errCatalogMissing, old.Close())
	}
	return old, nil
}

// Census counts what the old catalog holds, as far as it can be read. It fails only in an outage, or if a later release wrote that catalog.
func (r *CatalogRebuild) Census(ctx context.Context) (catalog.Census, error) {
	old, err := r.openOld(ctx)
	if err != nil {
		return catalog.Census{}, firstOutage(err)
	}
	defer old.Close()
	_, err = old.StoredFormat(ctx)
	if errs.KindOf(err) == errs.Conflict || errs.KindOf(err).MayPass() {
		return catalog.Census{}, err
	}
	census, failures := old.Census(ctx)
	return census, firstOutage(failures...)
}

// Salvage reads the old catalog as far as it can. An error says why inlined rows may be missing from the result.
// It stops at an outage, and the error then has that kind.
func (r *CatalogRebuild) Salvage(ctx context.Context) (Salvaged, error) {
	found := Salvaged{Files: map[string]catalog.File{}}
	old, err := r.openOld(ctx)
	if err != nil {
		return found, err
	}
	defer old.Close()
	found.Metadata, err = old.Inheritance(ctx)
	if errs.KindOf(err).MayPass() {
		return found, err
	}
	// Format 1 has none, and without them no row is lost.
	packsErr := old.EachIdentityPack(ctx, 0, func(pack catalog.IdentityPack) { found.Identities = append(found.Identities, pack) })
	if outage := firstOutage(packsErr); outage != nil {
		return found, outage
	}
	const afterEverySnapshot = math.MaxInt64
	tables, err := old.Tables(ctx)
	for _, table := range tables {
		files, _, filesErr := old.DataFiles(ctx, table, afterEverySnapshot, catalog.AllTime) // they serve only as a check
		for _, file := range files {
			found.Files[file.Key] = file
		}
		inlined, listErr := old.Slices(ctx, table, afterEverySnapshot)
		if outage := firstOutage(err, filesErr, listErr); outage != nil {
			return found, outage
		}
		err = errors.Join(err, listErr)
		for _, slice := range inlined {
			batch := rows.NewBatch(table.Schema)
			readErr := old.ReadSlice(ctx, table, slice, batch)
			if errs.KindOf(readErr).MayPass() {
				return found, readErr
			}
			if errs.KindOf(readErr) == errs.Conflict {
				continue // another program has moved its rows, and the census shows whether they are found again
			}
			if readErr != nil {
				err = readErr
				continue
			}
			found.Slices = append(found.Slices, SalvagedSlice{Table: table, Extent: slice.Extent, Rows: batch})
		}
	}
	return found, err
}

// Recovered is what a new catalog gets.
type Recovered struct {
	// Files are in the store already. Of their tables, only the tenant and the schema count.
	Files []catalog.NewFile
	// Metadata is that which was salvaged.
	Metadata map[string]string
	// Logged is the last sequence in each writer's log. No request up to it, or in the files, will be replayed.
	Logged map[string]uint64
	// Identities are those of recent requests whose rows are in the files.
	Identities []rows.Identity
}

// Replace makes the new catalog, and returns where the old one is kept, if there was one.
func (r *CatalogRebuild) Replace(ctx context.Context, contents Recovered) (old string, err error) {
	staged := filepath.Join(r.lake.directory.Staging(), "ducklake.sqlite")
	if err := r.stage(ctx, staged, contents); err != nil {
		return "", err
	}
	if err := r.lake.directory.raiseFormat(r.lake.fs); err != nil {
		return "", err
	}
	if r.shared == nil {
		defer r.lake.disownOldCatalogs(ctx)
		return r.replaceFile(staged)
	}
	return r.replaceShared(ctx, staged)
}

// stage writes the new catalog as an SQLite file.
func (r *CatalogRebuild) stage(ctx context.Context, path string, contents Recovered) (err error) {
	fresh, err := catalog.OpenSQLite(ctx, path, "")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, fresh.Close()) }()
	if err := fresh.Create(ctx, r.lake.store.Root()); err != nil {
		return err
	}
	tenants := map[string]bool{}
	for _, file := range contents.Files {
		tenants[file.Table.Tenant] = true
	}
	for _, tenant := range slices.Sorted(maps.Keys(tenants)) {
		_, err := fresh.Commit(ctx, uuid.NewString(), func(c *catalog.Change) error { return c.CreateTenant(tenant) })
		if err != nil {
			return err
		}
	}
	contents.Files = slices.Clone(contents.Files)
	for i, file := range contents.Files {
		contents.Files[i].Table, _, err = fresh.Table(ctx, file.Table.Tenant, file.Table.Schema)
		if err != nil {
			return err
		}
	}
	_, err = fresh.Commit(ctx, uuid.NewString(), contents.addTo)
	return err
}

func (contents Recovered) addTo(c *catalog.Change) error {
	for key, value := range contents.Metadata {
		c.Set(key, value)
	}
	if len(contents.Files) > 0 { // or else there is no snapshot
		c.AddIdentities("rebuild", map[catalog.Place][]rows.Identity{{}: contents.Identities})
	}
	committed := map[string]uint64{}
	maps.Copy(committed, contents.Logged)
	var lastIngestID int64
	for _, file := range contents.Files {
		c.RecoverFile(file, intervals.Set{file.Times()})
		for _, requests := range file.Ranges {
			committed[requests.Writer] = max(committed[requests.Writer], requests.Last)
		}
		for _, stats := range file.Stats {
			if stats.Column == schema.Logs.IngestID && stats.Max != nil {
				lastIngestID = max(lastIngestID, stats.Max.Word)
			}
		}
	}
	for writer, last := range committed {
		if err := c.AdvanceWriter(datafile.Range{Writer: writer, First: 1, Last: last}, lastIngestID); err != nil {
			return err
		}
	}
	return nil
}

// replaceFile keeps the old catalog, with its journal, in quarantine.
func (r *CatalogRebuild) replaceFile(staged string) (old string, err error) {
	current := r.lake.directory.Catalog()
	kept := filepath.Join(r.lake.directory.Quarantine(), oldCatalogPrefix+time.Now().UTC().Format("20060102T150405.000")+".sqlite")
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if _, err := os.Stat(current + suffix); err != nil {
			continue
		}
		if err := vfs.Move(r.lake.fs, current+suffix, kept+suffix); err != nil {
			return old, err
		}
		old = kept
	}
	return old, vfs.Move(r.lake.fs, staged, current)
}

const oldCatalogPrefix = "ducklake-"

// disownOldCatalogs keeps the catalogs in quarantine from leading another program to the lake's files.
// It passes over one that is too damaged to change.
func (l *Lake) disownOldCatalogs(ctx context.Context) {
	names, _ := fs.Glob(os.DirFS(l.directory.Quarantine()), oldCatalogPrefix+"*.sqlite")
	for _, name := range names {
		old, err := catalog.OpenSQLite(ctx, filepath.Join(l.directory.Quarantine(), name), "")
		if err == nil {
			_ = old.Disown(ctx)
			_ = old.Close()
		}
	}
}

// replaceShared keeps the old catalog's tables in another schema.
func (r *CatalogRebuild) replaceShared(ctx context.Context, staged string) (old string, err error) {
	fresh, err := catalog.OpenSQLite(ctx, staged, "")
	if err != nil {
		return "", err
	}
	defer fresh.Close()
	if err := r.CheckUnused(ctx); err != nil {
		return "", err
	}
	oldSchema, err := r.shared.CopyFrom(ctx, fresh, r.lake.store.Root(), true)
	if oldSchema == "" {
		return "", err
	}
	return "the schema " + oldSchema, err
}
