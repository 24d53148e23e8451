package demo

import (
	"fmt"
	"iter"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

// metrics visits, in order of time, each report of a metric with its resource.
func (r recording) metrics(name string) iter.Seq2[pcommon.Map, pmetric.Metric] {
	return func(yield func(pcommon.Map, pmetric.Metric) bool) {
		for _, resource := range r.Metrics.ResourceMetrics().All() {
			for _, scope := range resource.ScopeMetrics().All() {
				for _, metric := range scope.Metrics().All() {
					if metric.Name() == name && !yield(resource.Resource().Attributes(), metric) {
						return
					}
				}
			}
		}
	}
}

func seriesKey(resource, attributes pcommon.Map) string {
	return fmt.Sprint(text(resource, "service.instance.id"), attributes.AsRaw())
}

func total(counts pcommon.UInt64Slice) (sum uint64) {
	for _, count := range counts.All() {
		sum += count
	}
	return sum
}

func TestEveryTypeOfMetricIsReported(t *testing.T) {
	types := map[string]string{}
	for metric := range otlpdata.AllMetrics(defaultHour(t).Metrics) {
		types[metric.Name()] = metric.Type().String()
		if metric.Type() == pmetric.MetricTypeSum {
			types[metric.Name()] += " " + metric.Sum().AggregationTemporality().String()
		}
	}
	assert.Subset(t, types, map[string]string{
		"system.cpu.load_average.1m":   "Gauge",
		"system.cpu.time":              "Sum Cumulative",
		"system.memory.usage":          "Sum Cumulative",
		"shop.orders":                  "Sum Delta",
		"http.server.request.duration": "Histogram",
		"db.client.operation.duration": "ExponentialHistogram",
		"shop.order.value":             "Summary",
	})
}

func TestHistogramsCountTheSpansAndPointToThem(t *testing.T) {
	r := defaultHour(t)
	latest := map[string]pmetric.HistogramDataPoint{}
	exemplars := 0
	for _, name := range []string{httpServerDuration.name, rpcServerDuration.name} {
		for resource, metric := range r.metrics(name) {
			for _, point := range metric.Histogram().DataPoints().All() {
				require.Equal(t, point.Count(), total(point.BucketCounts()))
				latest[seriesKey(resource, point.Attributes())] = point
				for _, exemplar := range point.Exemplars().All() {
					s, found := r.byID[exemplar.SpanID()]
					require.True(t, found && s.TraceID() == exemplar.TraceID() && s.duration().Seconds() == exemplar.DoubleValue())
					exemplars++
				}
			}
		}
	}
	assert.Greater(t, exemplars, 1000)

	var count int
	var seconds float64
	for _, point := range latest {
		count += int(point.Count())
		seconds += point.Sum()
	}
	servers := where(r.spans, func(s seenSpan) bool { return s.Kind() == ptrace.SpanKindServer })
	for _, s := range servers {
		seconds -= s.duration().Seconds()
	}
	assert.Equal(t, len(servers), count)
	assert.InDelta(t, 0, seconds, 1e-6)
}

func TestDeltasAddUpToTheSpans(t *testing.T) {
	r := defaultHour(t)
	var submitted, statements int
	for _, metric := range r.metrics(orders.name) {
		for _, point := range metric.Sum().DataPoints().All() {
			require.EqualValues(t, metricInterval, point.Timestamp()-point.StartTimestamp())
			submitted += int(point.IntValue())
		}
	}
	for _, metric := range r.metrics(databaseDuration.name) {
		for _, point := range metric.ExponentialHistogram().DataPoints().All() {
			require.Equal(t, point.Count(), total(point.Positive().BucketCounts()))
			statements += int(point.Count())
		}
	}
	assert.InDelta(t, len(r.serverSpans("checkout", testStart, testNow)), submitted, 1)
	assert.Equal(t, len(where(r.spans, func(s seenSpan) bool { return text(s.Attributes(), "db.system.name") != "" })), statements)
}

func TestCumulativeCountersKeepTheirStartAndNeverFall(t *testing.T) {
	for _, name := range []string{connectionTimeouts.name, sentMessages.name, "system.cpu.time", "system.network.io"} {
		previous := map[string]pmetric.NumberDataPoint{}
		for resource, metric := range defaultHour(t).metrics(name) {
			for _, point := range metric.Sum().DataPoints().All() {
				key := seriesKey(resource, point.Attributes())
				if before, found := previous[key]; found {
					require.True(t, before.StartTimestamp() == point.StartTimestamp() && before.Timestamp() < point.Timestamp() &&
						before.IntValue() <= point.IntValue() && before.DoubleValue() <= point.DoubleValue(), "%s %s", name, key)
				}
				previous[key] = point
			}
		}
		assert.NotEmpty(t, previous, name)
	}
}

func TestTheDefaultIncidentLeavesATrailInTheMetrics(t *testing.T) {
	incident := DefaultIncident(testNow)
	timeouts := map[string]int64{}
	for resource, metric := range defaultHour(t).metrics(connectionTimeouts.name) {
		if text(resource, "service.name") == incident.Service {
			version := text(resource, incident.Key)
			timeouts[version] = max(timeouts[version], metric.Sum().DataPoints().At(0).IntValue())
		}
	}
	assert.Greater(t, timeouts[incident.Value], int64(10))
	assert.Less(t, timeouts[payment.version], int64(3))
}
