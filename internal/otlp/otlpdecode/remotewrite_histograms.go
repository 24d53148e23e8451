package otlpdecode

import (
	"cmp"
	"math"
	"slices"

	"github.com/tarnhq/tarn/internal/otlp/record"
)

// The schemas of native histograms. PromQL has none over 8, and coarsens them when it reads.
const (
	customBucketsSchema = -53
	minSchema           = -4
	maxSchema           = 52
)

const cumulativeTemporality = 2

// nativeHistogram is a histogram as both versions send it.
type nativeHistogram struct {
	count, zeroCount   tally
	sumBits            uint64
	zeroThreshold      float64
	schema             int32
	isGauge            bool
	at, start          int64
	positive, negative side
	bounds             []float64
}

// tally is a number of observations, sent as an integer or as a float.
type tally struct {
	// whole is the nearest that a column holds, and exact says that it is the same.
	whole uint64
	float float64
	exact bool
}

func wholeTally(n uint64) tally { return tally{n, float64(n), true} }

func floatTally(bits uint64) tally {
	t := tally{float: math.Float64frombits(bits)}
	if t.float >= 0 && t.float < 1<<64 {
		t.whole = uint64(math.Round(t.float))
		t.exact = float64(t.whole) == t.float
	}
	return t
}

// side is the buckets of one sign. Its spans say which indexes its counts have.
type side struct {
	spans  []bucketSpan
	counts []tally
	// running is the last count that was sent as a difference.
	running int64
}

// bucketSpan is the indexes from first up to end.
type bucketSpan struct{ first, end int64 }

func (s *side) emptied() side { return side{spans: s.spans[:0], counts: s.counts[:0]} }

func (s *side) extent() bucketSpan {
	if len(s.spans) == 0 {
		return bucketSpan{}
	}
	return bucketSpan{s.spans[0].first, s.spans[len(s.spans)-1].end}
}

// buckets yields the index and count of each, once the side has been checked.
func (s *side) buckets(yield func(int64, tally) bool) {
	counts := s.counts
	for _, span := range s.spans {
		for index := span.first; index < span.end; index++ {
			if !yield(index, counts[0]) {
				return
			}
			counts = counts[1:]
		}
	}
}

// isTooSparse reports buckets whose list, with the zeros between them, would be out of proportion to what was sent.
func (s *side) isTooSparse() bool {
	const always, perBucket = 512, 4
	extent := s.extent()
	return extent.end-extent.first > always+perBucket*int64(len(s.counts))
}

func (s *side) isExact() bool {
	return !slices.ContainsFunc(s.counts, func(t tally) bool { return !t.exact })
}

func (d *writeDecoder) nativeHistogram(wire string) {
	h := &d.histogram
	if !d.readHistogram(wire) {
		d.reject(1, "a histogram is cut short, or is not protobuf")
		return
	}
	if !d.admitTime(h.at) {
		return
	}
	h.start = cmp.Or(h.start, d.series.start)
	if h.sumBits == staleBits { // the end of a series has one form, whatever its samples were
		point := d.newPoint(record.Gauge, 0, h.at, h.start)
		point.Flags = staleFlag
		d.addPoint(point)
		d.written.Histograms++
		return
	}
	if fault := h.fault(); fault != "" {
		d.reject(1, fault)
		return
	}

	kind, temporality := record.ExponentialHistogram, int32(cumulativeTemporality)
	if h.schema == customBucketsSchema {
		kind = record.Histogram
	}
	if h.isGauge {
		temporality = 0
	}
	point := d.newPoint(kind, temporality, h.at, h.start)
	h.fill(point)
	d.spend(numberCost * int64(len(point.Counts)+len(point.Positive.Counts)+len(point.Negative.Counts)))
	if !h.fitsColumns() {
		d.spend(2 * valueCost * int64(len(h.positive.counts)+len(h.negative.counts)+3))
		if d.failure == nil {
			h.addExact(&point.Attributes)
		}
	}
	d.addPoint(point)
	d.written.Histograms++
}

