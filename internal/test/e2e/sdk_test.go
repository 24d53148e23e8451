package e2e

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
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

	"github.com/tarnhq/tarn/internal/testkit/tarntest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestGoSDK(t *testing.T) {
	t.Parallel()
	s, ctx := tarntest.Start(t), t.Context()
	useSDK(t, "grpc",
		must(otlptracegrpc.New(ctx, otlptracegrpc.WithEndpointURL("http://"+s.OTLPGRPC), otlptracegrpc.WithCompressor("gzip"))),
		must(otlploggrpc.New(ctx, otlploggrpc.WithEndpointURL("http://"+s.OTLPGRPC))),
		must(otlpmetricgrpc.New(ctx, otlpmetricgrpc.WithEndpointURL("http://"+s.OTLPGRPC))))
	useSDK(t, "http",
		must(otlptracehttp.New(ctx, otlptracehttp.WithEndpoint(s.OTLPHTTP), otlptracehttp.WithInsecure())),
		must(otlploghttp.New(ctx, otlploghttp.WithEndpoint(s.OTLPHTTP), otlploghttp.WithInsecure())),
		must(otlpmetrichttp.New(ctx, otlpmetrichttp.WithEndpoint(s.OTLPHTTP), otlpmetrichttp.WithInsecure())))
	s.Maintain("flush")

	const row = `"pay","error","exception","declined","warn",1,0.25]`
	require.Equal(t, `[["grpc",`+row+`,["http",`+row+`]`, s.SQL(`
		SELECT s.service, s.name, s.status, s.events->0->>'name', l.body, l.level, m.count, m.sum
		FROM spans s JOIN logs l USING (trace_id, span_id) JOIN metrics m ON (m.exemplars->0->>'trace_id') = s.trace_id
		ORDER BY 1`))
}

// useSDK records a failed span, with a log and a measurement inside it.
func useSDK(t *testing.T, service string, spans sdktrace.SpanExporter, logs sdklog.Exporter, metrics sdkmetric.Exporter) {
	origin := resource.NewSchemaless(attribute.String("service.name", service))
	tracers := sdktrace.NewTracerProvider(sdktrace.WithResource(origin), sdktrace.WithBatcher(spans))
	loggers := sdklog.NewLoggerProvider(sdklog.WithResource(origin), sdklog.WithProcessor(sdklog.NewBatchProcessor(logs)))
	meters := sdkmetric.NewMeterProvider(sdkmetric.WithResource(origin), sdkmetric.WithReader(sdkmetric.NewPeriodicReader(metrics)))

	ctx, span := tracers.Tracer("test").Start(t.Context(), "pay")
	var record log.Record
	record.SetBody(attribute.StringValue("declined"))
	record.SetSeverity(log.SeverityWarn)
	loggers.Logger("test").Emit(ctx, record)
	must(meters.Meter("test").Float64Histogram("pay.duration")).Record(ctx, 0.25)
	span.RecordError(errors.New("no funds"))
	span.SetStatus(codes.Error, "no funds")
	span.End()
	require.NoError(t, errors.Join(tracers.Shutdown(ctx), loggers.Shutdown(ctx), meters.Shutdown(ctx)))
}
