package session

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarnhq/tarn/internal/query/worker"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// eagerBytes is how much of a table's inlined rows cost less to load than to choose among.
const eagerBytes = 1 << 20

// view is a table that a user's query reads.
type view struct {
	// all is the whole table, and needed is its parts that may hold rows which matter to the query.
	all, needed catalog.Parts
	// inlined is a SELECT of the slices that are loaded, which are in the order of their ids.
	inlined string
	loaded  []catalog.Slice
}

// load gives DuckDB the needed slices.
func (v *view) load(ctx context.Context, s *Session) error {
	inlined, err := s.SelectSlices(ctx, v.needed)
	if err != nil {
		return err
	}
	v.inlined = inlined
	v.loaded = v.needed.Slices
	return nil
}

func (v *view) isLoaded() bool {
	return !slices.ContainsFunc(v.needed.Slices, func(needed catalog.Slice) bool {
		_, found := slices.BinarySearchFunc(v.loaded, needed.ID, func(s catalog.Slice, id int64) int { return cmp.Compare(s.ID, id) })
		return !found
	})
}

func (v *view) sql(local lake.LocalFiles) string {
	switch {
	case len(v.needed.Files) == 0 && len(v.loaded) == 0:
		return selectNothing(v.needed.Table.Schema)
	case len(v.needed.Files) == 0:
		return v.inlined
	case len(v.loaded) == 0:
		return wholeRows(v.needed, "true").sql(local)
	}
	return wholeRows(v.needed, "true").sql(local) + " UNION ALL " + v.inlined
}

// beginWithViews starts the query's transaction, and defines each table that it reads as at least the rows that matter.
//
// Which those are can depend on now(), and so on the transaction, which does not see inlined rows
// loaded after it began. So if any are missing, it loads them and begins again.
func (s *Session) beginWithViews(ctx context.Context, w *worker.Worker, tenant string, tables []string) (stats Stats, err error) {
	views := map[*schema.Table]*view{}
	for _, name := range tables {
		table := schema.TableNamed(name)
		views[table], err = s.newView(ctx, tenant, table)
		if err != nil {
			return stats, err
		}
	}
	for begun := false; !begun; {
		begun, err = s.tryBegin(ctx, w, views)
		if err != nil {
			return stats, err
		}
	}
	var files []catalog.File
	for _, v := range views {
		files = append(files, v.needed.Files...)
		stats.FilesSkipped += len(v.all.Files) - len(v.needed.Files)
	}
	stats.FilesRead = len(files)
	if err := s.fetchAtOnce(ctx, files); err != nil {
		return stats, err
	}
	for table, v := range views {
		if err := w.Exec(ctx, "CREATE TEMP VIEW "+table.Name+" AS "+v.sql(s.local)); err != nil {
			return stats, err
		}
	}
	return stats, nil
}

// newView needs the whole table, and has loaded its slices if they are few.
func (s *Session) newView(ctx context.Context, tenant string, table *schema.Table) (*view, error) {
	all, _, err := s.Find(ctx, tenant, table, catalog.AllTime)
	if err != nil {
		return nil, err
	}
	v := &view{all: all, needed: all}
	_, inlinedBytes := catalog.Parts{Slices: all.Slices}.Totals()
	if inlinedBytes > eagerBytes {
		return v, nil
	}
	return v, v.load(ctx, s)
}

// tryBegin starts a transaction and narrows the views. If slices are missing, it ends that transaction and loads them.
func (s *Session) tryBegin(ctx context.Context, w *worker.Worker, views map[*schema.Table]*view) (begun bool, err error) {
	ranges, err := w.Begin(ctx)
	if err != nil {
		return false, err
	}
	missing := false
	for table, v := range views {
		v.needed = v.all.Within(catalog.TimeRange(ranges[table.Name]))
		missing = missing || !v.isLoaded()
	}
	if !missing {
		return true, nil
	}
	if err := w.Exec(ctx, "ROLLBACK"); err != nil {
		return false, err
	}
	for _, v := range views {
		if v.isLoaded() {
			continue
		}
		if err := v.load(ctx, s); err != nil {
			return false, err
		}
	}
	return false, nil
}