// readHistogram fills d.histogram.
func (d *writeDecoder) readHistogram(wire string) (sound bool) {
	const gaugeHint = 3
	h := &d.histogram
	*h = nativeHistogram{count: wholeTally(0), zeroCount: wholeTally(0), positive: h.positive.emptied(), negative: h.negative.emptied(), bounds: h.bounds[:0]}
	f := fields{rest: wire}
	for d.failure == nil && f.next() {
		switch f.tag {
		case 1<<3 | varint:
			h.count = wholeTally(f.word)
		case 2<<3 | fixed64:
			h.count = floatTally(f.word)
		case 3<<3 | fixed64:
			h.sumBits = f.word
		case 4<<3 | varint:
			h.schema = zigzag32(f.word)
		case 5<<3 | fixed64:
			h.zeroThreshold = math.Float64frombits(f.word)
		case 6<<3 | varint:
			h.zeroCount = wholeTally(f.word)
		case 7<<3 | fixed64:
			h.zeroCount = floatTally(f.word)
		case 8<<3 | sized:
			d.readSpan(&h.negative, &f)
		case 9<<3 | sized, 9<<3 | varint:
			d.eachVarint(&f, h.negative.addDifference)
		case 10<<3 | sized, 10<<3 | fixed64:
			d.eachFixed(&f, h.negative.addFloat)
		case 11<<3 | sized:
			d.readSpan(&h.positive, &f)
		case 12<<3 | sized, 12<<3 | varint:
			d.eachVarint(&f, h.positive.addDifference)
		case 13<<3 | sized, 13<<3 | fixed64:
			d.eachFixed(&f, h.positive.addFloat)
		case 14<<3 | varint: // Prometheus's own storage trusts no other hint, since it cannot know which sample came before
			h.isGauge = f.word == gaugeHint
		case 15<<3 | varint:
			h.at = int64(f.word)
		case 16<<3 | sized, 16<<3 | fixed64:
			d.eachFixed(&f, h.addBound)
		case 17<<3 | varint:
			h.start = int64(f.word)
		default:
			f.failIfKnown(16)
		}
	}
	return !f.broken
}

func (s *side) addDifference(zigzag uint64) {
	s.running += int64(zigzag>>1) ^ -int64(zigzag&1)
	s.counts = append(s.counts, tally{uint64(s.running), float64(s.running), true})
}

func (s *side) addFloat(bits uint64) { s.counts = append(s.counts, floatTally(bits)) }

func (h *nativeHistogram) addBound(bits uint64) {
	h.bounds = append(h.bounds, math.Float64frombits(bits))
}

// eachVarint takes a field of a list, packed or not.
func (d *writeDecoder) eachVarint(f *fields, add func(uint64)) {
	if f.tag&7 == varint {
		d.spend(numberCost)
		add(f.word)
		return
	}
	for rest := f.text; rest != "" && d.failure == nil; {
		word, size := readVarint(rest)
		if size == 0 {
			f.fail()
			return
		}
		d.spend(numberCost)
		add(word)
		rest = rest[size:]
	}
}

// eachFixed is eachVarint for doubles.
func (d *writeDecoder) eachFixed(f *fields, add func(uint64)) {
	switch {
	case f.tag&7 == fixed64:
		d.spend(numberCost)
		add(f.word)
	case len(f.text)%8 != 0:
		f.fail()
	default:
		for rest := f.text; rest != "" && d.failure == nil; rest = rest[8:] {
			d.spend(numberCost)
			add(readFixed64(rest))
		}
	}
}

func (d *writeDecoder) readSpan(s *side, in *fields) {
	const offsetField, lengthField = 1<<3 | varint, 2<<3 | varint
	var offset, length int64
	f := fields{rest: in.text}
	for f.next() {
		switch f.tag {
		case offsetField:
			offset = int64(zigzag32(f.word))
		case lengthField:
			length = int64(uint32(f.word))
		default:
			f.failIfKnown(2)
		}
	}
	if f.broken {
		in.fail()
	}
	d.spend(numberCost)
	first := s.extent().end + offset
	s.spans = append(s.spans, bucketSpan{first, first + length})
}

