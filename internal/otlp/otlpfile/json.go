package otlpfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/tarnhq/tarn/internal/base/printable"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

var signalOfKey = map[string]otlpdata.Signal{
	"resourceSpans":    otlpdata.Traces,
	"resource_spans":   otlpdata.Traces,
	"resourceLogs":     otlpdata.Logs,
	"resource_logs":    otlpdata.Logs,
	"resourceMetrics":  otlpdata.Metrics,
	"resource_metrics": otlpdata.Metrics,
}

// decodeJSON emits a request for each signal in an object, or none if any of them is broken.
func (r *reader) decodeJSON(doc document) error {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(doc.text, &members); err != nil {
		return doc.syntaxError(err)
	}

	var requests []otlpdata.Request
	var unknown []string
	for _, key := range slices.Sorted(maps.Keys(members)) {
		signal, ok := signalOfKey[key]
		if !ok {
			unknown = append(unknown, key)
			continue
		}
		text := doc.text
		if len(members) > 1 {
			text = fmt.Appendf(nil, `{%q:%s}`, key, members[key])
		}
		request, err := r.decodeSignal(doc, signal, text)
		if err != nil {
			return err
		}
		requests = append(requests, request)
	}

	if len(unknown) > 0 {
		keys := printable.Excerpt(`"`+strings.Join(unknown, `", "`)+`"`, excerptBytes)
		if len(requests) == 0 {
			return &Error{doc.start, fmt.Errorf("not OTLP: expected resourceSpans, resourceLogs or resourceMetrics, found %s", keys)}
		}
		r.warn(&Error{doc.start, fmt.Errorf("ignored the unknown field %s", keys)})
	}
	if !utf8.Valid(doc.text) {
		r.warn(&Error{doc.start, errors.New("the text is not all UTF-8; Tarn stores U+FFFD for the bytes that are not")})
	}
	for _, request := range requests {
		if err := r.emit(request, doc.start); err != nil {
			return err
		}
	}
	return nil
}

// decodeSignal tolerates unknown fields, as OTLP demands, unless nothing is left without them.
func (r *reader) decodeSignal(doc document, signal otlpdata.Signal, text []byte) (otlpdata.Request, error) {
	request, strictErr := unmarshalJSON(signal, text, true)
	if strictErr == nil {
		return request, nil
	}
	request, err := unmarshalJSON(signal, text, false)
	if err != nil {
		if respelled, changed := respell(text); changed {
			return r.decodeSignal(document{respelled, doc.start}, signal, respelled)
		}
		at, cause := doc.explain(err)
		return request, &Error{at, fmt.Errorf("not valid OTLP %s: %s", signal, cause)}
	}
	at, cause := doc.explain(strictErr)
	if request.Records() == 0 {
		return request, &Error{at, fmt.Errorf("not valid OTLP %s: no records, but the %s", signal, cause)}
	}
	r.warn(&Error{at, fmt.Errorf("ignored the %s", cause)})
	return request, nil
}

func unmarshalJSON(signal otlpdata.Signal, text []byte, strict bool) (otlpdata.Request, error) {
	request := otlpdata.Request{Signal: signal}
	var err error
	switch signal {
	case otlpdata.Traces:
		request.Traces, err = (&ptrace.JSONUnmarshaler{DisallowUnknownFields: strict}).UnmarshalTraces(text)
	case otlpdata.Logs:
		request.Logs, err = (&plog.JSONUnmarshaler{DisallowUnknownFields: strict}).UnmarshalLogs(text)
	case otlpdata.Metrics:
		request.Metrics, err = (&pmetric.JSONUnmarshaler{DisallowUnknownFields: strict}).UnmarshalMetrics(text)
	}
	return request, err
}
