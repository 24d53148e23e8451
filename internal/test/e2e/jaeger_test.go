package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/otlp/otlpfile"
	"github.com/tarnhq/tarn/internal/testkit/shareddata"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
)

// With no batching, a span that Jaeger has acknowledged can be queried.
const jaegerConfig = `
service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines:
    traces: {receivers: [otlp], exporters: [jaeger_storage_exporter]}
  telemetry:
    metrics: {level: none}
extensions:
  jaeger_storage:
    backends:
      main: {memory: {max_traces: 100000}}
  jaeger_query:
    storage: {traces: main}
    enable_tracing: false
    http: {endpoint: %q}
    grpc: {endpoint: %q}
receivers:
  otlp: {protocols: {http: {endpoint: %q}}}
exporters:
  jaeger_storage_exporter: {trace_storage: main}
`

// jaegerAPI is the URL below which Jaeger's routes lie.
type jaegerAPI string

func startJaeger(t *testing.T, binary string, requests []otlpdata.Request) jaegerAPI {
	home, query, otlp := t.TempDir(), tarntest.FreeAddress(), tarntest.FreeAddress()
	config := filepath.Join(home, "jaeger.yaml")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, jaegerConfig, query, tarntest.FreeAddress(), otlp), 0o600))
	var log bytes.Buffer
	process := exec.CommandContext(t.Context(), binary, "--config", config)
	process.Dir, process.Env, process.Stderr = home, []string{"HOME=" + home}, &log
	require.NoError(t, process.Start())
	t.Cleanup(func() {
		_ = process.Wait() // the end of the test's context has killed it
		if t.Failed() {
			t.Logf("the end of Jaeger's log:\n%s", log.Bytes()[max(0, log.Len()-2000):])
		}
	})
	require.Eventually(t, func() bool {
		_, err := tarntest.Do(http.MethodGet, "http://"+otlp, nil) // receivers start last
		return err == nil
	}, tarntest.WaitTimeout, 20*time.Millisecond)
	for _, request := range requests {
		body, err := request.MarshalProto()
		require.NoError(t, err)
		reply, err := tarntest.Do(http.MethodPost, "http://"+otlp+"/v1/traces", body, "Content-Type", "application/x-protobuf")
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, reply.Status, reply.Body)
	}
	return jaegerAPI("http://" + query + "/api/")
}

func (api jaegerAPI) get(t *testing.T, path string) gjson.Result {
	reply, err := tarntest.Do(http.MethodGet, string(api)+path, nil)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, reply.Status, "%s%s: %s", api, path, reply.Body)
	return gjson.Parse(reply.Body)
}

// list is the sorted JSON of the elements of an array in a reply. Jaeger's order is that of a Go map.
func (api jaegerAPI) list(t *testing.T, path, within string) (elements []string) {
	for _, element := range api.get(t, path).Get(within).Array() {
		elements = append(elements, element.Raw)
	}
	slices.Sort(elements)
	return elements
}

// spans is a trace's spans in order, each with its process in place of that one's arbitrary id.
// Jaeger's warnings are left out: docs/jaeger.md says that Tarn has none of them.
func (api jaegerAPI) spans(t *testing.T, id string) (spans []string) {
	var trace struct {
		Spans     []map[string]json.RawMessage
		Processes map[string]json.RawMessage
	}
	require.NoError(t, json.Unmarshal([]byte(api.get(t, "traces/"+id).Get("data.0").Raw), &trace))
	for _, span := range trace.Spans {
		span["processID"] = trace.Processes[strings.Trim(string(span["processID"]), `"`)]
		delete(span, "warnings")
		text, err := json.Marshal(span)
		require.NoError(t, err)
		spans = append(spans, string(text))
	}
	slices.Sort(spans)
	return spans
}

// sampleTraceIDs is every 40th trace, and the first with each service, operation and status.
func sampleTraceIDs(requests []otlpdata.Request) []string {
	seen, shapes, sample := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, request := range requests {
		for _, resource := range request.Traces.ResourceSpans().All() {
			service, _ := resource.Resource().Attributes().Get("service.name")
			for _, scope := range resource.ScopeSpans().All() {
				for _, span := range scope.Spans().All() {
					id, shape := span.TraceID().String(), fmt.Sprint(service.Str(), span.Name(), span.Status().Code(), span.Links().Len())
					if !shapes[shape] || !seen[id] && len(seen)%40 == 0 {
						sample[id] = true
					}
					seen[id], shapes[shape] = true, true
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(sample))
}

func TestJaegerAPIAgreesWithJaeger(t *testing.T) {
	binary := os.Getenv("TARN_JAEGER")
	if binary == "" {
		t.Skip("TARN_JAEGER does not name a Jaeger v1.75.0 binary; make test-jaeger builds one")
	}
	requests, err := otlpfile.ReadAll(shareddata.Path(t, "data/otlp/demo-2024-12-traces.pb.zst"))
	require.NoError(t, err)
	jaeger := startJaeger(t, binary, requests)
	s := tarntest.Start(t)
	s.Send(requests...)
	tarn := jaegerAPI("http://" + s.API + "/jaeger/api/")

	same := func(path, within string) []string {
		want := jaeger.list(t, path, within)
		assert.NotEmpty(t, want, path)
		assert.Equal(t, want, tarn.list(t, path, within), path)
		return want
	}
	ids := sampleTraceIDs(requests)
	require.Greater(t, len(ids), 300)
	for _, tasks := range [][]string{{"flush"}, {"merge", "rollup"}} {
		s.Maintain(tasks...)
		for _, quoted := range same("services", "data") {
			service := gjson.Parse(quoted).Str
			same("services/"+url.PathEscape(service)+"/operations", "data")
			same("operations?service="+url.QueryEscape(service), "data")
		}
		spans := 0
		for _, id := range ids {
			want := jaeger.spans(t, id)
			require.Equal(t, want, tarn.spans(t, id), id)
			spans += len(want)
		}
		t.Logf("after %v, %d traces with %d spans agree", tasks, len(ids), spans)
		for _, search := range jaegerSearches {
			// The first start counts. At the limit, Jaeger keeps the last to arrive and Tarn the newest.
			found := same("traces?"+search+"&limit=1000&start=1", "data.#.traceID")
			assert.Less(t, len(found), 1000, search)
			t.Logf("%d traces for %s", len(found), search)
		}
	}
}

var jaegerSearches = []string{
	"service=checkoutservice",
	"service=checkoutservice&operation=oteldemo.CheckoutService/PlaceOrder&minDuration=1ms",
	"service=recommendationservice&minDuration=2500us&maxDuration=3ms",
	"service=frontend&start=1734093500000000&end=1734093505000000",
	"service=frontend&tag=http.method:POST&tag=http.target:/api/checkout",
	"service=checkoutservice&tags=" + url.QueryEscape(`{"rpc.grpc.status_code":"14","telemetry.sdk.language":"go"}`),
}

func TestJaegerAPIIsServed(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t)
	s.Run("import", shareddata.Path(t, "data/spec-examples/trace.json"))
	s.Maintain("flush")
	require.JSONEq(t, `{"data":["my.service"],"total":1,"limit":0,"offset":0,"errors":null}`, s.Get("/jaeger/api/services"))
}
