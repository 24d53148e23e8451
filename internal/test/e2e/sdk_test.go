package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploggrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Each SDK's services record a failed span, with a log and a measurement inside it, and send them with gzip and a token.
func TestSDKs(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, tarntest.WithLogin...)
	for tenant, sdk := range map[string]struct {
		send     func(t *testing.T, s *tarntest.Server, authorization string)
		services []string
		// exemplars says whether the SDK ties a measurement to its span.
		exemplars bool
	}{
		"go":         {sendFromGo, []string{"grpc", "http"}, true},
		"python":     {sendFromPython, []string{"grpc", "http"}, true},
		"javascript": {sendFromJavaScript, []string{"grpc", "http", "json"}, false},
	} {
		s.Run("tenant", "add", tenant)
		sender, admin := s.NewToken(tenant, "ingest"), s.NewToken(tenant, "admin")
		t.Run(tenant, func(t *testing.T) {
			sdk.send(t, s, sender.Header.Get("Authorization"))
			s.Run("maintain", "flush")
			var want []string
			for _, service := range sdk.services {
				want = append(want, fmt.Sprintf(`[%q,"pay","error","exception","declined","warn",1,0.25,%t,null]`, service, sdk.exemplars))
			}
			reply := admin.Expect(tarntest.Query(`
				SELECT s.service, s.name, s.status, s.events->0->>'name', l.body, l.level, m.count, m.sum,
					(m.exemplars->0->>'trace_id') IS NOT DISTINCT FROM s.trace_id, coalesce(s.repairs, l.repairs, m.repairs)
				FROM spans s JOIN logs l USING (trace_id, span_id) JOIN metrics m ON m.service = s.service
				ORDER BY 1`), http.StatusOK, "")
			require.JSONEq(t, "["+strings.Join(want, ",")+"]", gjson.Get(reply.Body, "rows").Raw)
		})
	}
}

func sendFromPython(t *testing.T, s *tarntest.Server, authorization string) {
	python := os.Getenv("TARN_SDK_PYTHON")
	needSDK(t, python, "TARN_SDK_PYTHON to name a Python that has opentelemetry-sdk and opentelemetry-exporter-otlp")
	runSDK(t, s, authorization, python, "send.py")
}

func sendFromJavaScript(t *testing.T, s *tarntest.Server, authorization string) {
	needSDK(t, "testdata/sdk/node_modules", "Node.js, and `npm ci` in internal/test/e2e/testdata/sdk")
	runSDK(t, s, authorization, "node", "send.js")
}

func needSDK(t *testing.T, path, needs string) {
	if _, err := os.Stat(path); err == nil {
		return
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("CI must run this test, which needs %s", needs)
	}
	t.Skipf("needs %s", needs)
}

// runSDK configures an SDK as its users do, and lets no other variable through.
func runSDK(t *testing.T, s *tarntest.Server, authorization, interpreter, script string) {
	command := exec.CommandContext(t.Context(), interpreter, filepath.Join("testdata", "sdk", script), "http://"+s.OTLPGRPC, "http://"+s.OTLPHTTP)
	command.Env = []string{
		"OTEL_EXPORTER_OTLP_HEADERS=authorization=" + url.PathEscape(authorization), "OTEL_EXPORTER_OTLP_COMPRESSION=gzip", "OTEL_EXPORTER_OTLP_TIMEOUT=100000",
	}
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Empty(t, string(output), "an SDK only logs its failures")
}

func sendFromGo(t *testing.T, s *tarntest.Server, authorization string) {
	ctx, token, overGRPC := t.Context(), map[string]string{"authorization": authorization}, "http://"+s.OTLPGRPC
	useSDK(t, "grpc",
		must(otlptracegrpc.New(ctx, otlptracegrpc.WithEndpointURL(overGRPC), otlptracegrpc.WithHeaders(token), otlptracegrpc.WithCompressor("gzip"))),
		must(otlploggrpc.New(ctx, otlploggrpc.WithEndpointURL(overGRPC), otlploggrpc.WithHeaders(token), otlploggrpc.WithCompressor("gzip"))),
		must(otlpmetricgrpc.New(ctx, otlpmetricgrpc.WithEndpointURL(overGRPC), otlpmetricgrpc.WithHeaders(token), otlpmetricgrpc.WithCompressor("gzip"))))
	useSDK(t, "http",
		must(otlptracehttp.New(ctx, otlptracehttp.WithEndpoint(s.OTLPHTTP), otlptracehttp.WithInsecure(),
			otlptracehttp.WithHeaders(token), otlptracehttp.WithCompression(otlptracehttp.GzipCompression))),
		must(otlploghttp.New(ctx, otlploghttp.WithEndpoint(s.OTLPHTTP), otlploghttp.WithInsecure(),
			otlploghttp.WithHeaders(token), otlploghttp.WithCompression(otlploghttp.GzipCompression))),
		must(otlpmetrichttp.New(ctx, otlpmetrichttp.WithEndpoint(s.OTLPHTTP), otlpmetrichttp.WithInsecure(),
			otlpmetrichttp.WithHeaders(token), otlpmetrichttp.WithCompression(otlpmetrichttp.GzipCompression))))
}

