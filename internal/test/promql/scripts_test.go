package promql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/promql/promqltest"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/util/annotations"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/otlp/otlpdecode"
	"github.com/tarnhq/tarn/internal/query/metrics"
	"github.com/tarnhq/tarn/internal/testkit/longrun"
	"github.com/tarnhq/tarn/internal/testkit/promtest"
)

func TestSomeScripts(t *testing.T) {
	t.Parallel()
	runScripts(t, inlined, otlpdecode.WriteV1, "staleness.test", "selectors.test")
	runScripts(t, merged, otlpdecode.WriteV2, "staleness.test", "collision.test")
	runScripts(t, flushed, otlpdecode.WriteV2, "native_histograms.test")
}

func TestEveryScriptInEveryLayout(t *testing.T) {
	longrun.Require(t)
	for _, in := range []layout{inlined, flushed, merged} {
		for _, version := range promtest.Versions {
			runScripts(t, in, version)
		}
	}
}

// runScripts runs all of them if none is named.
func runScripts(t *testing.T, in layout, version *otlpdecode.WriteVersion, names ...string) {
	t.Run(fmt.Sprint(in, "_", version.Message), func(t *testing.T) {
		t.Parallel()
		e := newEngine(t)
		scripts := &scriptRunner{T: t, names: names, before: func(t *testing.T) { e.rig = newRig(t, in, version) }}
		promqltest.RunBuiltinTestsWithStorage(scripts, e, e.newStorage)
		if len(names) > 0 {
			require.Equal(t, len(names), scripts.ran)
		}
		t.Logf("%d scripts: %d queries were checked by their script, and %d that need a feature flag against Prometheus without it", scripts.ran, e.byScript, e.byDefault)
		require.Greater(t, e.byScript, 3*e.byDefault)
	})
}

// scriptRunner chooses among the scripts, and gives each its own lake.
type scriptRunner struct {
	*testing.T
	names  []string
	before func(*testing.T)
	ran    int
}

func (r *scriptRunner) Run(file string, script func(*testing.T)) bool {
	if len(r.names) > 0 && !slices.Contains(r.names, path.Base(file)) {
		return true
	}
	r.ran++
	return r.T.Run(path.Base(file), func(t *testing.T) {
		r.before(t)
		script(t)
	})
}

// engine gives a script Tarn's answers.
//
// The scripts are written for a Prometheus with every feature flag on, and Tarn answers as one with its defaults does. So where
// the flags change Prometheus's own answer, Tarn's is compared with the one without them, and the script gets the other.
type engine struct {
	rig                     *rig
	withFlags, withoutFlags *promql.Engine
	tenants                 int
	byScript, byDefault     int
}

func newEngine(t *testing.T) *engine {
	const maxSamples = 50_000_000 // Prometheus's default
	return &engine{
		withFlags: promqltest.NewTestEngine(t, false, 0, maxSamples),
		withoutFlags: promqltest.NewTestEngineWithOpts(t, promql.EngineOpts{
			MaxSamples: maxSamples, Timeout: time.Minute, EnableAtModifier: true, EnableNegativeOffset: true, Parser: parser.NewParser(parser.Options{}),
			NoStepSubqueryIntervalFn: func(int64) int64 { return time.Minute.Milliseconds() },
		}),
	}
}

func (e *engine) newStorage(t testing.TB) storage.Storage {
	e.tenants++
	e.rig.tenant = fmt.Sprint("t", e.tenants)
	return bothStorages{promqltest.NewBuiltinTestStorage(t), e.rig}
}

// bothStorages is Prometheus's own, and also sends Tarn all that is committed.
type bothStorages struct {
	storage.Storage
	rig *rig
}

func (s bothStorages) AppenderV2(ctx context.Context) storage.AppenderV2 {
	return &bothAppenders{AppenderV2: s.Storage.AppenderV2(ctx), rig: s.rig}
}

type bothAppenders struct {
	storage.AppenderV2
	rig     *rig
	samples []promtest.Series
}

func (a *bothAppenders) Append(ref storage.SeriesRef, set labels.Labels, start, at int64, value float64,
	h *histogram.Histogram, fh *histogram.FloatHistogram, options storage.AppendV2Options,
) (storage.SeriesRef, error) {
	sample := promtest.Sample{Time: at, Start: start, Value: value, Histogram: h}
	if fh != nil {
		sample.FloatHistogram = fh.Copy() // the storage may change it
	}
	a.samples = append(a.samples, promtest.Series{Labels: set, Samples: []promtest.Sample{sample}})
	return a.AppenderV2.Append(ref, set, start, at, value, h, fh, options)
}

func (a *bothAppenders) Commit() error {
	a.rig.load(a.samples)
	return a.AppenderV2.Commit()
}

