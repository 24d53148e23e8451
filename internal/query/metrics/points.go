package metrics

import (
	"math"

	"github.com/cespare/xxhash/v2"
	"github.com/prometheus/prometheus/model/histogram"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

func isGap(row rows.Row) bool { return pmetric.DataPointFlags(row.Word(table.Flags)).NoRecordedValue() }

// valueColumns is what spread reads.
func (s *source) valueColumns() []*schema.Column {
	columns := []*schema.Column{table.Flags}
	if s.family.hasStarts() { // for the family's other sources too
		columns = append(columns, table.StartTime)
	}
	switch {
	case s.roles.has(numberRole):
		return append(columns, table.Value)
	case s.family.Type == exponentialType:
		columns = append(columns, table.Scale, table.ZeroCount, table.PositiveOffset, table.PositiveCounts, table.NegativeOffset, table.NegativeCounts)
	case s.roles.has(bucketRole), s.roles.has(nativeRole):
		columns = append(columns, table.Bounds, table.Counts)
	case s.roles.has(quantileRole):
		columns = append(columns, table.Quantiles, table.QuantileValues)
	}
	if s.family.verbatim {
		columns = append(columns, nativeColumns...)
	}
	return append(columns, table.Count, table.Sum)
}

// spread gives each facet its sample of a point that is not a gap.
func (s *source) spread(row rows.Row, give func(facet, float64, *histogram.FloatHistogram)) {
	if s.roles.has(numberRole) {
		if row.Has(table.Value) {
			give(facet{role: numberRole}, row.Float(table.Value), nil)
		}
		return
	}
	if s.family.verbatim {
		if h := nativeHistogram(s.family, row); h != nil {
			give(facet{role: nativeRole}, 0, h)
		}
		return
	}
	count := float64(uint64(row.Word(table.Count)))
	layout := s.layoutOf(row)
	if s.hasTimeline() {
		give(facet{role: timelineRole, layout: layout}, count, nil)
	}
	if s.roles.has(countRole) {
		give(facet{role: countRole}, count, nil)
	}
	if s.roles.has(sumRole) && row.Has(table.Sum) {
		give(facet{role: sumRole}, row.Float(table.Sum), nil)
	}
	if s.roles.has(bucketRole) {
		bounds, counts := row.Floats(table.Bounds), row.Counts(table.Counts)
		var below uint64
		for i := range min(len(bounds), len(counts)) {
			below += counts[i]
			if !math.IsInf(bounds[i], 1) {
				give(facetAt(bucketRole, layout, bounds[i]), float64(below), nil)
			}
		}
		give(facetAt(bucketRole, layout, math.Inf(1)), count, nil)
	}
	if s.roles.has(quantileRole) {
		quantiles, values := row.Floats(table.Quantiles), row.Floats(table.QuantileValues)
		for i := range min(len(quantiles), len(values)) {
			give(facetAt(quantileRole, layout, quantiles[i]), values[i], nil)
		}
	}
	if s.roles.has(nativeRole) {
		h := &histogram.FloatHistogram{Count: count, Sum: row.Float(table.Sum)}
		if s.family.Type == exponentialType && setExponentialBuckets(h, row) || s.family.Type == histogramType && setExplicitBuckets(h, row) {
			give(facet{role: nativeRole, layout: layout}, 0, h.Compact(0))
		}
	}
}

// layoutOf is zero if no facet of the source depends on a point's bounds or quantiles.
func (s *source) layoutOf(row rows.Row) uint32 {
	column := table.Bounds
	switch {
	case s.roles.has(quantileRole):
		column = table.Quantiles
	case s.family.verbatim || s.family.Type != histogramType || !s.roles.has(bucketRole) && !s.roles.has(nativeRole):
		return 0
	}
	return uint32(xxhash.Sum64String(row.View(column))) | 1
}

// zeroThreshold is what Prometheus's receiver gives every histogram, whatever was sent.
const zeroThreshold = 1e-128

// setExponentialBuckets fails for a scale coarser than PromQL has.
func setExponentialBuckets(h *histogram.FloatHistogram, row rows.Row) bool {
	scale := row.Word(table.Scale)
	if scale < int64(histogram.ExponentialSchemaMin) {
		return false
	}
	h.Schema = int32(min(scale, int64(histogram.ExponentialSchemaMax)))
	h.ZeroThreshold = zeroThreshold
	h.ZeroCount = float64(uint64(row.Word(table.ZeroCount)))
	h.PositiveSpans, h.PositiveBuckets = coarsen(row.Word(table.PositiveOffset), row.Counts(table.PositiveCounts), scale-int64(h.Schema))
	h.NegativeSpans, h.NegativeBuckets = coarsen(row.Word(table.NegativeOffset), row.Counts(table.NegativeCounts), scale-int64(h.Schema))
	return true
}

// coarsen halves the resolution some times. OTLP numbers a bucket by its lower bound, and Prometheus by its upper.
func coarsen(offset int64, counts []uint64, halvings int64) ([]histogram.Span, []float64) {
	if len(counts) == 0 {
		return nil, nil
	}
	first := offset >> halvings
	buckets := make([]float64, (offset+int64(len(counts))-1)>>halvings-first+1)
	for i, count := range counts {
		buckets[(offset+int64(i))>>halvings-first] += float64(count)
	}
	return []histogram.Span{{Offset: int32(first + 1), Length: uint32(len(buckets))}}, buckets
}

// setExplicitBuckets fails for bounds that are out of order or do not fit the counts.
func setExplicitBuckets(h *histogram.FloatHistogram, row rows.Row) bool {
	h.Schema = histogram.CustomBucketsSchema
	h.CustomValues = row.Floats(table.Bounds)
	counts := row.Counts(table.Counts)
	last := len(h.CustomValues) - 1
	if last >= 0 && math.IsInf(h.CustomValues[last], 1) {
		h.CustomValues = h.CustomValues[:last]
		counts = counts[:min(len(counts), last+1)]
	}
	for _, count := range counts {
		h.PositiveBuckets = append(h.PositiveBuckets, float64(count))
	}
	h.PositiveSpans = []histogram.Span{{Length: uint32(len(counts))}}
	return h.Validate() == nil
}
