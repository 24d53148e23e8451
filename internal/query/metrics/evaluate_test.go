package metrics_test

import (
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/query/metrics"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// requireSameWhenOperandsAreEvaluatedFirst takes a rig with the generated points. It is what makes an answer independent of its cost.
func requireSameWhenOperandsAreEvaluatedFirst(r *rig, expressions []string) {
	evaluated := 0
	for _, promQL := range append(expressions,
		`max_over_time(abs(cpu_utilization_ratio > 0.5)[7m:13s] offset 3m)`,
		`sum_over_time(max_over_time(abs(cpu_utilization_ratio offset -1m)[2m:20s] @ 1740873000)[5m:] offset 1m)`,
		`count_over_time(abs(cpu_utilization_ratio @ end())[5m:45s] @ start()) + on (job, instance) ceil(cpu_utilization_ratio)`,
		`timestamp(abs(cpu_utilization_ratio > 0.5))`,
		`absent(abs(cpu_utilization_ratio{job="pay"} > 0.5))`,
		`count_values("v", round(cpu_utilization_ratio, 0.5))`,
		`rate((rpc_size_bytes * 2 or cpu_utilization_ratio)[5m:30s])`,
		`label_replace(rpc_size_bytes * 1 and on (job, instance) cpu_utilization_ratio > 0.5 or abs(cpu_utilization_ratio), "a", "b", "", "")`,
	) {
		queries := []metrics.Query{{End: second(1795)}, {Start: second(-30), End: second(2200), Step: 37 * time.Second}}
		queries = append(queries, metrics.Query{Start: second(0), End: second(900), Step: 15 * time.Second, Lookback: time.Millisecond})
		if strings.HasSuffix(promQL, "]") {
			queries = queries[:1]
		}
		for _, q := range queries {
			q.Tenant, q.PromQL = schema.DefaultTenant, promQL
			got, operands, err := r.Evaluated(r.t.Context(), q)
			require.NoError(r.t, err, promQL)
			requireSameNumbers(r, r.ask(q), got, q)
			evaluated += operands
		}
	}
	require.Greater(r.t, evaluated, 150)

	sorted := metrics.Query{Tenant: schema.DefaultTenant, PromQL: `label_replace(sort_desc(http_requests_total), "a", "b", "", "")`, End: second(1795)}
	got, operands, err := r.Evaluated(r.t.Context(), sorted)
	require.NoError(r.t, err)
	require.Equal(r.t, 1, operands)
	require.Equal(r.t, r.ask(sorted).Value.String(), got.Value.String())
}
