package record

import "math"

// MetricType says which fields of a metric's points count.
type MetricType uint8

// The types of metric.
const (
	// NoData is a metric that came with no type, and so with no points.
	NoData MetricType = iota
	Gauge
	Sum
	Histogram
	ExponentialHistogram
	Summary
)

// Metric is what the points of a metric share.
type Metric struct {
	Name, Unit, Description string
	Metadata                Values
	Type                    MetricType
	// Temporality is for sums and both kinds of histogram.
	Temporality int32
	// Monotonic is for sums.
	Monotonic bool
}

// Number is an integer, a double, or absent, which is the zero value.
type Number struct {
	Kind ValueKind
	// Word is the integer, or the bits of the double.
	Word int64
}

// Int is an integer as a Number.
func Int(n int64) Number { return Number{IntValue, n} }

// Double is a float as a Number.
func Double(f float64) Number { return Number{DoubleValue, int64(math.Float64bits(f))} }

// Present reports that a number was sent.
func (n Number) Present() bool { return n.Kind != EmptyValue }

// Float is the number as a float, and zero if it is absent.
func (n Number) Float() float64 {
	if n.Kind == IntValue {
		return float64(n.Word)
	}
	return math.Float64frombits(uint64(n.Word))
}

// Point is one data point. Fields that its metric's type lacks are ignored.
type Point struct {
	Time, StartTime uint64
	Attributes      Values
	Flags           uint32
	// Value is for gauges and sums.
	Value Number
	Distribution
	Exemplars []Exemplar
}

// Distribution is the part of a point that only histograms and summaries have. A decoder appends to its lists.
type Distribution struct {
	Count uint64
	Sum   Number

	// Both kinds of histogram.
	Min, Max Number

	// Histograms.
	Bounds []float64
	Counts []uint64

	// Exponential histograms.
	Scale              int32
	ZeroCount          uint64
	ZeroThreshold      float64
	Positive, Negative Buckets

	// Summaries.
	Quantiles, QuantileValues []float64
}

// Buckets is one side of an exponential histogram.
type Buckets struct {
	Offset int32
	Counts []uint64
}

// Exemplar is one of the measurements behind a point.
type Exemplar struct {
	Time       uint64
	Value      Number
	TraceID    TraceID
	SpanID     SpanID
	Attributes Values
}

// AddExemplar returns an empty exemplar, to be filled before the next is added.
func (p *Point) AddExemplar() *Exemplar {
	exemplar := extend(&p.Exemplars)
	*exemplar = Exemplar{Attributes: exemplar.Attributes.emptied()}
	return exemplar
}
