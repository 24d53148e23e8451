package plan

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/base/panics"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/filecache"
	"github.com/tarnhq/tarn/internal/storage/sidecar"
)

// Candidates returns the rows of a file that may pass a condition. If evidence cannot be read, that is all of them.
func (r *Reader) Candidates(ctx context.Context, file catalog.File, pruner Pruner) intervals.Set {
	// The first pass uses the catalog's facts alone, and notes whether the sidecar could say more.
	wantsSidecar := false
	e := &evidence{
		facts: func() catalog.Facts { return r.planner.factsOf(ctx, file) },
		hasTerm: func(sidecar.Term) bool {
			wantsSidecar = true
			return true
		},
		hasTrace: func(string) bool {
			wantsSidecar = true
			return true
		},
	}
	if !pruner.mayHold(e) {
		return nil
	}
	if !wantsSidecar || file.SidecarSize == 0 {
		return allRows(file)
	}
	var candidates intervals.Set
	err := r.Session.ReadSidecar(ctx, file, func(index *sidecar.Index) (err error) {
		// Traces are looked up for the whole file, and terms for each row group.
		e.hasTrace = traceLookup(index)
		if !pruner.mayHold(e) {
			return nil
		}
		candidates, err = index.RowsWhere(func(hasTerm func(sidecar.Term) bool) bool {
			e.hasTerm = hasTerm
			return pruner.mayHold(e)
		})
		return err
	})
	if err != nil {
		return allRows(file)
	}
	return candidates
}

// traceLookup says whether a file may have a trace, and asks the sidecar once for each.
func traceLookup(index *sidecar.Index) func(id string) bool {
	answers := map[string]bool{}
	return func(id string) bool {
		mayHave, asked := answers[id]
		if !asked {
			found, err := index.TraceRows(id)
			mayHave = err != nil || len(found) > 0
			answers[id] = mayHave
		}
		return mayHave
	}
}

func allRows(file catalog.File) intervals.Set { return intervals.Set{{To: file.Rows - 1}} }

// rowsOfEach calls rowsOf for each file: for several at once, if their sidecars are in a bucket.
func (p *Planner) rowsOfEach(files []catalog.File, rowsOf func(catalog.File) intervals.Set) []intervals.Set {
	found := make([]intervals.Set, len(files))
	if !p.lake.IsRemote() {
		for i, file := range files {
			found[i] = rowsOf(file)
		}
		return found
	}
	var lookups errgroup.Group
	lookups.SetLimit(filecache.Fetchers)
	for i, file := range files {
		found[i] = allRows(file)
		lookups.Go(panics.Guard(func() error {
			found[i] = rowsOf(file)
			return nil
		}))
	}
	_ = lookups.Wait() // one that panics leaves every row of its file
	return found
}