// fault says why Prometheus could not read the histogram, if so. Totals that disagree with the buckets are kept as they are.
func (h *nativeHistogram) fault() string {
	switch {
	case h.count.float < 0 || h.zeroCount.float < 0:
		return "a histogram has a negative count"
	case h.schema == customBucketsSchema:
		return cmp.Or(h.positive.fault(), h.customFault())
	case h.schema < minSchema || h.schema > maxSchema:
		return "a histogram has a schema that Prometheus does not define"
	case len(h.bounds) > 0:
		return "an exponential histogram has custom bounds"
	default:
		return cmp.Or(h.positive.fault(), h.negative.fault())
	}
}

func (s *side) fault() string {
	var buckets int64
	end := int64(math.MinInt32 + 1)
	for _, span := range s.spans {
		if span.first < end || span.end-1 > math.MaxInt32 {
			return "a histogram's spans overlap, or are out of range"
		}
		buckets += span.end - span.first
		end = span.end
	}
	switch {
	case buckets != int64(len(s.counts)):
		return "a histogram's spans do not fit its buckets"
	case slices.ContainsFunc(s.counts, func(t tally) bool { return t.float < 0 }):
		return "a histogram has a negative count"
	default:
		return ""
	}
}

func (h *nativeHistogram) customFault() string {
	for i, bound := range h.bounds {
		if math.IsNaN(bound) || math.IsInf(bound, 1) || i > 0 && bound <= h.bounds[i-1] {
			return "a histogram's bounds must rise, and leave out +Inf"
		}
	}
	extent := h.positive.extent()
	switch {
	case extent.first < 0 || extent.end > int64(len(h.bounds))+1:
		return "a histogram has buckets outside its bounds"
	case h.zeroCount.float != 0 || h.zeroThreshold != 0 || len(h.negative.spans)+len(h.negative.counts) > 0:
		return "a histogram with custom bounds has a zero bucket or negative ones"
	default:
		return ""
	}
}

// fill gives a point what its columns can hold.
func (h *nativeHistogram) fill(point *record.Point) {
	point.Count = h.count.whole
	point.Sum = record.Number{Kind: record.DoubleValue, Word: int64(h.sumBits)}
	if h.schema == customBucketsSchema {
		point.Bounds = append(point.Bounds, h.bounds...)
		point.Counts = h.positive.spread(point.Counts, bucketSpan{0, int64(len(h.bounds)) + 1})
		return
	}
	point.Scale = h.schema
	point.ZeroCount = h.zeroCount.whole
	point.ZeroThreshold = h.zeroThreshold
	h.positive.fill(&point.Positive)
	h.negative.fill(&point.Negative)
}

func (s *side) fill(buckets *record.Buckets) {
	if len(s.counts) > 0 && !s.isTooSparse() {
		buckets.Offset = int32(s.extent().first - 1) // OTLP numbers a bucket by its lower bound, and Prometheus by its upper
		buckets.Counts = s.spread(buckets.Counts, s.extent())
	}
}

// spread returns a count for each index of a span, over the memory of counts.
func (s *side) spread(counts []uint64, over bucketSpan) []uint64 {
	length := int(over.end - over.first)
	counts = slices.Grow(counts[:0], length)[:length]
	clear(counts)
	for index, count := range s.buckets {
		counts[index-over.first] = count.whole
	}
	return counts
}

func (h *nativeHistogram) fitsColumns() bool {
	tooSparse := h.schema != customBucketsSchema && (h.positive.isTooSparse() || h.negative.isTooSparse())
	return !tooSparse && h.count.exact && h.zeroCount.exact && h.positive.isExact() && h.negative.isExact()
}

func (h *nativeHistogram) addExact(attributes *record.Values) {
	exact := attributes.BeginMap(record.ExactHistogramKey)
	attributes.AddDouble(record.ExactCount, h.count.float)
	attributes.AddDouble(record.ExactZeroCount, h.zeroCount.float)
	h.positive.addExact(attributes, record.ExactPositive)
	h.negative.addExact(attributes, record.ExactNegative)
	attributes.End(exact)
}

func (s *side) addExact(attributes *record.Values, key string) {
	list := attributes.BeginArray(key)
	for index, count := range s.buckets {
		attributes.AddInt("", index)
		attributes.AddDouble("", count.float)
	}
	attributes.End(list)
}
