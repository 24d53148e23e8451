package metrics_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/prometheus/config"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/storage/remote/otlptranslator/prometheusremotewrite"
	"github.com/prometheus/prometheus/tsdb"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/query/metrics"
)

// oracle is Prometheus's TSDB behind its own OTLP translation, with the defaults of its server,
// but for the features that store and use start times, and for info.
type oracle struct {
	t      *testing.T
	db     *tsdb.DB
	engine *promql.Engine
	// promoted is the resource attributes that it makes labels of.
	promoted []string
}

func newOracle(t *testing.T) *oracle {
	options := tsdb.DefaultOptions()
	options.WALSegmentSize, options.OutOfOrderTimeWindow = -1, (365 * 24 * time.Hour).Milliseconds()
	options.EnableExemplarStorage, options.MaxExemplars = true, 100_000
	options.EnableSTStorage, options.EnableHistogramSTEncoding, options.FloatChunkEncoding = true, true, chunkenc.EncXOR2
	db, err := tsdb.Open(t.TempDir(), nil, nil, options, nil)
	require.NoError(t, err)
	db.DisableCompactions()
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return &oracle{t: t, db: db, engine: promql.NewEngine(promql.EngineOpts{
		Parser: parser.NewParser(parser.Options{EnableExperimentalFunctions: true}), UseStartTimestamps: true,
		MaxSamples: 50_000_000, Timeout: time.Hour, EnableAtModifier: true, EnableNegativeOffset: true,
		NoStepSubqueryIntervalFn: func(int64) int64 { return time.Minute.Milliseconds() },
	})}
}

// add returns what the translation refused.
func (o *oracle) add(request otlpdata.Request) error {
	appender := o.db.AppenderV2(o.t.Context())
	_, err := prometheusremotewrite.NewPrometheusConverter(appender).FromMetrics(o.t.Context(), request.Metrics, prometheusremotewrite.Settings{
		PromoteResourceAttributes:            prometheusremotewrite.NewPromoteResourceAttributes(config.OTLPConfig{PromoteResourceAttributes: o.promoted}),
		AddMetricSuffixes:                    true,
		LabelNameUnderscoreSanitization:      config.DefaultOTLPConfig.LabelNameUnderscoreSanitization,
		LabelNamePreserveMultipleUnderscores: config.DefaultOTLPConfig.LabelNamePreserveMultipleUnderscores,
	})
	require.NoError(o.t, appender.Commit())
	return err
}

func (o *oracle) ask(q metrics.Query) *metrics.Result {
	prepared, err := o.engine.NewInstantQuery(o.t.Context(), o.db, nil, q.PromQL, q.End)
	if q.Step != 0 {
		prepared, err = o.engine.NewRangeQuery(o.t.Context(), o.db, nil, q.PromQL, q.Start, q.End, q.Step)
	}
	require.NoError(o.t, err, q.PromQL)
	result := prepared.Exec(o.t.Context())
	require.NoError(o.t, result.Err, q.PromQL)
	return &metrics.Result{Result: *result}
}

func (o *oracle) series(matchers ...*labels.Matcher) (all []string) {
	querier, err := o.db.Querier(math.MinInt64, math.MaxInt64)
	require.NoError(o.t, err)
	defer querier.Close()
	set := querier.Select(o.t.Context(), true, &storage.SelectHints{Start: math.MinInt64, End: math.MaxInt64}, matchers...)
	for set.Next() {
		all = append(all, set.At().Labels().String())
	}
	require.NoError(o.t, set.Err())
	return all
}

// numbers flattens a result: for each series, the times and numbers of its samples.
func numbers(result *metrics.Result) map[string][]float64 {
	flat := map[string][]float64{}
	for _, series := range result.Series() {
		var all []float64
		for _, p := range series.Floats {
			all = append(all, float64(p.T%1e6), float64(p.T/1e6), p.F)
		}
		for _, p := range series.Histograms {
			all = append(all, float64(p.T%1e6), float64(p.T/1e6), p.H.Count, p.H.Sum)
			for buckets := p.H.AllBucketIterator(); buckets.Next(); {
				if b := buckets.At(); b.Count != 0 {
					all = append(all, b.Lower, b.Upper, b.Count)
				}
			}
		}
		flat[series.Metric.String()] = all
	}
	return flat
}

// requireAgreement allows only for the order in which floats were added. It returns the number of series.
func requireAgreement(r *rig, o *oracle, q metrics.Query) int {
	r.t.Helper()
	return requireSameNumbers(r, o.ask(q), r.ask(q), q)
}

func requireSameNumbers(r *rig, expected, actual *metrics.Result, q metrics.Query) int {
	r.t.Helper()
	want, got := numbers(expected), numbers(actual)
	about := fmt.Sprintf("%s at %s, step %s", q.PromQL, q.End, q.Step)
	require.Equal(r.t, expected.Value.Type(), actual.Value.Type(), about)
	require.Len(r.t, actual.Series(), len(want), about)
	for series := range want {
		if !slices.EqualFunc(want[series], got[series], func(a, b float64) bool {
			return a == b || math.IsNaN(a) && math.IsNaN(b) || math.Abs(a-b) <= 1e-11*max(math.Abs(a), 1)
		}) {
			require.Equal(r.t, want[series], got[series], "%s: %s", about, series)
		}
	}
	return len(want)
}

func spell(series []labels.Labels) (all []string) {
	for _, set := range series {
		all = append(all, set.String())
	}
	return all
}
