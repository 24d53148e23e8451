package demo

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

type random struct{ *rand.Rand }

func newRandom(seed, stream uint64) random { return random{rand.New(rand.NewPCG(seed, stream))} }

func (r random) chance(probability float64) bool { return r.Float64() < probability }

func (r random) logNormal(median, sigma float64) float64 {
	return median * math.Exp(sigma*r.NormFloat64())
}

// latency has a 99th percentile of about three times its median.
func (r random) latency(median time.Duration) time.Duration {
	return time.Duration(r.logNormal(float64(median), 0.45))
}

func (r random) traceID() (id pcommon.TraceID) {
	binary.BigEndian.PutUint64(id[:8], r.Uint64())
	binary.BigEndian.PutUint64(id[8:], r.Uint64())
	return id
}

func (r random) spanID() (id pcommon.SpanID) {
	binary.BigEndian.PutUint64(id[:], r.Uint64())
	return id
}

func (r random) hex(digits int) string { return fmt.Sprintf("%016x", r.Uint64())[:digits] }

func oneOf[T any](r random, items []T) T { return items[r.IntN(len(items))] }

// A dimension is an attribute whose value is drawn independently of everything else.
type dimension struct {
	key     string
	choices []choice
}

type choice struct {
	value string
	share float64
}

func (r random) draw(d dimension) string {
	remaining := r.Float64()
	for _, c := range d.choices {
		remaining -= c.share
		if remaining < 0 {
			return c.value
		}
	}
	return d.choices[0].value
}
