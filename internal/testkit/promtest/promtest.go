// Package promtest writes requests of remote write with Prometheus's own messages.
package promtest

import (
	"math"
	"net/http"

	"github.com/klauspost/compress/snappy"
	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/metadata"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/prompb"
	writev2 "github.com/prometheus/prometheus/prompb/io/prometheus/write/v2"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tarnhq/tarn/internal/otlp/otlpdecode"
)

// Versions are those of remote write.
var Versions = []*otlpdecode.WriteVersion{otlpdecode.WriteV1, otlpdecode.WriteV2}

// Stale is the value of a stale marker.
var Stale = math.Float64frombits(value.StaleNaN)

// Sample is a float, unless it has one of the histograms. Its times are in milliseconds, and 1.0 has no Start.
type Sample struct {
	Time, Start    int64
	Value          float64
	Histogram      *histogram.Histogram
	FloatHistogram *histogram.FloatHistogram
}

// sign is the field of a negative zero, which Prometheus's messages would leave out.
func (s Sample) sign() []byte {
	if s.Value != 0 || !math.Signbit(s.Value) {
		return nil
	}
	return protowire.AppendFixed64(protowire.AppendTag(nil, 1, protowire.Fixed64Type), math.Float64bits(s.Value))
}

// Series is one entry of a request. In 1.0 its metadata are an entry of their own.
type Series struct {
	Labels    labels.Labels
	Metadata  metadata.Metadata
	Samples   []Sample
	Exemplars []exemplar.Exemplar
}

// Float is a series of one sample, with label names and values.
func Float(at int64, v float64, name string, pairs ...string) Series {
	return Series{Labels: labels.FromStrings(append([]string{"__name__", name}, pairs...)...), Samples: []Sample{{Time: at, Value: v}}}
}

// Marshal returns a request as protobuf.
func Marshal(version *otlpdecode.WriteVersion, all ...Series) []byte {
	marshal := marshalV2
	if version == otlpdecode.WriteV1 {
		marshal = marshalV1
	}
	body, err := marshal(all)
	if err != nil {
		panic(err) // these messages have nothing that could fail
	}
	return body
}

func marshalV1(all []Series) ([]byte, error) {
	var request prompb.WriteRequest
	for _, s := range all {
		sent := prompb.TimeSeries{Labels: prompb.FromLabels(s.Labels, nil)}
		for _, sample := range s.Samples {
			switch {
			case sample.Histogram != nil:
				sent.Histograms = append(sent.Histograms, prompb.FromIntHistogram(sample.Time, sample.Histogram))
			case sample.FloatHistogram != nil:
				sent.Histograms = append(sent.Histograms, prompb.FromFloatHistogram(sample.Time, sample.FloatHistogram))
			default:
				sent.Samples = append(sent.Samples, prompb.Sample{Timestamp: sample.Time, Value: sample.Value, XXX_unrecognized: sample.sign()})
			}
		}
		for _, e := range s.Exemplars {
			sent.Exemplars = append(sent.Exemplars, prompb.Exemplar{Labels: prompb.FromLabels(e.Labels, nil), Value: e.Value, Timestamp: e.Ts})
		}
		request.Timeseries = append(request.Timeseries, sent)
		if m := s.Metadata; m != (metadata.Metadata{}) {
			request.Metadata = append(request.Metadata, prompb.MetricMetadata{
				MetricFamilyName: s.Labels.Get("__name__"), Type: prompb.FromMetadataType(m.Type), Help: m.Help, Unit: m.Unit,
			})
		}
	}
	return request.Marshal()
}

func marshalV2(all []Series) ([]byte, error) {
	var request writev2.Request
	symbols := writev2.NewSymbolTable()
	for _, s := range all {
		sent := writev2.TimeSeries{LabelsRefs: symbols.SymbolizeLabels(s.Labels, nil), Metadata: writev2.Metadata{
			Type: writev2.FromMetadataType(s.Metadata.Type), HelpRef: symbols.Symbolize(s.Metadata.Help), UnitRef: symbols.Symbolize(s.Metadata.Unit),
		}}
		for _, sample := range s.Samples {
			switch {
			case sample.Histogram != nil:
				sent.Histograms = append(sent.Histograms, writev2.FromIntHistogram(sample.Start, sample.Time, sample.Histogram))
			case sample.FloatHistogram != nil:
				sent.Histograms = append(sent.Histograms, writev2.FromFloatHistogram(sample.Start, sample.Time, sample.FloatHistogram))
			default:
				sent.Samples = append(sent.Samples, writev2.Sample{Timestamp: sample.Time, StartTimestamp: sample.Start, Value: sample.Value, XXX_unrecognized: sample.sign()})
			}
		}
		for _, e := range s.Exemplars {
			sent.Exemplars = append(sent.Exemplars, writev2.Exemplar{LabelsRefs: symbols.SymbolizeLabels(e.Labels, nil), Value: e.Value, Timestamp: e.Ts})
		}
		request.Timeseries = append(request.Timeseries, sent)
	}
	request.Symbols = symbols.Symbols()
	return request.Marshal()
}

// Post is the body and the headers that Prometheus would send.
func Post(version *otlpdecode.WriteVersion, all ...Series) ([]byte, http.Header) {
	header := http.Header{"Content-Encoding": {"snappy"}, "Content-Type": {"application/x-protobuf"}}
	if version == otlpdecode.WriteV2 {
		header.Set("Content-Type", "application/x-protobuf;proto="+version.Message)
	}
	return snappy.Encode(nil, Marshal(version, all...)), header
}
