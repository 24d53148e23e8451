package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// oddRequests have two records each that can be stored, with a repair. The spans have a third that cannot.
var oddRequests = map[otlpdata.Signal]string{
	otlpdata.Traces: `{"resourceSpans":[{"resource":{"attributes":[{"key":"k","value":{"doubleValue":null}}]},"scopeSpans":[{"spans":[
		{"traceId":"AQIDBAUGBwgJCgsMDQ4PEA==","spanId":"AQIDBAUGBwg=","name":"base64","startTimeUnixNano":1772323200000,"endTimeUnixNano":1772323200250},
		{"traceId":"no id","spanId":"0102030405060708"},
		{"traceId":"0102030405060708","spanId":"0102030405060709","parentSpanId":"none","name":"short","startTimeUnixNano":"1772323200000000000",
			"events":[{"name":"e","timeUnixNano":1772323200,"attributes":[{"key":"k","value":{"doubleValue":null}}]}]}]}]}]}`,
	otlpdata.Logs: `{"resourceLogs":[{"scopeLogs":[{"logRecords":[
		{"timeUnixNano":1772323200123,"body":"bare","traceId":"none","attributes":[{"key":"k","value":{"intValue":1}},{"key":"k","value":{"intValue":2}}]},
		{"timeUnixNano":"1772323200000000001","body":` + strings.Repeat(`{"arrayValue":{"values":[`, 100) + strings.Repeat(`]}}`, 100) + `}]}]}]}`,
	otlpdata.Metrics: `{"resourceMetrics":[{"scopeMetrics":[{"metrics":[
		{"name":"nan","gauge":{"dataPoints":[{"timeUnixNano":"1772323200000000000","asDouble":null}]}},
		{"name":"bounds","histogram":{"aggregationTemporality":2,"dataPoints":[{"timeUnixNano":1772323200000,"count":1,"explicitBounds":[null],"bucketCounts":[1,0]}]}}]}]}]}`,
}

// wayConfig also has a second receiver, whose pipeline has a quota.
const wayConfig = `yaml:
extensions: {pprof: {endpoint: "{pprof}"}}
receivers: {otlp/limited: {protocols: {http: {endpoint: "{limited}"}}}}
processors:
  quota:
  quota/limited: {default: {rows_per_second: 1}}
  filter: {log_conditions: ['log.body == "noise 0"']}
exporters: {file: {path: "{file}"}}
service:
  extensions: [lake, maintenance, control, alerts, query, pprof]
  pipelines:
    traces: &way {receivers: [otlp], processors: [quota{processor}], exporters: [ducklake{exporter}]}
    logs: *way
    metrics: *way
    traces/limited: {receivers: [otlp/limited], processors: [quota/limited{processor}], exporters: [ducklake{exporter}]}
  telemetry:
    metrics: {level: basic, readers: [{pull: {exporter: {prometheus: {host: 127.0.0.1, port: {port}}}}}]}
`

// way is a server whose pipelines may have a processor or an exporter that is not Tarn's.
type way struct {
	*tarntest.Server
	pprof, limited, telemetry, file string
}

func startWay(t *testing.T, processor, exporter string) way {
	w := way{pprof: tarntest.FreeAddress(), limited: tarntest.FreeAddress(), telemetry: tarntest.FreeAddress(), file: filepath.Join(t.TempDir(), "seen.json")}
	config := strings.NewReplacer("{pprof}", w.pprof, "{limited}", w.limited, "{file}", w.file, "{port}", strings.TrimPrefix(w.telemetry, "127.0.0.1:"),
		"{processor}", processor, "{exporter}", exporter).Replace(wayConfig)
	w.Server = tarntest.Start(t, "--config", inProject("configs/local.yaml"), "--config", config)
	return w
}

// count sums one of the Collector's own counters for a component.
func (w way) count(name, component string) (sum int) {
	text := must(tarntest.Do(http.MethodGet, "http://"+w.telemetry+"/metrics", nil)).Body
	for _, match := range regexp.MustCompile(`(?m)^otelcol_`+name+`(?:_total)?\{.*="`+component+`".*\} (\S+)$`).FindAllStringSubmatch(text, -1) {
		sum += int(must(strconv.ParseFloat(match[1], 64)))
	}
	return sum
}

const generatedOfEach, plainLogs = 100, 20_000

// fill returns all that was stored of generated and odd records.
func (w way) fill(t *testing.T) (stored []string) {
	for _, signal := range telemetrytest.Signals {
		w.Send(telemetrytest.NewGenerator(1).Request(signal, generatedOfEach))
		reply := post(t, w.Server, signal.String(), otlpJSON, "", []byte(oddRequests[signal]))
		require.Equal(t, http.StatusOK, reply.Status, reply.Body)
		if signal == otlpdata.Traces {
			require.EqualValues(t, 1, gjson.Get(reply.Body, "partialSuccess.rejectedSpans").Int())
			require.Contains(t, gjson.Get(reply.Body, "partialSuccess.errorMessage").Str, "spans[1]")
		} else {
			require.JSONEq(t, "{}", reply.Body)
		}
	}
	w.Maintain("flush")
	require.Equal(t, "[[102,102,102]]", w.SQL(countAll))
	for _, table := range []string{"* FROM spans", "* EXCLUDE (ingest_id) FROM logs", "* FROM metrics"} {
		stored = append(stored, w.SQL("SELECT "+table+" ORDER BY ALL"))
	}
	for _, items := range []string{"spans", "log_records", "metric_points"} {
		require.Equal(t, generatedOfEach+2, w.count("receiver_accepted_"+items, "otlp"), items)
		require.Equal(t, generatedOfEach+2, w.count("exporter_sent_"+items, "ducklake"), items)
	}
	return stored
}

