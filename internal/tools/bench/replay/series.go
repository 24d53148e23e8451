package replay

import (
	"encoding/binary"
	"math"
	"time"

	"go.opentelemetry.io/collector/pdata/pmetric"
)

const (
	scrapeInterval = 10 * time.Second
	// scrapeJitter is how late a scraper can be.
	scrapeJitter = 5 * time.Millisecond
	// driftScrapes is how long a series takes to change its level or its pace.
	driftScrapes = 16
)

// A series is how one behaved in the input.
type series struct {
	counter, integer bool
	low, high        float64
	// perUnit is 10 to the power of the decimals that its values have, or 0 if they have many.
	perUnit          float64
	oldest, newest   time.Time
	last, totalRisen float64
}

func newSeries(first pmetric.NumberDataPoint, counter bool) *series {
	value, at := ValueOf(first), first.Timestamp().AsTime()
	return &series{
		counter: counter, integer: first.ValueType() == pmetric.NumberDataPointValueTypeInt,
		low: value, high: value, last: value, perUnit: 1, oldest: at, newest: at,
	}
}

// ValueOf is the integer or the double, whichever the point has.
func ValueOf(p pmetric.NumberDataPoint) float64 { return p.DoubleValue() + float64(p.IntValue()) }

func (s *series) observe(p pmetric.NumberDataPoint) {
	const mostPerUnit = 1e6
	value := ValueOf(p)
	s.low, s.high, s.newest = min(s.low, value), max(s.high, value), p.Timestamp().AsTime()
	s.totalRisen, s.last = s.totalRisen+max(0, value-s.last), value
	for s.perUnit != 0 && s.round(value) != value {
		s.perUnit *= 10
		if s.perUnit > mostPerUnit {
			s.perUnit = 0
		}
	}
}

func (s *series) round(value float64) float64 {
	if s.perUnit == 0 {
		return value
	}
	return math.Round(value*s.perUnit) / s.perUnit
}

// valueAt keeps a gauge within its range, and a counter at its mean pace, times a factor for the host.
// So what never moved in the input, such as a count of errors, does not move here.
func (s *series) valueAt(seed, scrape uint64) float64 {
	era, into := scrape/driftScrapes, float64(scrape%driftScrapes)/driftScrapes
	drift, noise := chance(seed+1, era)*(1-into)+chance(seed+1, era+1)*into, chance(seed+2, scrape)
	value := s.low + (s.high-s.low)*(0.8*drift+0.2*noise)
	if s.counter {
		// Neither drift nor noise can take back more than half a step, so it never falls.
		step := s.totalRisen * float64(scrapeInterval) / float64(max(s.newest.Sub(s.oldest), scrapeInterval))
		value = s.low + step*(float64(scrape)+(driftScrapes*drift+noise)/2)
	}
	return s.round(value * (0.5 + chance(seed, 0)))
}

// A point is one series of one host.
type point struct {
	timeAt, valueAt int
	series          *series
	seed            uint64
	// The points of a scraper share their time, which is phase into the pass, and some jitter.
	scraper uint64
	phase   time.Duration
}

func (p point) render(buffer []byte, in pass) {
	late := time.Duration(chance(p.scraper, in.key) * float64(scrapeJitter))
	binary.LittleEndian.PutUint64(buffer[p.timeAt:], uint64(in.start+int64((p.phase+late).Truncate(time.Microsecond))))
	value := p.series.valueAt(p.seed, in.number)
	bits := math.Float64bits(value)
	if p.series.integer {
		bits = uint64(int64(value))
	}
	binary.LittleEndian.PutUint64(buffer[p.valueAt:], bits)
}
