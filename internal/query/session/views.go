package session

import (
	"context"
	"slices"

	"github.com/tarnhq/tarn/internal/query/sqlguard"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// eagerBytes is how much of a table's inlined rows cost less to load than to choose among.
const eagerBytes = 1 << 20

// view is a table that a user's query reads.
type view struct {
	// parts are those that the query needs, and loaded those whose slices inlined selects.
	parts, loaded catalog.Parts
	inlined       string
}

func (v *view) load(ctx context.Context, s *Session) (err error) {
	v.loaded = v.parts
	v.inlined, err = s.SelectSlices(ctx, v.parts)
	return err
}

func (v *view) sql(local lake.LocalFiles) string {
	switch {
	case len(v.parts.Files) == 0 && len(v.loaded.Slices) == 0:
		return selectNothing(v.parts.Table.Schema)
	case len(v.parts.Files) == 0:
		return v.inlined
	case len(v.loaded.Slices) == 0:
		return wholeRows(v.parts, "true").sql(local)
	}
	return wholeRows(v.parts, "true").sql(local) + " UNION ALL " + v.inlined
}

func (v *view) isLoaded() bool {
	return !slices.ContainsFunc(v.parts.Slices, func(needed catalog.Slice) bool {
		_, found := slices.BinarySearchFunc(v.loaded.Slices, needed.ID, func(s catalog.Slice, id int64) int { return int(s.ID - id) })
		return !found
	})
}

// beginWithViews starts the query's transaction, and defines each table that it reads as at least the rows that matter.
//
// Which those are can depend on now(), and so on the transaction, which does not see inlined rows
// loaded after it began. So if any are missing, it loads them and begins again.
func (s *Session) beginWithViews(ctx context.Context, tenant string, reads []sqlguard.Read) (stats Stats, err error) {
	views := map[*schema.Table]*view{}
	for _, read := range reads {
		if views[read.Table] != nil {
			continue
		}
		v := &view{}
		views[read.Table] = v
		if v.parts, _, err = s.Find(ctx, tenant, read.Table, catalog.AllTime); err != nil {
			return stats, err
		}
	}
	all := map[*schema.Table]catalog.Parts{}
	for table, v := range views {
		all[table] = v.parts
		if _, bytes := (catalog.Parts{Slices: v.parts.Slices}).Totals(); bytes <= eagerBytes {
			if err := v.load(ctx, s); err != nil {
				return stats, err
			}
		}
	}
	for ready := false; !ready; {
		if ready, err = s.tryBegin(ctx, reads, all, views); err != nil {
			return stats, err
		}
	}
	var files []catalog.File
	for table, v := range views {
		files = append(files, v.parts.Files...)
		stats.FilesSkipped += len(all[table].Files) - len(v.parts.Files)
	}
	stats.FilesRead = len(files)
	if err := s.fetchAtOnce(ctx, files); err != nil {
		return stats, err
	}
	for table, v := range views {
		if err := s.Exec(ctx, "CREATE TEMP VIEW "+table.Name+" AS "+v.sql(s.local)); err != nil {
			return stats, err
		}
	}
	return stats, nil
}

func (s *Session) tryBegin(ctx context.Context, reads []sqlguard.Read, all map[*schema.Table]catalog.Parts, views map[*schema.Table]*view) (ready bool, err error) {
	if err := s.Exec(ctx, "BEGIN"); err != nil {
		return false, err
	}
	ranges, err := s.timeRanges(ctx, reads)
	ready = true
	for table, v := range views {
		v.parts = all[table].Within(ranges[table])
		if err == nil && !v.isLoaded() {
			ready, err = false, v.load(ctx, s)
		}
	}
	if err == nil && !ready {
		err = s.Exec(ctx, "ROLLBACK")
	}
	return ready, err
}
