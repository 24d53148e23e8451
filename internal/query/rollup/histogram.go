package rollup

import (
	"fmt"
	"math"
)

// growth is the ratio of a bucket's bounds. A bucket's middle is then within 1.92% of all that it holds.
const growth = 1.039

// BucketSQL is the bucket of a span's duration: the least b for which growth^b is not below it, or -1 for zero.
var BucketSQL = fmt.Sprintf("CASE WHEN duration_ns = 0 THEN -1 ELSE ceil(ln(duration_ns) / ln(%v::DOUBLE)) END::SMALLINT", growth)

// BucketValue is the duration, in nanoseconds, that stands for a bucket.
func BucketValue(bucket int16) float64 {
	if bucket < 0 {
		return 0
	}
	return 2 * math.Pow(growth, float64(bucket)) / (growth + 1)
}
