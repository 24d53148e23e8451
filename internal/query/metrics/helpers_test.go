package metrics_test

import (
	"testing"
	"time"

	"github.com/prometheus/prometheus/promql"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/query/metrics"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
)

const (
	delta      = pmetric.AggregationTemporalityDelta
	cumulative = pmetric.AggregationTemporalityCumulative
)

var (
	// epoch is a quarter of an hour before a midnight, so that longer series lie in two days' files.
	epoch   = time.Date(2025, 3, 1, 23, 45, 0, 0, time.UTC)
	noValue = pmetric.DefaultDataPointFlags.WithNoRecordedValue(true)
	always  = metrics.Scope{Tenant: schema.DefaultTenant}
)

func second(n int) time.Time { return epoch.Add(time.Duration(n) * time.Second) }

type rig struct {
	*laketest.Maintained
	*metrics.Store
	t *testing.T
}

func newRig(t *testing.T) *rig {
	l := laketest.NewMaintained(t, laketest.KeepEverything())
	return &rig{l, metrics.New(l.Lake.Lake, l.Engine(), metrics.DefaultLimits), t}
}

// inEachLayout checks the rows as flushes left them, and again after a cycle.
func (r *rig) inEachLayout(check func()) {
	check()
	r.Run(schedule.Cycle)
	check()
}

func (r *rig) ask(q metrics.Query) *metrics.Result {
	r.t.Helper()
	q.Tenant = schema.DefaultTenant
	result, err := r.Store.Query(r.t.Context(), q)
	require.NoError(r.t, err, q.PromQL)
	return result
}

// vector is the values at a second, by their labels.
func (r *rig) vector(promQL string, at int) map[string]float64 {
	r.t.Helper()
	values := map[string]float64{}
	for _, sample := range r.ask(metrics.Query{PromQL: promQL, End: second(at)}).Value.(promql.Vector) {
		values[sample.Metric.String()] = sample.F
	}
	return values
}

func (r *rig) expect(promQL string, at int, want float64) {
	r.t.Helper()
	values := r.vector(promQL, at)
	require.Len(r.t, values, 1, promQL)
	for _, got := range values {
		require.InDelta(r.t, want, got, 1e-9, promQL)
	}
}

// export builds a request of one resource.
type export struct {
	otlpdata.Request
	metrics pmetric.MetricSlice
}

func exportOf(resource map[string]any) export {
	metrics := pmetric.NewMetrics()
	origin := metrics.ResourceMetrics().AppendEmpty()
	_ = origin.Resource().Attributes().FromRaw(resource) // the tests give only plain types
	return export{otlpdata.FromMetrics(metrics), origin.ScopeMetrics().AppendEmpty().Metrics()}
}

func shopExport() export { return exportOf(map[string]any{"service.name": "shop"}) }

func (e export) metric(name, unit string) pmetric.Metric {
	m := e.metrics.AppendEmpty()
	m.SetName(name)
	m.SetUnit(unit)
	m.SetDescription("About " + name)
	return m
}

func (e export) gauge(name, unit string) pmetric.NumberDataPointSlice {
	return e.metric(name, unit).SetEmptyGauge().DataPoints()
}

func (e export) sum(name, unit string, temporality pmetric.AggregationTemporality, monotonic bool) pmetric.NumberDataPointSlice {
	sum := e.metric(name, unit).SetEmptySum()
	sum.SetAggregationTemporality(temporality)
	sum.SetIsMonotonic(monotonic)
	return sum.DataPoints()
}

func (e export) histogram(name, unit string, temporality pmetric.AggregationTemporality) pmetric.HistogramDataPointSlice {
	h := e.metric(name, unit).SetEmptyHistogram()
	h.SetAggregationTemporality(temporality)
	return h.DataPoints()
}

func (e export) exponential(name, unit string, temporality pmetric.AggregationTemporality) pmetric.ExponentialHistogramDataPointSlice {
	h := e.metric(name, unit).SetEmptyExponentialHistogram()
	h.SetAggregationTemporality(temporality)
	return h.DataPoints()
}

type anyPoint interface {
	SetStartTimestamp(pcommon.Timestamp)
	SetTimestamp(pcommon.Timestamp)
	Attributes() pcommon.Map
}

// addPoint adds one that covers the seconds, with attribute keys and values.
func addPoint[P anyPoint](to interface{ AppendEmpty() P }, start, end int, attributes ...string) P {
	p := to.AppendEmpty()
	p.SetStartTimestamp(pcommon.NewTimestampFromTime(second(start)))
	p.SetTimestamp(pcommon.NewTimestampFromTime(second(end)))
	for i := 0; i < len(attributes); i += 2 {
		p.Attributes().PutStr(attributes[i], attributes[i+1])
	}
	return p
}

func total(counts []uint64) (n uint64) {
	for _, count := range counts {
		n += count
	}
	return n
}

func setBuckets(p pmetric.HistogramDataPoint, sum float64, bounds []float64, counts ...uint64) {
	p.ExplicitBounds().FromRaw(bounds)
	p.BucketCounts().FromRaw(counts)
	p.SetCount(total(counts))
	p.SetSum(sum)
}

func setPositive(p pmetric.ExponentialHistogramDataPoint, sum float64, scale, offset int32, counts ...uint64) {
	p.SetScale(scale)
	p.Positive().SetOffset(offset)
	p.Positive().BucketCounts().FromRaw(counts)
	p.SetCount(total(counts))
	p.SetSum(sum)
}
