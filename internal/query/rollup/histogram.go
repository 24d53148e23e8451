package rollup

import (
	"fmt"
	"maps"
	"math"
	"slices"
)

// growth is the ratio of a bucket's bounds. A bucket's middle is then within 1.92% of all that it holds.
const growth = 1.039

// BucketSQL is the bucket of a span's duration: the least b for which growth^b is not below it, or -1 for zero.
var BucketSQL = fmt.Sprintf("CASE WHEN duration_ns = 0 THEN -1 ELSE ceil(ln(duration_ns) / ln(%v::DOUBLE)) END::SMALLINT", growth)

// Histogram counts durations by bucket. Histograms merge by adding.
type Histogram map[int16]int64

// BucketValue is the duration, in nanoseconds, that stands for a bucket.
func BucketValue(bucket int16) float64 {
	if bucket < 0 {
		return 0
	}
	return 2 * math.Pow(growth, float64(bucket)) / (growth + 1)
}

// Quantile is within 2% of the least duration that a share q of all are at or below. It is 0 for an empty histogram.
func (h Histogram) Quantile(q float64) float64 {
	var total, seen int64
	for _, count := range h {
		total += count
	}
	for _, bucket := range slices.Sorted(maps.Keys(h)) {
		seen += h[bucket]
		if float64(seen) >= q*float64(total)-1e-9 {
			return BucketValue(bucket)
		}
	}
	return 0
}
