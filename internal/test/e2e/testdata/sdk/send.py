"""python send.py GRPC_URL HTTP_URL: sends all three signals in each protocol. It uses no resource detector."""

import sys
import time
from importlib import import_module

from opentelemetry._logs import SeverityNumber
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import StatusCode


def send(protocol, endpoint_of):
    package = f"opentelemetry.exporter.otlp.proto.{protocol}"
    spans = import_module(f"{package}.trace_exporter").OTLPSpanExporter(endpoint_of("traces"))
    logs = import_module(f"{package}._log_exporter").OTLPLogExporter(endpoint_of("logs"))
    metrics = import_module(f"{package}.metric_exporter").OTLPMetricExporter(endpoint_of("metrics"))

    resource = Resource({"service.name": protocol})  # Resource.create would run the detectors
    tracers = TracerProvider(resource=resource)
    tracers.add_span_processor(BatchSpanProcessor(spans))
    loggers = LoggerProvider(resource=resource)
    loggers.add_log_record_processor(BatchLogRecordProcessor(logs))
    meters = MeterProvider(resource=resource, metric_readers=[PeriodicExportingMetricReader(metrics)])

    with tracers.get_tracer("test").start_as_current_span("pay") as span:
        loggers.get_logger("test").emit(timestamp=time.time_ns(), body="declined", severity_number=SeverityNumber.WARN)
        meters.get_meter("test").create_histogram("pay.duration").record(0.25)
        span.record_exception(ValueError("no funds"))
        span.set_status(StatusCode.ERROR, "no funds")
    for provider in (tracers, loggers, meters):
        provider.shutdown()


grpc_url, http_url = sys.argv[1:]
send("grpc", lambda signal: grpc_url)
send("http", lambda signal: f"{http_url}/v1/{signal}")
