package e2e

import (
	"testing"
	"time"

	promclient "github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// shopDeltas is six orders and two payloads in each of three intervals of ten seconds.
func shopDeltas(start time.Time) otlpdata.Request {
	metrics := pmetric.NewMetrics()
	resource := metrics.ResourceMetrics().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.name", "shop")
	resource.Resource().Attributes().PutStr("host.name", "one")
	list := resource.ScopeMetrics().AppendEmpty().Metrics()
	orders, payloads := list.AppendEmpty(), list.AppendEmpty()
	orders.SetName("shop.orders")
	orders.SetDescription("Orders placed")
	orders.SetEmptySum().SetAggregationTemporality(pmetric.AggregationTemporalityDelta)
	orders.Sum().SetIsMonotonic(true)
	payloads.SetName("shop.payload")
	payloads.SetUnit("By")
	payloads.SetEmptyExponentialHistogram().SetAggregationTemporality(pmetric.AggregationTemporalityDelta)
	for i := range pcommon.Timestamp(3) {
		from := pcommon.NewTimestampFromTime(start) + i*10e9
		order, payload := orders.Sum().DataPoints().AppendEmpty(), payloads.ExponentialHistogram().DataPoints().AppendEmpty()
		order.SetStartTimestamp(from)
		order.SetTimestamp(from + 10e9)
		order.SetIntValue(6)
		order.Attributes().PutStr("pay.method", "card")
		exemplar := order.Exemplars().AppendEmpty()
		exemplar.SetTimestamp(from + 5e9)
		exemplar.SetIntValue(1)
		exemplar.SetTraceID(pcommon.TraceID{0xab})
		payload.SetStartTimestamp(from)
		payload.SetTimestamp(from + 10e9)
		payload.SetCount(2)
		payload.SetSum(3)
		payload.Positive().BucketCounts().Append(2)
	}
	return otlpdata.FromMetrics(metrics)
}

func TestPrometheusClient(t *testing.T) {
	t.Parallel()
	s, ctx := tarntest.Start(t), t.Context()
	start := time.Date(2025, 3, 1, 12, 0, 0, 0, time.UTC)
	end := start.Add(30 * time.Second)
	s.Send(shopDeltas(start), telemetrytest.Rebatched(shopDeltas(start)))
	s.Maintain("flush")
	client, err := promclient.NewClient(promclient.Config{Address: "http://" + s.API + "/prometheus"})
	require.NoError(t, err)
	api := promv1.NewAPI(client)

	value, _, _, err := api.Query(ctx, "rate(shop_orders_total[30s])", end)
	require.NoError(t, err)
	require.Equal(t, model.Metric{"job": "shop", "instance": "one", "pay_method": "card"}, value.(model.Vector)[0].Metric)
	require.InDelta(t, 0.6, float64(value.(model.Vector)[0].Value), 1e-9)

	value, _, _, err = api.Query(ctx, "increase(shop_payload_bytes[30s])", end)
	require.NoError(t, err)
	whole := &model.SampleHistogram{Count: 6, Sum: 9, Buckets: model.HistogramBuckets{{Lower: 1, Upper: 2, Count: 6}}}
	require.Equal(t, whole, value.(model.Vector)[0].Histogram)

	value, _, _, err = api.QueryRange(ctx, `increase({job="shop", __name__=~"shop_payload.*"}[1m]) or increase({"shop.orders"}[1m])`,
		promv1.Range{Start: start, End: end, Step: 10 * time.Second})
	require.NoError(t, err)
	matrix := value.(model.Matrix)
	require.Len(t, matrix, 2)
	require.Equal(t, whole, matrix[0].Histograms[2].Histogram)
	require.Equal(t, model.SamplePair{Timestamp: model.TimeFromUnix(end.Unix()), Value: 18}, matrix[1].Values[2])

	series, _, _, err := api.Series(ctx, []string{"target_info"}, start, end)
	require.NoError(t, err)
	require.Equal(t, []model.LabelSet{{"__name__": "target_info", "job": "shop", "instance": "one", "host_name": "one"}}, series)

	names, _, _, err := api.LabelNames(ctx, nil, time.Time{}, time.Time{})
	require.NoError(t, err)
	require.Equal(t, model.LabelNames{"__name__", "host_name", "instance", "job", "pay_method", "service_name"}, names)

	for _, name := range []string{"pay_method", "pay.method", "U__pay_2e_method"} {
		values, _, _, err := api.LabelValues(ctx, name, []string{`{job="shop"}`}, start, end)
		require.NoError(t, err)
		require.Equal(t, model.LabelValues{"card"}, values)
	}

	described, err := api.Metadata(ctx, "", "1")
	require.NoError(t, err)
	require.Equal(t, map[string][]promv1.Metadata{"shop_orders_total": {{Type: "counter", Help: "Orders placed"}}}, described)

	exemplars, err := api.QueryExemplars(ctx, "sum(rate(shop_orders_total[1m]))", start, start.Add(6*time.Second))
	require.NoError(t, err)
	require.Equal(t, []promv1.Exemplar{{
		Labels: model.LabelSet{"trace_id": "ab000000000000000000000000000000"}, Value: 1, Timestamp: model.TimeFromUnix(start.Unix() + 5),
	}}, exemplars[0].Exemplars)

	build, err := api.Buildinfo(ctx)
	require.NoError(t, err)
	require.Regexp(t, `^3\.\d+\.\d+$`, build.Version)

	_, _, _, err = api.Query(ctx, "sum(", end)
	var refusal *promv1.Error
	require.ErrorAs(t, err, &refusal)
	require.Equal(t, promv1.ErrBadData, refusal.Type)
	require.Contains(t, refusal.Msg, `"query"`)
}
