package repair

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/base/vfs"
	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/layout"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// Rebuilding is what a rebuild recovered, or would in a dry run.
type Rebuilding struct {
	DryRun bool  `json:"dry_run"`
	Files  int64 `json:"files"`
	// Rows are those of Files.
	Rows               int64 `json:"rows"`
	RowsFromLog        int64 `json:"rows_from_wal"`
	RowsFromOldCatalog int64 `json:"rows_from_old_catalog"`
	// FilesSuperseded were merged into others or removed by retention. The next cycle deletes them.
	FilesSuperseded int64    `json:"files_superseded"`
	Unrecoverable   []string `json:"unrecoverable"`
	OldCatalog      string   `json:"old_catalog,omitempty"`
}

type rebuilder struct {
	lake *lake.Lake
	Rebuilding

	claims      map[partition][]claim
	taken       map[partition]datafile.Cover
	partlyTaken []claim
	// listed is the live files of the old catalog, by key.
	listed map[string]catalog.File

	// What the new catalog gets, and what must be written or moved first.
	files     []catalog.NewFile
	logged    map[string]uint64 // the last sequence in each writer's log
	inherited map[string]string
	unwritten []unwritten
	sidecars  map[string][]byte
	setAside  []string
}

// RebuildCatalog makes a new catalog from the footers of the Parquet files, the marks of
// retention, and the write-ahead log. The lake is open without its catalog. It can be run again after a crash.
func RebuildCatalog(ctx context.Context, l *lake.Lake, dryRun bool) (Rebuilding, error) {
	r := &rebuilder{
		lake: l, Rebuilding: Rebuilding{DryRun: dryRun, Unrecoverable: []string{}},
		claims: map[partition][]claim{}, taken: map[partition]datafile.Cover{}, logged: map[string]uint64{}, sidecars: map[string][]byte{},
		listed: map[string]catalog.File{},
	}
	var shared *sharedCatalog
	if l.IsShared() {
		var err error
		if shared, err = connectAlone(ctx, l, dryRun); err != nil {
			return r.Rebuilding, err
		}
		defer shared.Close()
	}
	if err := r.plan(ctx); err != nil || dryRun {
		return r.Rebuilding, err
	}
	if err := shared.checkUnused(ctx); err != nil {
		return r.Rebuilding, err
	}
	if err := r.writeFiles(ctx); err != nil {
		return r.Rebuilding, err
	}
	staged := filepath.Join(l.Directory().Staging(), "ducklake.sqlite")
	if err := r.writeCatalog(ctx, staged); err != nil {
		return r.Rebuilding, err
	}
	var err error
	if shared == nil {
		err = r.replaceCatalog(staged)
	} else {
		r.OldCatalog, err = shared.replace(ctx, staged, l.Store().Root())
	}
	return r.Rebuilding, err
}

func (r *rebuilder) plan(ctx context.Context) error {
	if err := r.salvageCatalog(ctx); err != nil {
		r.Unrecoverable = append(r.Unrecoverable, fmt.Sprintf("rows that were only inlined in the old catalog (%v) and have left the write-ahead log. "+
			"These are from small flushes since the last merge, which runs every 10 s by default", err))
	}
	if err := r.surveyStore(ctx); err != nil {
		return err
	}
	for at := range r.claims {
		if err := r.choose(ctx, at); err != nil {
			return err
		}
	}
	for _, c := range r.partlyTaken {
		_ = r.giveUp(c.key, fmt.Sprintf("some of its %d rows are in no other file", c.rows), errors.New("the rest are, and would be repeated"))
	}
	for _, key := range slices.Sorted(maps.Keys(r.listed)) {
		if at, _ := partitionOf(key); !r.taken[at].Overlaps(r.listed[key].Ranges) && !slices.Contains(r.setAside, key) {
			r.Unrecoverable = append(r.Unrecoverable, fmt.Sprintf("%s%s is missing; it had %d rows", r.lake.Store().Root(), key, r.listed[key].Rows))
		}
	}
	return r.salvageLog()
}

// giveUp sets a file aside, unless its fault may pass, in which case the rebuild must not go on without it.
func (r *rebuilder) giveUp(key, what string, cause error) error {
	if mayPass(cause) {
		return cause
	}
	r.setAside = append(r.setAside, key)
	r.Unrecoverable = append(r.Unrecoverable, fmt.Sprintf("%s%s goes to quarantine: %s: %v", r.lake.Store().Root(), key, what, cause))
	return nil
}

func mayPass(err error) bool {
	_, fromSystem := errors.AsType[*fs.PathError](err)
	return fromSystem || errors.Is(err, blob.ErrUnavailable) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

func (r *rebuilder) writeFiles(ctx context.Context) error {
	for _, u := range r.unwritten {
		file, err := r.lake.WriteFile(ctx, u.at.asTable(), u.extent, func(w *layout.Writer) error { return w.Write(u.rows) })
		if err != nil {
			return err
		}
		r.files = append(r.files, file)
	}
	for key, content := range r.sidecars {
		if err := r.lake.WriteSidecar(ctx, key, content); err != nil {
			return err
		}
	}
	for _, key := range r.setAside {
		if _, err := r.lake.SetAside(ctx, key); err != nil {
			return err
		}
	}
	return nil
}

func (r *rebuilder) writeCatalog(ctx context.Context, path string) (err error) {
	fresh, err := catalog.OpenSQLite(ctx, path, "")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, fresh.Close()) }()
	if err := fresh.Create(ctx, r.lake.Store().Root()); err != nil {
		return err
	}
	tenants := map[string]bool{}
	for _, file := range r.files {
		tenants[file.Table.Tenant] = true
	}
	for _, tenant := range slices.Sorted(maps.Keys(tenants)) {
		if _, err := fresh.Commit(ctx, uuid.NewString(), func(c *catalog.Change) error { return c.CreateTenant(tenant) }); err != nil {
			return err
		}
	}
	for i, file := range r.files {
		if r.files[i].Table, _, err = fresh.Table(ctx, file.Table.Tenant, file.Table.Schema); err != nil {
			return err
		}
	}
	_, err = fresh.Commit(ctx, uuid.NewString(), r.fill)
	return err
}

func (r *rebuilder) fill(c *catalog.Change) error {
	for key, value := range r.inherited {
		c.Set(key, value)
	}
	var lastIngestID int64
	for _, file := range r.files {
		c.RecoverFile(file, intervals.Set{file.Times()})
		for _, requests := range file.Ranges {
			r.logged[requests.Writer] = max(r.logged[requests.Writer], requests.Last)
		}
		for _, stats := range file.Stats {
			if stats.Column == schema.Logs.IngestID && stats.Max != nil {
				lastIngestID = max(lastIngestID, stats.Max.Word)
			}
		}
	}
	for writer, last := range r.logged {
		if err := c.AdvanceWriter(datafile.Range{Writer: writer, First: 1, Last: last}, lastIngestID); err != nil {
			return err
		}
	}
	return nil
}

// replaceCatalog keeps the old catalog, with its journal, in quarantine.
func (r *rebuilder) replaceCatalog(staged string) error {
	d := r.lake.Directory()
	kept := filepath.Join(d.Quarantine(), "ducklake-"+time.Now().UTC().Format("20060102T150405.000")+".sqlite")
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if _, err := os.Stat(d.Catalog() + suffix); err != nil {
			continue
		}
		if err := vfs.Move(r.lake.FS(), d.Catalog()+suffix, kept+suffix); err != nil {
			return err
		}
		r.OldCatalog = kept
	}
	return vfs.Move(r.lake.FS(), staged, d.Catalog())
}
