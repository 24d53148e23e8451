package e2e

import (
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/testkit/shareddata"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
)

func TestSharedCasesOfMetrics(t *testing.T) {
	t.Parallel()
	cases := shareddata.Path(t, "cases")
	s := tarntest.Start(t)
	for _, name := range []string{"two-processes", "first-value", "replicas-without-id", "pods-in-resource", "target-info-join", "changed-bounds"} {
		body := must(os.ReadFile(filepath.Join(cases, name, "metrics.json")))
		reply := must(tarntest.Do(http.MethodPost, "http://"+s.OTLPHTTP+"/v1/metrics", body, "Content-Type", "application/json"))
		require.Equal(t, http.StatusOK, reply.Status, reply.Body)
	}
	const from, to = "2026-03-02T10:00:00Z", "2026-03-02T10:01:00Z"
	for _, task := range []string{"flush", "cycle"} {
		s.Maintain(task)
		for promQL, want := range map[string]map[string]float64{
			`sum(increase(books_scanned_total[1m]))`: {"": 33},
			`increase(cards_lost_total[5m])`:         {"": 3},
			`increase(cards_printed_total[5m])`:      {"": 15},
			`sum(rate(pages_served_total[1m]))`:      {"": 2},
			`sum(pod_threads)`:                       {"": 700},
			`sum by (k8s_pod_name) (pod_threads)`:    {"reader-a": 300, "reader-b": 400},
			`pod_threads{k8s_pod_name="reader-b"}`:   {"": 400},
			`info(holds_waiting)`:                    {"1.1": 5},
			`holds_waiting * on (job, instance) group_left (service_version) target_info{job="library-queue"}`: {"1.1": 5},
			`histogram_quantile(0.9, sum by (le) (rate(print_duration_seconds_bucket[1m])))`:                   {"": 0.43},
			`histogram_quantile(0.9, sum by (le) (print_duration_seconds_bucket))`:                             {"": 0.38},
		} {
			for _, step := range []string{"", "&step=20s"} {
				var answer struct {
					Warnings []string
					Series   []struct {
						Labels map[string]string
						Points []struct{ Value float64 }
					}
				}
				path := "/api/v1/metrics/query?from=" + from + "&to=" + to + step + "&query=" + url.QueryEscape(promQL)
				require.NoError(t, json.Unmarshal([]byte(s.Get(path)), &answer))
				require.Empty(t, answer.Warnings, promQL)
				got := map[string]float64{}
				for _, series := range answer.Series {
					got[series.Labels["k8s_pod_name"]+series.Labels["service_version"]] = series.Points[len(series.Points)-1].Value
				}
				if step != "" {
					delete(got, "1.0") // it had the earlier steps
				}
				require.InDeltaMapValues(t, want, got, 1e-9, promQL+step)
			}
		}
	}
	require.Contains(t, s.Get("/prometheus/api/v1/labels?match[]=pod_threads"), `"k8s_pod_name"`)
	require.Contains(t, s.Get("/prometheus/api/v1/label/k8s_pod_name/values?match[]=pod_threads"), `["reader-a","reader-b"]`)

	const view = `"from": "` + from + `", "to": "` + to + `", "variables": [{"name": "pod", "label": "k8s_pod_name", "filter": "pod_threads"}]`
	post := func(path, body string) string { return string(s.Post(path, json.RawMessage(body))) }
	require.Contains(t, post("/api/v1/panels/variables", `{`+view+`}`), `"options":["reader-a","reader-b"]`)
	require.Contains(t, post("/api/v1/panels/run", `{`+view+`, "chosen": {"pod": ["reader-b"]},
		"panel": {"type": "value", "query": {"promql": "sum(pod_threads{k8s_pod_name=\"$pod\"})"}}}`), `"value":400`)
	var preview struct {
		Episodes []struct{ Labels map[string]string }
	}
	require.NoError(t, json.Unmarshal([]byte(post(alertsAPI+"/preview", `{"from": "`+from+`", "to": "2026-03-02T10:03:00Z", "rule": {"name": "Threads",
		"query": {"type": "promql", "expression": "max by (k8s_pod_name) (pod_threads)"}, "op": "above", "threshold": "350"}}`)), &preview))
	require.Len(t, preview.Episodes, 1)
	require.Equal(t, "reader-b", preview.Episodes[0].Labels["k8s_pod_name"])
}