func (e *engine) NewInstantQuery(ctx context.Context, own storage.Queryable, _ promql.QueryOpts, text string, at time.Time) (promql.Query, error) {
	return e.answer(ctx, own, metrics.Query{PromQL: text, End: at}), nil
}

func (e *engine) NewRangeQuery(ctx context.Context, own storage.Queryable, _ promql.QueryOpts, text string, start, end time.Time, step time.Duration) (promql.Query, error) {
	return e.answer(ctx, own, metrics.Query{PromQL: text, Start: start, End: end, Step: step}), nil
}

func (e *engine) answer(ctx context.Context, own storage.Queryable, q metrics.Query) answered {
	tarns, flagged := e.askTarn(ctx, q), askPrometheus(ctx, e.withFlags, own, q)
	if describe(q, tarns) != describe(q, flagged) {
		plain := describe(q, askPrometheus(ctx, e.withoutFlags, own, q))
		if plain != describe(q, flagged) {
			e.byDefault++
			assert.Equal(e.rig.t, plain, describe(q, tarns), "%s at %v", q.PromQL, q.End.UnixMilli())
			return answered{result: flagged}
		}
	}
	e.byScript++
	addChunkHints(tarns, flagged)
	return answered{result: tarns}
}

// addChunkHints gives Tarn's answer two things that depend on where Prometheus's storage has cut its chunks: the hint
// not_reset, which no API shows, and the warning that it conflicts with a reset.
func addChunkHints(tarns, flagged *promql.Result) {
	notReset := map[string]bool{}
	for _, series := range seriesOf(flagged) {
		for _, point := range series.Histograms {
			notReset[fmt.Sprint(series.Metric, point.T)] = point.H.CounterResetHint == histogram.NotCounterReset
		}
	}
	for _, series := range seriesOf(tarns) {
		for _, point := range series.Histograms {
			if point.H.CounterResetHint == histogram.UnknownCounterReset && notReset[fmt.Sprint(series.Metric, point.T)] {
				point.H.CounterResetHint = histogram.NotCounterReset
			}
		}
	}
	for _, note := range flagged.Warnings.AsErrors() {
		if errors.Is(note, annotations.HistogramCounterResetCollisionWarning) {
			tarns.Warnings.Add(note)
		}
	}
}

func seriesOf(result *promql.Result) promql.Matrix {
	return (&metrics.Result{Result: *result}).Series()
}

func (e *engine) askTarn(ctx context.Context, q metrics.Query) *promql.Result {
	q.Tenant = e.rig.tenant
	result, err := e.rig.store.Query(ctx, q)
	if err == nil {
		return &result.Result
	}
	if unparsed, found := errors.AsType[parser.ParseErrors](err); found {
		err = unparsed // without the name of the API's parameter
	}
	return &promql.Result{Err: err}
}

// askPrometheus leaves the query open, since closing it would give the result's memory away.
func askPrometheus(ctx context.Context, e *promql.Engine, own storage.Queryable, q metrics.Query) *promql.Result {
	query, err := e.NewInstantQuery(ctx, own, nil, q.PromQL, q.End)
	if q.Step != 0 {
		query, err = e.NewRangeQuery(ctx, own, nil, q.PromQL, q.Start, q.End, q.Step)
	}
	if err != nil {
		return &promql.Result{Err: err}
	}
	return query.Exec(ctx)
}

// describe is the same for results that differ only in the order of their series, in the last digits, or in an error's words.
func describe(q metrics.Query, result *promql.Result) string {
	if result.Err != nil {
		return fmt.Sprint("an error; of parsing: ", errors.As(result.Err, new(parser.ParseErrors)))
	}
	var lines []string
	for _, series := range seriesOf(result) {
		line := series.Metric.String()
		for _, point := range series.Floats {
			line += fmt.Sprintf(" %.9g@%d", point.F, point.T)
		}
		for _, point := range series.Histograms {
			h := point.H.Copy().Compact(0)
			line += fmt.Sprintf(" {%d %.9g %v %v %.9g %.9g %v}@%d", h.Schema, []float64{h.Count, h.Sum, h.ZeroCount, h.ZeroThreshold},
				h.PositiveSpans, h.NegativeSpans, h.PositiveBuckets, h.NegativeBuckets, h.CustomValues, point.T)
		}
		lines = append(lines, line)
	}
	warnings, infos := result.Warnings.AsStrings(q.PromQL, 0, 0)
	lines = slices.Concat(lines, warnings, infos)
	slices.Sort(lines)
	return cmp.Or(strings.Join(lines, "\n"), result.Value.String())
}

// answered is a query that has been run.
type answered struct {
	promql.Query // a script calls nothing else
	result       *promql.Result
}

func (a answered) Exec(context.Context) *promql.Result { return a.result }
func (answered) Close()                                {}
