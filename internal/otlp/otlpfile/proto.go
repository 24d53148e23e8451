package otlpfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/otlp/otlpdecode"
)

// ErrAmbiguous marks a protobuf request whose signal only AssumeSignal can settle.
var ErrAmbiguous = errors.New("cannot tell the signal of this protobuf request")

// decodeProto finds the signal of a message and emits it.
//
// The three request types are the same on the wire down to their records, so the message is decoded
// as each. A wrong reading nearly always rejects every record, on a wire type or the length of an
// id: field 1 is a log's fixed64 time but bytes in the others, and field 7 is a span's fixed64 start but
// a metric's sum. So a record's time survives only in the right one. Several survive for records that have none, such as
// a gauge whose 16-byte name passes for a trace id. Then the reading must be the only one that looks like its signal,
// or else the only one that needs no mending.
func (r *reader) decodeProto(message []byte, at Position) error {
	if len(message) == 0 {
		return nil
	}
	var readings, refused []reading
	for _, signal := range []otlpdata.Signal{otlpdata.Traces, otlpdata.Logs, otlpdata.Metrics} {
		read := decode(otlpdecode.FromProto(signal, message))
		switch {
		case read.err != nil:
			refused = append(refused, read)
		case signal == otlpdata.Traces && read.Records == 0:
			return nil // a record of any signal would have been taken for a span, or rejected
		case read.isSound() && read.isTimed():
			return r.emit(read, document{start: at})
		default:
			readings = append(readings, read)
		}
	}
	if len(readings) == 0 {
		return r.rejectMessage(refused, at)
	}

	readings = prefer(readings, reading.isTimed)
	if len(readings) > 1 && readings[0].isTimed() {
		return &Error{at, fmt.Errorf("not OTLP protobuf: one message holds %s; keep each signal in a file of its own", signalNames(readings, " and "))}
	}
	readings = prefer(readings, reading.isTypical)
	readings = prefer(readings, reading.isSound)
	readings = prefer(readings, func(read reading) bool { return read.request.Signal == r.assumed })
	switch read := readings[0]; {
	case len(readings) > 1:
		return &Error{at, fmt.Errorf("%w: it could be %s", ErrAmbiguous, signalNames(readings, " or "))}
	case read.Records == 0 && !read.isTypical() && read.request.Signal != r.assumed:
		return r.reject(0, &Error{at, errors.New("not OTLP protobuf: it holds no valid span, log record or metric")})
	default:
		return r.emit(read, document{start: at})
	}
}

// rejectMessage gives each signal's reason, since nothing shows which was meant.
func (r *reader) rejectMessage(refused []reading, at Position) error {
	var causes []string
	for _, read := range refused {
		cause := read.err
		if len(read.Problems) > 0 {
			cause = read.Problems[0]
		}
		causes = append(causes, fmt.Sprintf("as %s, %s", read.request.Signal, cause))
	}
	return r.reject(refused[0].Rejected, &Error{at, fmt.Errorf("not OTLP protobuf: %s", strings.Join(causes, "; "))})
}

// prefer keeps the readings that pass a test, or all if none does.
func prefer(readings []reading, passes func(reading) bool) []reading {
	if !slices.ContainsFunc(readings, passes) {
		return readings
	}
	return slices.DeleteFunc(readings, func(read reading) bool { return !passes(read) })
}

func signalNames(readings []reading, separator string) string {
	var names []string
	for _, read := range readings {
		names = append(names, read.request.Signal.String())
	}
	return strings.Join(names, separator)
}

func (r reading) isSound() bool { return len(r.Problems) == 0 && r.Mended == 0 }

func (r reading) isTimed() bool {
	_, timed := r.request.Newest()
	return timed
}

// isTypical reports that some record has what real records of its signal have.
func (r reading) isTypical() bool {
	switch r.request.Signal {
	case otlpdata.Traces:
		for span := range otlpdata.AllSpans(r.request.Traces) {
			if !span.TraceID().IsEmpty() && !span.SpanID().IsEmpty() && isName(span.Name()) {
				return true
			}
		}
	case otlpdata.Logs:
		for record := range otlpdata.AllLogRecords(r.request.Logs) {
			if record.SeverityNumber() != 0 || record.Body().Type() != pcommon.ValueTypeEmpty {
				return true
			}
		}
	case otlpdata.Metrics:
		for metric := range otlpdata.AllMetrics(r.request.Metrics) {
			if isName(metric.Name()) && metric.Type() != pmetric.MetricTypeEmpty {
				return true
			}
		}
	}
	return r.isTimed()
}

// isName tells text from an id or a nested message that was read as text.
func isName(s string) bool {
	return s != "" && utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl)
}