// buildsPdata looks in the profile of allocations, which takes a sample of every 512 KiB.
func (w way) buildsPdata(t *testing.T) bool {
	request := telemetrytest.NamedLogs("noise", plainLogs, telemetrytest.Epoch)
	for log := range otlpdata.AllLogRecords(request.Logs) {
		log.Attributes().PutStr("padding", strings.Repeat("x", 300))
	}
	require.NoError(t, exportOverGRPC(t, w.Server, request))
	profile := must(tarntest.Do(http.MethodGet, "http://"+w.pprof+"/debug/pprof/heap?gc=1&debug=1", nil)).Body
	require.Contains(t, profile, "ingest/receive.")
	return strings.Contains(profile, "otlpdata.(*Sink)")
}

// checkQuota sends less than can be saved up, were it not for the spans that are rejected. The next request then overdraws.
func (w way) checkQuota(t *testing.T) {
	send := func(name string, good, bad int) tarntest.Reply {
		span := fmt.Sprintf(`{"traceId":"%032d","spanId":"%016d","name":%q},`, 1, 1, name)
		spans := strings.Repeat(span, good) + strings.Repeat(`{"traceId":"no id"},`, bad)
		body := `{"resourceSpans":[{"scopeSpans":[{"spans":[` + strings.TrimSuffix(spans, ",") + `]}]}]}`
		return must(tarntest.Do(http.MethodPost, "http://"+w.limited+"/v1/traces", []byte(body), "Content-Type", otlpJSON))
	}
	require.Equal(t, http.StatusOK, send("mostly rejected", 2, 1000).Status)
	require.Equal(t, http.StatusOK, send("overdraws", 1000, 0).Status)
	refusal := send("refused", 7, 0)
	require.Equal(t, http.StatusTooManyRequests, refusal.Status)
	require.NotEmpty(t, refusal.Header.Get("Retry-After"))
	require.Contains(t, statusIn(t, refusal, otlpJSON), "quota")
	require.Equal(t, 1002, w.count("receiver_accepted_spans", "otlp/limited"))
	require.Equal(t, 7, w.count("receiver_refused_spans", "otlp/limited"))
	require.Equal(t, generatedOfEach+2+1002, w.count("exporter_sent_spans", "ducklake"))
}

func TestPipelinesWithAndWithoutPdataAgree(t *testing.T) {
	t.Parallel()
	own, filtered, copied := startWay(t, "", ""), startWay(t, ", filter", ""), startWay(t, "", ", file")
	stored := own.fill(t)
	for _, repair := range []string{"id_spelling", "invalid_id", "invalid_value", "time_unit", "too_deep", "wrong_type", "repeated_key"} {
		require.Contains(t, strings.Join(stored, ""), repair)
	}
	require.Equal(t, stored, filtered.fill(t))
	require.Equal(t, stored, copied.fill(t))

	require.False(t, own.buildsPdata(t))
	require.True(t, filtered.buildsPdata(t))
	require.True(t, copied.buildsPdata(t))
	for w, want := range map[way]int{own: plainLogs, filtered: plainLogs - 1, copied: plainLogs} {
		w.Maintain("flush")
		require.Equal(t, fmt.Sprintf("[[%d]]", want), w.SQL("SELECT count(*) FROM logs WHERE service = 'noise'"))
		w.checkQuota(t)
	}

	require.Equal(t, generatedOfEach+2+1002, copied.count("exporter_sent_spans", "file"))
	require.Equal(t, generatedOfEach+2+plainLogs, copied.count("exporter_sent_log_records", "file"))
	require.Equal(t, generatedOfEach+2, copied.count("exporter_sent_metric_points", "file"))
	copied.Stop()
	require.Contains(t, string(must(os.ReadFile(copied.file))), `"name":"base64"`)
}

func TestAConfigurationThatNamesTheLakeAsAMiddleware(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, "--config", inProject("configs/local.yaml"), "--config",
		"yaml:receivers::otlp::protocols: {grpc: {middlewares: [{id: lake}]}, http: {middlewares: [{id: lake}]}}")
	s.Send(telemetrytest.NamedLogs("http", 2, telemetrytest.Epoch))
	require.NoError(t, exportOverGRPC(t, s, telemetrytest.NamedLogs("grpc", 3, telemetrytest.Epoch)))
	s.Maintain("flush")
	require.Equal(t, "[[0,5,0]]", s.SQL(countAll))
}
