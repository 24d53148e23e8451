// node send.js GRPC_URL HTTP_URL: sends all three signals in each protocol. It uses no resource detector.
import { diag, DiagConsoleLogger, DiagLogLevel, ROOT_CONTEXT, SpanStatusCode, trace } from '@opentelemetry/api'
import { resourceFromAttributes } from '@opentelemetry/resources'
import { BatchLogRecordProcessor, LoggerProvider } from '@opentelemetry/sdk-logs'
import { MeterProvider, PeriodicExportingMetricReader } from '@opentelemetry/sdk-metrics'
import { BatchSpanProcessor, TracerProvider } from '@opentelemetry/sdk-trace'

diag.setLogger(new DiagConsoleLogger(), DiagLogLevel.WARN)
const [grpcURL, httpURL] = process.argv.slice(2)
const WARN = 13

for (const [service, flavour] of [['grpc', 'grpc'], ['http', 'proto'], ['json', 'http']]) {
  const { OTLPTraceExporter } = await import(`@opentelemetry/exporter-trace-otlp-${flavour}`)
  const { OTLPLogExporter } = await import(`@opentelemetry/exporter-logs-otlp-${flavour}`)
  const { OTLPMetricExporter } = await import(`@opentelemetry/exporter-metrics-otlp-${flavour}`)
  const to = (signal) => ({ url: service === 'grpc' ? grpcURL : `${httpURL}/v1/${signal}` })

  const resource = resourceFromAttributes({ 'service.name': service })
  const tracers = new TracerProvider({ resource, spanProcessors: [new BatchSpanProcessor({ exporter: new OTLPTraceExporter(to('traces')) })] })
  const loggers = new LoggerProvider({ resource, processors: [new BatchLogRecordProcessor({ exporter: new OTLPLogExporter(to('logs')) })] })
  const meters = new MeterProvider({ resource, readers: [new PeriodicExportingMetricReader({ exporter: new OTLPMetricExporter(to('metrics')) })] })

  const span = tracers.getTracer('test').startSpan('pay')
  const context = trace.setSpan(ROOT_CONTEXT, span)
  loggers.getLogger('test').emit({ body: 'declined', severityNumber: WARN, context })
  meters.getMeter('test').createHistogram('pay.duration').record(0.25, {}, context)
  span.recordException(new Error('no funds'))
  span.setStatus({ code: SpanStatusCode.ERROR, message: 'no funds' })
  span.end()
  await Promise.all([tracers.shutdown(), loggers.shutdown(), meters.shutdown()])
}
