package promql

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/metadata"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/query/metrics"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/promtest"
)

func inEveryLayout(t *testing.T, test func(*testing.T, *rig)) {
	for i, in := range []layout{inlined, flushed, merged} {
		t.Run(string(in), func(t *testing.T) {
			r := newRig(t, in, promtest.Versions[i%2])
			r.tenant = schema.DefaultTenant
			test(t, r)
		})
	}
}

// randomHistogram may have fractions, buckets far apart, custom bounds, or a finer schema than PromQL has.
func randomHistogram(random *rand.Rand) *histogram.FloatHistogram {
	divisor := []float64{1, 1, 7}[random.IntN(3)]
	count := func() float64 { return float64(random.IntN(5)) / divisor }
	side := func(first, widestGap int32) (spans []histogram.Span, counts []float64) {
		for offset := first; len(spans) < 3 && random.IntN(4) > 0; offset = random.Int32N(widestGap) {
			spans, counts = append(spans, histogram.Span{Offset: offset, Length: 2}), append(counts, count(), count())
		}
		return spans, counts
	}
	h := &histogram.FloatHistogram{Count: count(), Sum: random.NormFloat64()}
	if random.IntN(2) == 0 {
		h.CounterResetHint = histogram.GaugeType
	}
	if random.IntN(4) == 0 {
		h.Schema, h.CustomValues = histogram.CustomBucketsSchema, []float64{-1, 0, 0.1, 1, 2, 3, 4, 1e9}
		h.PositiveSpans, h.PositiveBuckets = side(random.Int32N(2), 2)
		return h
	}
	h.Schema, h.ZeroCount, h.ZeroThreshold = random.Int32N(15)-4, count(), random.Float64()/1000
	h.PositiveSpans, h.PositiveBuckets = side(random.Int32N(40)-20, []int32{3, 3000}[random.IntN(2)])
	h.NegativeSpans, h.NegativeBuckets = side(random.Int32N(40)-20, 3)
	return h
}

func TestSamplesComeBackExactly(t *testing.T) {
	t.Parallel()
	inEveryLayout(t, func(t *testing.T, r *rig) {
		random := rand.New(rand.NewPCG(3, 4))
		set := labels.FromStrings("__name__", "m", "le", "1.0", "http.route", "/é")
		floats := []float64{math.Copysign(0, -1), math.NaN(), math.Inf(-1), math.SmallestNonzeroFloat64, 0.1, 1<<53 + 2}
		var sent []promtest.Series
		want := map[int64]string{}
		for at := range int64(300) {
			sample := promtest.Sample{Time: at, Value: floats[random.IntN(len(floats))]}
			want[at] = fmt.Sprint(sample.Value)
			if at%3 > 0 {
				sample.FloatHistogram = randomHistogram(random)
				h := sample.FloatHistogram.Copy()
				if h.Schema > histogram.ExponentialSchemaMax {
					require.NoError(t, h.ReduceResolution(histogram.ExponentialSchemaMax))
				}
				want[at] = fmt.Sprint(*h.Compact(0))
			}
			sent = append(sent, promtest.Series{Labels: set, Samples: []promtest.Sample{sample}})
		}
		r.load(sent)

		result, err := r.store.Query(t.Context(), metrics.Query{Tenant: r.tenant, PromQL: "m[1h]", End: time.Unix(1, 0)})
		require.NoError(t, err)
		require.Len(t, result.Series(), 1)
		series, got := result.Series()[0], map[int64]string{}
		for _, point := range series.Floats {
			got[point.T] = fmt.Sprint(point.F)
		}
		for _, point := range series.Histograms {
			got[point.T] = fmt.Sprint(*point.H)
		}
		require.Equal(t, set.String(), series.Metric.String())
		require.Equal(t, want, got)
	})
}

func TestExemplarsAndMetadataComeBackAndMakeNoSeries(t *testing.T) {
	t.Parallel()
	inEveryLayout(t, func(t *testing.T, r *rig) {
		bucket := promtest.Float(1000, 3, "wait_seconds_bucket", "le", "0.5")
		native := promtest.Series{Labels: labels.FromStrings("__name__", "size"), Samples: []promtest.Sample{{Time: 1000, Histogram: &histogram.Histogram{}}}}
		example := exemplar.Exemplar{Labels: labels.FromStrings("span_id", "00000000000000ab", "trace_id", "short"), Value: 0.25, Ts: 1500, HasTs: true}
		described := metadata.Metadata{Type: model.MetricTypeHistogram, Unit: "seconds", Help: "Time in the queue."}
		r.load([]promtest.Series{
			bucket, native,
			{Labels: bucket.Labels, Exemplars: []exemplar.Exemplar{example}}, {Labels: native.Labels, Exemplars: []exemplar.Exemplar{example}},
			{Labels: labels.FromStrings("__name__", "wait_seconds"), Metadata: described},
		})

		scope := metrics.Scope{Tenant: r.tenant}
		for _, s := range []promtest.Series{bucket, native} {
			found, err := r.store.Exemplars(t.Context(), scope, s.Labels.Get("__name__"))
			require.NoError(t, err)
			require.Equal(t, []exemplar.QueryResult{{SeriesLabels: s.Labels, Exemplars: []exemplar.Exemplar{example}}}, found)
		}
		all, err := r.store.Metadata(t.Context(), r.tenant, "")
		require.NoError(t, err)
		require.Equal(t, map[string][]metadata.Metadata{"wait_seconds": {described}}, all)
		series, err := r.store.Series(t.Context(), scope, nil)
		require.NoError(t, err)
		require.Equal(t, []labels.Labels{native.Labels, bucket.Labels}, series)
		names, err := r.store.LabelValues(t.Context(), scope, "__name__", nil)
		require.NoError(t, err)
		require.Equal(t, []string{"size", "wait_seconds_bucket"}, names)
		result, err := r.store.Query(t.Context(), metrics.Query{Tenant: r.tenant, PromQL: "count_over_time(wait_seconds_bucket[1h]) == 1", End: time.Unix(2, 0)})
		require.NoError(t, err)
		require.Len(t, result.Series(), 1)
	})
}