func useSDK(t *testing.T, service string, spans sdktrace.SpanExporter, logs sdklog.Exporter, metrics sdkmetric.Exporter) {
	origin := resource.NewSchemaless(attribute.String("service.name", service))
	tracers := sdktrace.NewTracerProvider(sdktrace.WithResource(origin), sdktrace.WithBatcher(spans))
	loggers := sdklog.NewLoggerProvider(sdklog.WithResource(origin), sdklog.WithProcessor(sdklog.NewBatchProcessor(logs)))
	meters := sdkmetric.NewMeterProvider(sdkmetric.WithResource(origin), sdkmetric.WithReader(sdkmetric.NewPeriodicReader(metrics)))

	ctx, span := tracers.Tracer("test").Start(t.Context(), "pay")
	var record log.Record
	record.SetTimestamp(time.Now())
	record.SetBody(attribute.StringValue("declined"))
	record.SetSeverity(log.SeverityWarn)
	loggers.Logger("test").Emit(ctx, record)
	must(meters.Meter("test").Float64Histogram("pay.duration")).Record(ctx, 0.25)
	span.RecordError(errors.New("no funds"))
	span.SetStatus(codes.Error, "no funds")
	span.End()
	require.NoError(t, errors.Join(tracers.Shutdown(ctx), loggers.Shutdown(ctx), meters.Shutdown(ctx)))
}

// The forwarder has no lake. Its receiver is Tarn's, and its exporters are the Collector's own, each with several compressions.
func TestAStockCollectorsExporters(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, tarntest.WithLogin...)
	var exporters, names, tenants []string
	for kind, compressions := range map[string][]string{"grpc": {"gzip", "zstd", "snappy"}, "http": {"gzip", "zstd", "snappy", "lz4"}} {
		for i, compression := range compressions {
			tenant, endpoint := fmt.Sprint(kind, i), map[string]string{"grpc": s.OTLPGRPC, "http": s.OTLPHTTP}[kind]
			s.Run("tenant", "add", tenant)
			name := "otlp_" + kind + "/" + compression
			exporters = append(exporters, fmt.Sprintf(`%s: {endpoint: "http://%s", compression: %s, headers: {authorization: %q}, timeout: 2m,
    tls: {insecure: true}, sending_queue: {enabled: false}, retry_on_failure: {enabled: false}}`, name, endpoint, compression, s.NewToken(tenant, "ingest").Header.Get("Authorization")))
			names, tenants = append(names, name), append(tenants, tenant)
		}
	}
	forwarder := tarntest.New(t, "--config", fmt.Sprintf(`yaml:
receivers: {otlp: {protocols: {http: {endpoint: "${env:TARN_OTLP_HTTP}"}}}}
exporters:
  %s
service:
  telemetry: {metrics: {level: none}}
  pipelines:
    traces: &all {receivers: [otlp], exporters: [%s]}
    logs: *all
    metrics: *all`, strings.Join(exporters, "\n  "), strings.Join(names, ", ")))
	forwarder.Launch()
	awaitLog(forwarder, "Everything is ready", 1)

	var sent []otlpdata.Request
	for _, signal := range telemetrytest.Signals {
		sent = append(sent, telemetrytest.NewGenerator(1).Request(signal, 30))
	}
	forwarder.Send(sent...)
	forwarder.Stop()
	s.Run("maintain", "flush")
	viewer := s.NewToken("*", "viewer")
	for _, tenant := range tenants {
		checkStoredRows(t, viewer.With("Tarn-Tenant", tenant), sent)
	}
}
