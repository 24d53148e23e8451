package plan

import (
	"context"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/base/panics"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/storage/filecache"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/sidecar"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// evidence is what is known of a file, or of one row group, without reading its rows. Each is fetched when it is first asked for.
type evidence struct {
	layout   func() datafile.Layout
	bounds   func(*schema.Column) (catalog.Bounds, bool)
	has      func(sidecar.Term) bool
	hasTrace func(traceID string) bool
}

// factsCached is enough for the files of a large lake, at a few kilobytes each.
const factsCached = 4096

// Planner is safe for concurrent use.
type Planner struct {
	lake *lake.Lake
	// facts never go stale, since a file never changes.
	facts    *lru.Cache[string, catalog.Facts]
	browsing browsing
}

// New returns a planner for a lake.
func New(l *lake.Lake) *Planner {
	facts, _ := lru.New[string, catalog.Facts](factsCached) // it fails only for a size below one
	return &Planner{lake: l, facts: facts}
}

// factsOf gives none if they cannot be read, which only costs time.
func (p *Planner) factsOf(ctx context.Context, file catalog.File) catalog.Facts {
	facts, cached := p.facts.Get(file.Key)
	if !cached {
		var err error
		if facts, err = p.lake.Facts(ctx, file); err != nil {
			return catalog.Facts{}
		}
		p.facts.Add(file.Key, facts)
	}
	return facts
}

// candidates returns the rows of a file that may pass a condition.
func (r *Reader) candidates(ctx context.Context, file catalog.File, where Condition) intervals.Set {
	all, wantsSidecar := intervals.Set{{To: file.Rows - 1}}, false
	e := evidence{
		layout: func() datafile.Layout { return r.factsOf(ctx, file).Layout },
		bounds: func(c *schema.Column) (catalog.Bounds, bool) {
			bounds, known := r.factsOf(ctx, file).Bounds[c.FieldID]
			return bounds, known
		},
		has:      func(sidecar.Term) bool { wantsSidecar = true; return true },
		hasTrace: func(string) bool { wantsSidecar = true; return true },
	}
	if !where.mayHold(e) {
		return nil
	}
	if !wantsSidecar || file.SidecarSize == 0 {
		return all
	}
	var groups intervals.Set
	err := r.Session.ReadSidecar(ctx, file, func(index *sidecar.Index) (err error) {
		traces := map[string]bool{}
		e.hasTrace = func(id string) bool {
			if _, asked := traces[id]; !asked {
				found, err := index.TraceRows(id)
				traces[id] = err != nil || len(found) > 0
			}
			return traces[id]
		}
		if !where.mayHold(e) {
			return nil
		}
		groups, err = index.RowsWhere(func(has func(sidecar.Term) bool) bool {
			e.has = has
			return where.mayHold(e)
		})
		return err
	})
	if err != nil {
		return all
	}
	return groups
}

// rowsOfEach asks about several files at once where their sidecars are a request away.
func (p *Planner) rowsOfEach(files []catalog.File, rowsOf func(catalog.File) intervals.Set) []intervals.Set {
	found := make([]intervals.Set, len(files))
	var lookups errgroup.Group
	lookups.SetLimit(filecache.Fetchers)
	for i, file := range files {
		if p.lake.IsRemote() {
			found[i] = intervals.Set{{To: file.Rows - 1}}
			lookups.Go(panics.Guard(func() error { found[i] = rowsOf(file); return nil }))
		} else {
			found[i] = rowsOf(file)
		}
	}
	_ = lookups.Wait() // one that fails leaves every row
	return found
}
