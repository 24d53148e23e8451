package metrics

import (
	"context"
	"maps"
	"math"
	"strconv"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// source is one series_id, whose labels are computed once. Its points feed one PromQL series for each facet.
type source struct {
	id     int64
	finder *sourceFinder
	family *Family
	roles  roles
	// base lacks the name, le and quantile.
	base labels.Labels
	// tracks has nil for a facet that the selector rules out. The last one used is kept at hand.
	tracks    map[facet]*track
	lastFacet facet
	lastTrack *track
	// gaps is the times of the points with no recorded value.
	gaps []int64
	// kept says that the source holds something for the answer, and is not just cached.
	kept bool
	// bytes is its memory and that of its tracks, without their samples.
	bytes int
}

const (
	// sourceBytes is a source and its map of tracks, without labels.
	sourceBytes = 384
	// mapEntryBytes is an entry in a map of a scan, without any text.
	mapEntryBytes = 48
)

func (s *source) count(bytes int) {
	s.bytes += bytes
	s.finder.count(bytes)
}

// facet is a role, with the bits of the bound or quantile if it has one.
type facet struct {
	role role
	bits uint64
}

func facetAt(r role, bound float64) facet { return facet{r, math.Float64bits(bound)} }

func (s *source) labelsOf(f facet) labels.Labels {
	b := labels.NewBuilder(s.base).Set(model.MetricNameLabel, s.family.PromQLName+roleSuffixes[f.role])
	if name := roleLabels[f.role]; name != "" {
		b.Set(name, strconv.FormatFloat(math.Float64frombits(f.bits), 'f', -1, 64))
	}
	return b.Labels()
}

// cacheBytes is how much a scan may remember of sources that hold nothing, and of resources.
func (r *reading) cacheBytes() int { return int(r.limits.Memory) / 8 }

// sourceFinder gives each series_id of one scan its source, or nil if the selector rules it out. To bound its
// memory it forgets, from time to time, the sources that hold nothing for the answer.
type sourceFinder struct {
	selector
	reading *reading
	sources map[int64]*source
	targets map[string]*target
	// bytes is what the reading has counted for those, and keptBytes what the last eviction left of it.
	bytes, keptBytes int
}

func (f *sourceFinder) count(bytes int) {
	f.bytes += bytes
	f.reading.bytes += bytes
}

func (f *sourceFinder) find(c *chunk, family *Family, row rows.Row) (*source, error) {
	if s, known := f.sources[row.Word(table.SeriesID)]; known {
		return s, nil
	}
	if err := c.decode(table.Attributes, table.Resource); err != nil {
		return nil, err
	}
	f.makeRoom()
	s := f.add(family, row)
	return s, f.reading.checkLimits()
}

func (f *sourceFinder) makeRoom() {
	if f.bytes-f.keptBytes > f.reading.cacheBytes() {
		f.evict()
	}
}

// evict forgets all that the answer does not need. It must be called at the end of a scan too.
func (f *sourceFinder) evict() {
	kept := map[int64]*source{}
	f.keptBytes = 0
	for id, s := range f.sources {
		if s != nil && s.kept {
			kept[id] = s
			f.keptBytes += mapEntryBytes + s.bytes
		}
	}
	f.sources = kept
	f.targets = map[string]*target{}
	f.count(f.keptBytes - f.bytes)
}

func (f *sourceFinder) add(family *Family, row rows.Row) *source {
	id := row.Word(table.SeriesID)
	var s *source
	if base, matches := f.baseLabels(family, row); matches {
		s = &source{id: id, finder: f, family: family, roles: f.rolesIn(family), base: base}
		s.count(sourceBytes + int(base.ByteSize()))
	}
	f.sources[id] = s
	f.count(mapEntryBytes)
	return s
}

func (f *sourceFinder) baseLabels(family *Family, row rows.Row) (base labels.Labels, matches bool) {
	attributes := textAttributes(row.Text(table.Attributes))
	if family.verbatim {
		if !f.matchesVerbatim(attributes) {
			return base, false
		}
		return verbatimLabels(attributes, f.reading.renamed), true
	}
	origin := f.targets[row.View(table.Resource)]
	if origin == nil {
		resource := row.Text(table.Resource)
		origin = targetOf(resource)
		f.targets[resource] = origin
		f.count(mapEntryBytes + 2*len(resource))
	}
	base = origin.labels(attributes).Labels()
	return base, f.matchesLabels(base, model.BucketLabel, model.QuantileLabel)
}

func (r *reading) newSourceFinder(sel selector) *sourceFinder {
	return &sourceFinder{selector: sel, reading: r, sources: map[int64]*source{}, targets: map[string]*target{}}
}

// scanSources visits the points of the sources that may match.
func (r *reading) scanSources(ctx context.Context, within catalog.TimeRange, sel selector, columns func(*source) []*schema.Column, visit func(*source, rows.Row)) error {
	finder := r.newSourceFinder(sel)
	defer finder.evict()
	return r.scan(ctx, within, sel.wants, func(c *chunk) error { return r.visitSources(c, finder, columns, visit) })
}

// visitSources decodes the columns that a source needs only if the chunk has one.
func (r *reading) visitSources(c *chunk, finder *sourceFinder, columns func(*source) []*schema.Column, visit func(*source, rows.Row)) (err error) {
	if err := c.decode(table.SeriesID); err != nil {
		return err
	}
	ids := c.batch.Vector(table.SeriesID)
	lastRef := rows.Null
	var s *source
	var decodedFor *Family
	for family, row := range c.points() {
		if ref := ids.Ref(row.Index); ref != lastRef {
			s, err = finder.find(c, family, row)
			if err == nil && s != nil && family != decodedFor {
				decodedFor = family
				err = c.decode(columns(s)...)
			}
			lastRef = ref
			if err != nil {
				return err
			}
		}
		if s != nil {
			visit(s, row)
			if r.stopped() {
				break
			}
		}
	}
	return nil
}

// scanTargets visits the time of every point whose resource has a target_info that matches.
// The function that it visits them with is made once for each resource.
func (r *reading) scanTargets(ctx context.Context, within catalog.TimeRange, sel selector, begin func(labels.Labels) func(at int64)) error {
	if !sel.matchesName(targetInfo, targetInfo) {
		return nil
	}
	visitors := map[string]func(int64){}
	// A resource that has a visitor is remembered to the end, and the others while there is room.
	idleBytes := 0
	defer func() { r.bytes -= idleBytes }()
	return r.scan(ctx, within, func(f *Family) bool { return !f.verbatim }, func(c *chunk) error {
		if err := c.decode(table.Resource); err != nil {
			return err
		}
		if idleBytes > r.cacheBytes() {
			maps.DeleteFunc(visitors, func(_ string, visit func(int64)) bool { return visit == nil })
			r.bytes -= idleBytes
			idleBytes = 0
		}
		resources := c.batch.Vector(table.Resource)
		lastRef := rows.Null
		var visit func(int64)
		for _, row := range c.points() {
			if ref := resources.Ref(row.Index); ref != lastRef {
				lastRef = ref
				var known bool
				visit, known = visitors[row.View(table.Resource)]
				if !known {
					resource := row.Text(table.Resource)
					set, exists := targetOf(resource).info()
					if exists && sel.matchesLabels(set) {
						visit = begin(set)
					}
					visitors[resource] = visit
					r.bytes += mapEntryBytes + len(resource)
					if visit == nil {
						idleBytes += mapEntryBytes + len(resource)
					}
					if r.stopped() {
						break
					}
				}
			}
			if visit != nil {
				visit(row.Word(table.Time))
			}
		}
		return nil
	})
}
