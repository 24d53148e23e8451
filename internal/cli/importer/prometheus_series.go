package importer

import (
	"math"
	"slices"

	"github.com/prometheus/prometheus/model/labels"
	writev2 "github.com/prometheus/prometheus/prompb/io/prometheus/write/v2"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
)

// The weights of a sample without its labels, of a histogram's bucket, and of an empty one between two others.
const sampleWeight, bucketWeight, gapWeight = 512, 256, 32

// negativeZero is a sample's field with that value, which Prometheus's messages would leave out as a zero.
var negativeZero = []byte("\x09\x00\x00\x00\x00\x00\x00\x00\x80")

// series is the samples that one has in a window.
type series struct {
	labels labels.Labels
	parts  []*part
}

// part is some neighbouring samples of a series, all floats or all histograms, as remote write demands.
type part struct {
	floats     []writev2.Sample
	histograms []writev2.Histogram
	// weight stays as it was read when samples are dropped, so that requests end at the same places in every run.
	weight int
}

// readSeries returns the samples before an error too.
func readSeries(set labels.Labels, samples chunkenc.Iterator) (*series, error) {
	s := &series{labels: set}
	each := sampleWeight + int(set.ByteSize())
	var p *part
	for kind := samples.Next(); kind != chunkenc.ValNone; kind = samples.Next() {
		isFloat := kind == chunkenc.ValFloat
		if p == nil || p.weight >= requestWeight/4 || isFloat != (len(p.floats) > 0) {
			p = &part{}
			s.parts = append(s.parts, p)
		}
		p.weight += each
		switch kind {
		case chunkenc.ValFloat:
			at, value := samples.At()
			sample := writev2.Sample{Timestamp: at, StartTimestamp: samples.AtST(), Value: value}
			if value == 0 && math.Signbit(value) {
				sample.XXX_unrecognized = negativeZero
			}
			p.floats = append(p.floats, sample)
		case chunkenc.ValHistogram:
			at, h := samples.AtHistogram(nil)
			p.addHistogram(writev2.FromIntHistogram(samples.AtST(), at, h))
		default:
			at, h := samples.AtFloatHistogram(nil)
			p.addHistogram(writev2.FromFloatHistogram(samples.AtST(), at, h))
		}
	}
	return s, samples.Err()
}

func (p *part) addHistogram(h writev2.Histogram) {
	const longestGap = 512 // the server stores no longer one
	p.histograms = append(p.histograms, h)
	p.weight += bucketWeight * len(h.CustomValues)
	for _, spans := range [][]writev2.BucketSpan{h.PositiveSpans, h.NegativeSpans} {
		for i, span := range spans {
			p.weight += bucketWeight * int(span.Length)
			if i > 0 {
				p.weight += gapWeight * min(int(span.Offset), longestGap)
			}
		}
	}
}

func (p *part) count() int { return len(p.floats) + len(p.histograms) }

func (s *series) weight() (weight int) {
	for _, p := range s.parts {
		weight += p.weight
	}
	return weight
}

// times yields that of each sample.
func (s *series) times(yield func(int64) bool) {
	for _, p := range s.parts {
		for i := range p.floats {
			if !yield(p.floats[i].Timestamp) {
				return
			}
		}
		for i := range p.histograms {
			if !yield(p.histograms[i].Timestamp) {
				return
			}
		}
	}
}

// drop removes the samples at some times, and counts them.
func (s *series) drop(isStored func(at int64) bool) (dropped int) {
	for _, p := range s.parts {
		before := p.count()
		p.floats = slices.DeleteFunc(p.floats, func(f writev2.Sample) bool { return isStored(f.Timestamp) })
		p.histograms = slices.DeleteFunc(p.histograms, func(h writev2.Histogram) bool { return isStored(h.Timestamp) })
		dropped += before - p.count()
	}
	return dropped
}

// writeRequest gathers a request of remote write 2.0.
type writeRequest struct {
	series          []writev2.TimeSeries
	symbols         writev2.SymbolsTable
	samples, weight int
	probes          []probe
}

func newWriteRequest() *writeRequest { return &writeRequest{symbols: writev2.NewSymbolTable()} }

func (r *writeRequest) add(set labels.Labels, p *part) {
	r.weight += p.weight
	r.samples += p.count()
	if p.count() > 0 {
		r.series = append(r.series, writev2.TimeSeries{LabelsRefs: r.symbols.SymbolizeLabels(set, nil), Samples: p.floats, Histograms: p.histograms})
	}
}

func (r *writeRequest) marshal() ([]byte, error) {
	request := writev2.Request{Symbols: r.symbols.Symbols(), Timeseries: r.series}
	return request.Marshal()
}
