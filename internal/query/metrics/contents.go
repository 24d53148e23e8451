package metrics

import (
	"time"

	"github.com/tarnhq/tarn/internal/base/cache"
	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// group says which rows of a row group or an inlined slice belong to which family. A PromQL
// name cannot be translated back, so this stands in for a filter on the name column.
type group struct {
	families []*Family
	// times has the span of each family's points.
	times []intervals.Span
	runs  []run
}

// run is the rows of one family from start up to end, counted from the group's first.
type run struct{ family, start, end int32 }

var contentsColumns = append([]*schema.Column{table.Time}, familyColumns...)

func describeGroup(batch *rows.Batch) *group {
	g := &group{}
	known := map[Family]int32{}
	var family int32
	for index := range int32(batch.Len) {
		row := rows.Row{Batch: batch, Index: index}
		at := row.Word(table.Time)
		if index == 0 || startsRun(batch, index) {
			var found bool
			family, found = known[viewFamily(row)]
			if !found {
				family = int32(len(g.families))
				known[viewFamily(row)] = family
				g.families = append(g.families, copyFamily(row))
				g.times = append(g.times, intervals.Span{From: at, To: at})
			}
			if index == 0 || g.runs[len(g.runs)-1].family != family {
				g.runs = append(g.runs, run{family: family, start: index})
			}
		}
		g.runs[len(g.runs)-1].end = index + 1
		g.times[family] = intervals.Span{From: min(g.times[family].From, at), To: max(g.times[family].To, at)}
	}
	return g
}

func startsRun(batch *rows.Batch, index int32) bool {
	for _, c := range familyColumns {
		v := batch.Vector(c)
		if v.Ref(index) != v.Ref(index-1) {
			return true
		}
	}
	return false
}

func describeFile(file *pages.File) (groups []*group, err error) {
	batch := rows.NewBatch(table.Table)
	for _, stored := range file.Groups() {
		batch.Reset()
		if err := stored.AppendTo(batch, contentsColumns, pages.FirstRows(stored.Rows)); err != nil {
			return nil, err
		}
		groups = append(groups, describeGroup(batch))
	}
	return groups, nil
}

// sizeOf is about the memory that groups hold.
func sizeOf(groups []*group) (bytes int) {
	const perGroup, perFamily, perRun = 256, 184, 24
	for _, g := range groups {
		bytes += perGroup + perRun*len(g.runs)
		for _, f := range g.families {
			bytes += perFamily + len(f.Name) + len(f.PromQLName) + len(f.Unit) + len(f.Description) + len(f.metadata)
		}
	}
	return bytes
}

// newContentsCache holds the groups of files by their key. A file never changes, and one that a merge has replaced
// is evicted in time.
func newContentsCache() *cache.Cache[string, []*group] {
	// To describe a file again is to read it, from a bucket perhaps. So the entries outlast a quiet night.
	return cache.New[string, []*group](cache.Options{Share: 8.0 / 32, LargeEntries: true, Idle: 24 * time.Hour})
}
