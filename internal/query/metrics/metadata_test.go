package metrics_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/query/metrics"
	"github.com/tarnhq/tarn/internal/table/schema"
)

func TestMetadataThatCameApartServeEveryRange(t *testing.T) {
	t.Parallel()
	const day = 24 * 60 * 60
	r, e := newRig(t), verbatimExport()
	for name, kind := range map[string]string{"sent": "counter", "wait": "histogram", "native": "histogram", "open": "counter", "queue": "gauge", "unused": "counter"} {
		m := e.metrics.AppendEmpty()
		m.SetName(name)
		m.SetDescription("Of " + name)
		m.Metadata().PutStr("prometheus.type", kind)
		addPoint(m.SetEmptyGauge().DataPoints(), 0, 2*day)
	}
	times := []int{10, 2 * day, 2*day + 1200, 4 * day}
	for _, at := range times {
		for _, name := range []string{"sent", "wait_bucket", "open_total", "queue_count"} {
			m := e.metrics.AppendEmpty()
			m.SetName(name)
			addPoint(m.SetEmptyGauge().DataPoints(), 0, at).SetDoubleValue(1)
		}
		setPositive(addPoint(e.exponential("native", "", cumulative), 0, at), 3, 0, 0, 2)
		e.metrics.At(e.metrics.Len() - 1).SetDescription("")
	}
	r.Add(e.Request)
	r.inEachLayout(func() {
		for _, at := range times {
			summaries, _, err := r.Metrics(t.Context(), metrics.Scope{Tenant: schema.DefaultTenant, Start: second(at - 5), End: second(at + 5)})
			require.NoError(t, err)
			var got []string
			for _, s := range summaries {
				got = append(got, fmt.Sprintf("%s %s %d: %s", s.Name, s.Type, s.Series, s.Description))
			}
			require.Equal(t, []string{
				"native exponential_histogram 1: Of native", "open_total sum 1: Of open", "queue_count sum 1: ", "sent sum 1: Of sent", "wait_bucket sum 1: Of wait",
			}, got, at)
		}
	})
}
