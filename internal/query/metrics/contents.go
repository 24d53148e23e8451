package metrics

import (
	"sync"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// group says which rows of a row group or an inlined slice belong to which family. A PromQL
// name cannot be translated back, so this stands in for a filter on the name column.
type group struct {
	first    int64 // the group's first row in its file
	families []*Family
	// times has the span of each family's points.
	times []intervals.Span
	runs  []run
}

// run is the rows from start up to end, counted from the group's first.
type run struct{ family, start, end int32 }

var contentsColumns = append([]*schema.Column{table.Time}, familyColumns...)

func describeGroup(batch *rows.Batch, first int64) *group {
	g, known := &group{first: first}, map[Family]int32{}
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
				g.families, g.times = append(g.families, copyFamily(row)), append(g.times, intervals.Span{From: at, To: at})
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
		if v := batch.Vector(c); v.Ref(index) != v.Ref(index-1) {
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
		groups = append(groups, describeGroup(batch, stored.First))
	}
	return groups, nil
}

func sizeOf(groups []*group) (bytes int) {
	const perGroup, perFamily, perRun = 256, 160, 24
	for _, g := range groups {
		bytes += perGroup + perRun*len(g.runs)
		for _, f := range g.families {
			bytes += perFamily + len(f.Name) + len(f.PromQLName) + len(f.Unit) + len(f.Description)
		}
	}
	return bytes
}

// contentsCache keeps the groups of files, which never change. When the newer of its two
// generations is full, the older goes, and with it the files that merges have replaced.
type contentsCache struct {
	mu           sync.Mutex
	newer, older map[string][]*group
	newerBytes   int
}

const generationBytes = 32 << 20

func (c *contentsCache) get(file catalog.File) ([]*group, bool) {
	c.mu.Lock()
	groups, fresh := c.newer[file.Key]
	aging, found := c.older[file.Key]
	c.mu.Unlock()
	if found && !fresh {
		c.put(file, aging)
		return aging, true
	}
	return groups, fresh
}

func (c *contentsCache) put(file catalog.File, groups []*group) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.newer == nil || c.newerBytes > generationBytes {
		c.newer, c.older, c.newerBytes = map[string][]*group{}, c.newer, 0
	}
	c.newer[file.Key] = groups
	c.newerBytes += sizeOf(groups)
}
