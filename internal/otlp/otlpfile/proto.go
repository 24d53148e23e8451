package otlpfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

// ErrAmbiguous marks a protobuf request whose signal only AssumeSignal can settle.
var ErrAmbiguous = errors.New("cannot tell the signal of this protobuf request")

// decodeProto finds the signal of a message and emits it.
//
// The three request types are the same on the wire down to their records, so the message is decoded
// as each. A wrong reading nearly always fails at the first record, on a wire type or the length of an
// id: field 1 is a log's fixed64 time but bytes in the others, and field 7 is a span's fixed64 start but
// a metric's sum. Several survive only for sparse records, such as a gauge whose 16-byte name passes for
// a trace id. Then the reading must be the only one that looks like its signal.
func (r *reader) decodeProto(message []byte, at Position) error {
	if len(message) == 0 {
		return nil
	}
	readings, err := protoReadings(message)
	if err != nil {
		return &Error{at, err}
	}
	if holdsNoRecords(readings) {
		if readings[0].Traces.ResourceSpans().Len() == 0 {
			return &Error{at, errors.New("not OTLP protobuf: the message holds no resources")}
		}
		return nil
	}
	if typical := slices.DeleteFunc(slices.Clone(readings), atypical); len(typical) > 0 {
		readings = typical
	} else if len(readings) == 1 && readings[0].Records() == 0 && readings[0].Signal != r.assumed {
		return &Error{at, errors.New("not OTLP protobuf: it holds no valid span, log record or metric")}
	}

	var names []string
	for _, reading := range readings {
		if len(readings) == 1 || reading.Signal == r.assumed {
			return r.emit(reading, at)
		}
		names = append(names, reading.Signal.String())
	}
	return &Error{at, fmt.Errorf("%w: it could be %s", ErrAmbiguous, strings.Join(names, " or "))}
}

// protoReadings gives the message as each signal that it is valid for. It uses the export request
// types, because only they carry over the scope lists of early OTLP releases.
func protoReadings(message []byte) ([]otlpdata.Request, error) {
	var readings []otlpdata.Request
	var causes []string
	try := func(reading otlpdata.Request, err error) {
		if err == nil {
			readings = append(readings, reading)
		} else {
			causes = append(causes, fmt.Sprintf("as %s, %s", reading.Signal, strings.TrimPrefix(err.Error(), "proto: ")))
		}
	}
	traces, logs, metrics := ptraceotlp.NewExportRequest(), plogotlp.NewExportRequest(), pmetricotlp.NewExportRequest()
	try(otlpdata.FromTraces(traces.Traces()), traces.UnmarshalProto(message))
	try(otlpdata.FromLogs(logs.Logs()), logs.UnmarshalProto(message))
	try(otlpdata.FromMetrics(metrics.Metrics()), metrics.UnmarshalProto(message))
	if len(readings) == 0 {
		return nil, fmt.Errorf("not OTLP protobuf: %s", strings.Join(causes, "; "))
	}
	return readings, nil
}

// holdsNoRecords relies on any record, of whatever signal, counting as a span if it decodes as one.
func holdsNoRecords(readings []otlpdata.Request) bool {
	return readings[0].Signal == otlpdata.Traces && readings[0].Records() == 0
}

// atypical reports that no record in a reading has what real records of its signal have.
func atypical(reading otlpdata.Request) bool {
	if _, timed := reading.Newest(); timed {
		return false
	}
	switch reading.Signal {
	case otlpdata.Traces:
		for span := range otlpdata.AllSpans(reading.Traces) {
			if !span.TraceID().IsEmpty() && !span.SpanID().IsEmpty() && isName(span.Name()) {
				return false
			}
		}
	case otlpdata.Logs:
		for record := range otlpdata.AllLogRecords(reading.Logs) {
			if record.SeverityNumber() != 0 || record.Body().Type() != pcommon.ValueTypeEmpty {
				return false
			}
		}
	case otlpdata.Metrics:
		for metric := range otlpdata.AllMetrics(reading.Metrics) {
			if isName(metric.Name()) && metric.Type() != pmetric.MetricTypeEmpty {
				return false
			}
		}
	}
	return true
}

// isName tells text from an id or a nested message that was read as text.
func isName(s string) bool {
	return s != "" && utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl)
}
