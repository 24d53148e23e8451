// Package otlpdata holds an OTLP export request of any signal, for code that reads, moves or sends
// telemetry without caring which kind it is.
package otlpdata

import (
	"errors"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// Request is one export request. Only the field that Signal names is usable. Like pdata, a Request
// is a reference: its copies share the records.
type Request struct {
	Signal  Signal
	Traces  ptrace.Traces
	Logs    plog.Logs
	Metrics pmetric.Metrics
}

// FromTraces wraps traces without copying them.
func FromTraces(traces ptrace.Traces) Request { return Request{Signal: Traces, Traces: traces} }

// FromLogs wraps logs without copying them.
func FromLogs(logs plog.Logs) Request { return Request{Signal: Logs, Logs: logs} }

// FromMetrics wraps metrics without copying them.
func FromMetrics(metrics pmetric.Metrics) Request { return Request{Signal: Metrics, Metrics: metrics} }

// Empty is a request with no records.
func Empty(signal Signal) Request {
	switch signal {
	case Traces:
		return FromTraces(ptrace.NewTraces())
	case Logs:
		return FromLogs(plog.NewLogs())
	default:
		return FromMetrics(pmetric.NewMetrics())
	}
}

// Records counts spans, log records or data points.
func (r Request) Records() int {
	switch r.Signal {
	case Traces:
		return r.Traces.SpanCount()
	case Logs:
		return r.Logs.LogRecordCount()
	case Metrics:
		return r.Metrics.DataPointCount()
	}
	return 0
}

// WireSize is the length of the request as uncompressed protobuf.
func (r Request) WireSize() int {
	switch r.Signal {
	case Traces:
		return new(ptrace.ProtoMarshaler).TracesSize(r.Traces)
	case Logs:
		return new(plog.ProtoMarshaler).LogsSize(r.Logs)
	case Metrics:
		return new(pmetric.ProtoMarshaler).MetricsSize(r.Metrics)
	}
	return 0
}

// MarshalProto encodes the body of an OTLP export request.
func (r Request) MarshalProto() ([]byte, error) {
	switch r.Signal {
	case Traces:
		return new(ptrace.ProtoMarshaler).MarshalTraces(r.Traces)
	case Logs:
		return new(plog.ProtoMarshaler).MarshalLogs(r.Logs)
	case Metrics:
		return new(pmetric.ProtoMarshaler).MarshalMetrics(r.Metrics)
	}
	return nil, errors.New("the request has no signal")
}
