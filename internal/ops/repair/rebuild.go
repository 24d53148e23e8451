package repair

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/layout"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// Rebuilding is what a rebuild recovered, or would in a dry run.
type Rebuilding struct {
	DryRun bool  `json:"dry_run"`
	Files  int64 `json:"files"`
	// Rows are those of Files.
	Rows               int64 `json:"rows"`
	RowsFromLog        int64 `json:"rows_from_wal"`
	RowsFromOldCatalog int64 `json:"rows_from_old_catalog"`
	// RowsFromForeignFiles were only in the ForeignFiles, which another program wrote. Those go to quarantine.
	RowsFromForeignFiles int64 `json:"rows_from_foreign_files"`
	ForeignFiles         int64 `json:"foreign_files"`
	// FilesSuperseded were merged into others or removed by retention. The next cycle deletes them.
	FilesSuperseded int64    `json:"files_superseded"`
	Unrecoverable   []string `json:"unrecoverable"`
	Losses          []Loss   `json:"losses"`
	OldCatalog      string   `json:"old_catalog,omitempty"`
}

// RebuildOptions say what a rebuild may do.
type RebuildOptions struct {
	DryRun bool
	// AcceptLoss lets the new catalog have fewer rows than the old one.
	AcceptLoss bool
}

// BareLake is what a rebuild needs of a *lake.Lake, which is open without its catalog.
type BareLake interface {
	Directory() lake.Directory
	Store() blob.Store
	BeginRebuild(ctx context.Context) (*lake.CatalogRebuild, error)
	WriteFile(ctx context.Context, table catalog.Table, extent datafile.Extent, write func(*layout.Writer) error) (catalog.NewFile, error)
	WriteSidecar(ctx context.Context, fileKey string, content []byte) error
	SetAside(ctx context.Context, key string) (string, error)
}

// rebuilder decides what a new catalog holds. Of each request's rows in a partition it takes one copy,
// and none if retention has removed them. It first plans, changing nothing, which is all that a dry run does.
type rebuilder struct {
	lake BareLake
	Rebuilding

	// claims are what speaks for the requests of each partition, and taken is the requests of those that were chosen.
	claims map[partition][]claim
	taken  map[partition]datafile.Cover
	// partlyTaken are files that were passed over, although some of their requests are in no chosen claim.
	partlyTaken []claim
	// listed is the live files of the old catalog, by key.
	listed map[string]catalog.File
	// packs are the old catalog's identities.
	packs []catalog.IdentityPack
	// identities are those that the new catalog gets.
	identities map[rows.Identity]bool
	// census is what the old catalog held, and kept is how many of those rows the new one gets.
	census catalog.Census
	kept   map[partition]int64
	// foreign are other programs' files, under each partition for which they have rows.
	foreign map[partition][]foreignFile

	// recovered is what the new catalog gets. The rest must be written or moved first.
	recovered lake.Recovered
	unwritten []unwritten
	sidecars  map[string][]byte
	setAside  []string
}

// RebuildCatalog makes a new catalog from the footers of the Parquet files, the marks of
// retention, and the write-ahead log. It can be run again after a crash.
// If rows of the old catalog would be lost, it fails and changes nothing, unless the options accept that.
func RebuildCatalog(ctx context.Context, l BareLake, options RebuildOptions) (Rebuilding, error) {
	r := &rebuilder{
		lake:       l,
		Rebuilding: Rebuilding{DryRun: options.DryRun, Unrecoverable: []string{}, Losses: []Loss{}},
		kept:       map[partition]int64{},
		foreign:    map[partition][]foreignFile{},
		claims:     map[partition][]claim{},
		taken:      map[partition]datafile.Cover{},
		recovered:  lake.Recovered{Logged: map[string]uint64{}},
		identities: map[rows.Identity]bool{},
		sidecars:   map[string][]byte{},
	}
	err := r.run(ctx, options.AcceptLoss)
	return r.Rebuilding, err
}

func (r *rebuilder) run(ctx context.Context, acceptLoss bool) error {
	rebuild, err := r.lake.BeginRebuild(ctx)
	if err != nil {
		return err
	}
	defer rebuild.Close()
	if r.DryRun {
		return r.plan(ctx, rebuild)
	}
	if err := rebuild.CheckUnused(ctx); err != nil {
		return err
	}
	if err := r.plan(ctx, rebuild); err != nil {
		return err
	}
	if len(r.Losses) > 0 && !acceptLoss {
		return r.refusal()
	}
	if err := rebuild.CheckUnused(ctx); err != nil { // planning reads every file, and a node may have started meanwhile
		return err
	}
	if err := r.writeFiles(ctx); err != nil {
		return err
	}
	r.OldCatalog, err = rebuild.Replace(ctx, r.recovered)
	return err
}

func (r *rebuilder) plan(ctx context.Context, rebuild *lake.CatalogRebuild) error {
	var err error
	r.census, err = rebuild.Census(ctx)
	if err != nil {
		return fmt.Errorf("reading the old catalog: %w", err)
	}
	if err := r.salvageCatalog(ctx, rebuild); err != nil {
		return err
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
		at, _ := partitionOf(key)
		if !r.taken[at].Overlaps(r.listed[key].Ranges) && !slices.Contains(r.setAside, key) {
			r.Unrecoverable = append(r.Unrecoverable, fmt.Sprintf("%s%s is missing; it had %d rows", r.lake.Store().Root(), key, r.listed[key].Rows))
		}
	}
	if err := r.salvageLog(); err != nil {
		return err
	}
	if err := r.countForeign(ctx); err != nil {
		return err
	}
	r.findLosses()
	r.keepIdentities()
	return nil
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

// mayPass reports a failure that says nothing about a file's content, such as an outage or a lack of permission.
func mayPass(err error) bool {
	if _, fromSystem := errors.AsType[*fs.PathError](err); fromSystem {
		return true
	}
	return errs.KindOf(err).MayPass()
}

func (r *rebuilder) writeFile(ctx context.Context, u unwritten) (catalog.NewFile, error) {
	return r.lake.WriteFile(ctx, u.at.asTable(), u.extent, func(w *layout.Writer) error { return w.Write(u.rows) })
}

// writeFiles moves a file to quarantine only once its rows are in others.
func (r *rebuilder) writeFiles(ctx context.Context) error {
	fromForeign, err := r.writeForeign(ctx)
	if err != nil {
		return err
	}
	r.recovered.Files = append(r.recovered.Files, fromForeign...)
	for _, u := range r.unwritten {
		file, err := r.writeFile(ctx, u)
		if err != nil {
			return err
		}
		r.recovered.Files = append(r.recovered.Files, file)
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
