package metrics

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/prometheus/otlptranslator"
	"github.com/prometheus/prometheus/model/metadata"

	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// MetricSummary is a metric that has points in a range of times.
type MetricSummary struct {
	Family
	Series int `json:"series" doc:"Distinct values of series_id; a histogram has one for all its buckets"`
}

// Metrics lists metrics by name. Of descriptions that differ, it gives the last in the alphabet.
func (s *Store) Metrics(ctx context.Context, scope Scope) (list []MetricSummary, stats session.Stats, err error) {
	err = s.read(ctx, scope.Tenant, func(r *reading) error {
		list, err = r.summarize(ctx, scope)
		stats = r.stats()
		return err
	})
	return list, stats, err
}

func (r *reading) summarize(ctx context.Context, scope Scope) ([]MetricSummary, error) {
	summaries := map[Family]*MetricSummary{}
	counted := map[int64]struct{}{}
	err := r.scan(ctx, scope.within(), everyFamily, func(c *chunk) error {
		if err := c.decode(table.SeriesID); err != nil {
			return err
		}
		var summary *MetricSummary
		var last *Family
		for family, row := range c.points() {
			if family != last {
				key := *family
				key.Description = ""
				last = family
				summary = summaries[key]
				if summary == nil {
					summary = &MetricSummary{Family: key}
					summaries[key] = summary
					r.series++
				}
				summary.Description = max(summary.Description, family.Description)
			}
			if _, seen := counted[row.Word(table.SeriesID)]; !seen {
				counted[row.Word(table.SeriesID)] = struct{}{}
				summary.Series++
				r.bytes += sampleBytes
			}
		}
		return nil
	})
	list := make([]MetricSummary, 0, len(summaries))
	for _, summary := range summaries {
		list = append(list, *summary)
	}
	slices.SortFunc(list, func(a, b MetricSummary) int { return compareFamilies(a.Family, b.Family) })
	return list, err
}

func compareFamilies(a, b Family) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Type, b.Type), cmp.Compare(a.Unit, b.Unit), cmp.Compare(a.Temporality, b.Temporality),
		cmp.Compare(rows.BoolWord(a.Monotonic), rows.BoolWord(b.Monotonic)), cmp.Compare(a.Description, b.Description))
}

// Metadata describes a tenant's metrics as Prometheus does, by PromQL name. A name in either spelling narrows it to one.
func (s *Store) Metadata(ctx context.Context, tenant, name string) (described map[string][]metadata.Metadata, err error) {
	err = s.read(ctx, tenant, func(r *reading) error {
		described, err = r.describe(ctx, name)
		return err
	})
	return described, err
}

func (r *reading) describe(ctx context.Context, name string) (map[string][]metadata.Metadata, error) {
	families := map[Family]bool{}
	// Being asked about a family is enough, so no point is read.
	err := r.scan(ctx, catalog.AllTime, func(f *Family) bool {
		if f.PromQLName != "" && (name == "" || name == f.PromQLName || name == f.Name) && len(families) <= r.limits.Series {
			families[*f] = true
		}
		return false
	}, nil)
	r.series = len(families)
	described := map[string][]metadata.Metadata{}
	var units otlptranslator.UnitNamer
	for _, f := range slices.SortedFunc(maps.Keys(families), compareFamilies) {
		entry := metadata.Metadata{Type: f.prometheusType(), Unit: units.Build(f.Unit), Help: f.Description}
		if !slices.Contains(described[f.PromQLName], entry) {
			described[f.PromQLName] = append(described[f.PromQLName], entry)
		}
	}
	return described, err
}
