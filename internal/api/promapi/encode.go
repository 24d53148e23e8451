package promapi

import (
	"strconv"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
)

type matrixSeries struct {
	Metric     labels.Labels   `json:"metric"`
	Values     floatPoints     `json:"values,omitempty"`
	Histograms []promql.HPoint `json:"histograms,omitempty"`
}

func matrix(all []promql.Series) []matrixSeries {
	encoded := make([]matrixSeries, len(all))
	for i, series := range all {
		encoded[i] = matrixSeries{series.Metric, series.Floats, series.Histograms}
	}
	return encoded
}

// floatPoints are most of a large reply, and the engine's own type encodes them one at a time, by reflection.
type floatPoints []promql.FPoint

func (points floatPoints) MarshalJSON() ([]byte, error) {
	out := []byte{'['}
	for i, point := range points {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, '[')
		out = strconv.AppendFloat(out, float64(point.T)/1000, 'f', -1, 64)
		out = append(out, `,"`...)
		out = strconv.AppendFloat(out, point.F, 'f', -1, 64)
		out = append(out, `"]`...)
	}
	return append(out, ']'), nil
}

type seriesExemplars struct {
	SeriesLabels labels.Labels     `json:"seriesLabels"`
	Exemplars    []encodedExemplar `json:"exemplars"`
}

type encodedExemplar struct {
	Labels    labels.Labels     `json:"labels"`
	Value     model.SampleValue `json:"value"`
	Timestamp model.Time        `json:"timestamp"`
}

func exemplarsOf(found []exemplar.QueryResult) []seriesExemplars {
	encoded := make([]seriesExemplars, len(found))
	for i, series := range found {
		encoded[i].SeriesLabels = series.SeriesLabels
		for _, e := range series.Exemplars {
			encoded[i].Exemplars = append(encoded[i].Exemplars, encodedExemplar{e.Labels, model.SampleValue(e.Value), model.Time(e.Ts)})
		}
	}
	return encoded
}

// queryData has the type first, for clients that decode as they read.
type queryData struct {
	ResultType string `json:"resultType"`
	Result     any    `json:"result"`
}
