package otlpdecode

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/printable"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

// FromAnyJSON reads one object of a file, where no path names the signal. It gives a request for each signal in it.
func FromAnyJSON(object []byte) ([]Request, error) {
	l := lexer{text: asString(object)}
	o := l.outline()
	l.peek()
	if l.at < len(l.text) {
		l.fail("the end")
	}
	switch {
	case l.syntax != nil:
		return nil, errs.BadInput.Wrap(&SyntaxError{*l.syntax})
	case o.isDownload:
		o.signals = []otlpdata.Signal{otlpdata.Traces}
	case len(o.signals) == 0 && len(o.otherKeys) > 0:
		return nil, errs.BadInput.Errorf("not OTLP: expected resourceSpans, resourceLogs, resourceMetrics or a trace from Tempo or Jaeger, found %s",
			strings.Join(o.otherKeys, ", "))
	}

	var requests []Request
	for _, signal := range o.signals {
		t := transcoder{signalsMayMix: true}
		request, err := t.transcode(signal, l.text)
		if err != nil {
			return nil, err
		}
		requests = append(requests, request)
	}
	return requests, nil
}

// outline is what the members of a top-level object say of it.
type outline struct {
	signals []otlpdata.Signal
	// isDownload is set for the reply of a tracing backend's query API, which is no export request.
	isDownload bool
	// otherKeys are the first that name no signal, quoted.
	otherKeys []string
}

// downloadOpenings has the members by which a download is known, and how their values begin.
var downloadOpenings = map[string]byte{
	"trace":     '{', // Tempo's /api/v2/traces
	"result":    '{', // Jaeger's /api/v3/traces
	"data":      '[', // Jaeger's /api/traces
	"errors":    '[', // the same, when it found nothing
	"processes": '{', // one of the traces in "data"
}

// outline passes the object that comes next.
func (l *lexer) outline() (o outline) {
	if !l.take('{') {
		l.fail("an object")
	}
	for first := true; l.more('}', first); first = false {
		key := l.key()
		opening := l.value().opening()
		signal, isSignal := signalOfKey(key)
		switch {
		case isSignal && !slices.Contains(o.signals, signal):
			o.signals = append(o.signals, signal)
		case !isSignal && len(o.otherKeys) < maxProblems:
			o.otherKeys = append(o.otherKeys, strconv.Quote(excerpt(key)))
		}
		o.isDownload = o.isDownload || downloadOpenings[key] == opening
	}
	o.isDownload = o.isDownload && len(o.signals) == 0 && l.syntax == nil
	return o
}

// atDownload reads ahead only if the object does not begin as a request of spans does.
func (t *transcoder) atDownload() bool {
	ahead := t.lexer
	return t.request == jsonRequests[otlpdata.Traces] && !t.beginsAs(t.request) && ahead.outline().isDownload
}

// download writes the spans in the object that comes next. Its other members, such as counts, are about the query.
func (t *transcoder) download() {
	whole := t.value()
	after := t.lexer
	reply := t.pick(whole, "trace", "result", "data", "processes", "errors", "message", "warning")

	wrapped := cmp.Or(reply["trace"], reply["result"])
	switch {
	case reply["processes"].present():
		t.jaegerTrace(whole)
	case wrapped.opening() == '{':
		t.lexer = wrapped.start
		t.message(t.request)
	default:
		for trace := range t.elements(reply["data"]) {
			t.jaegerTrace(trace)
		}
	}

	for failure := range t.elements(reply["errors"]) {
		t.passOnWarnings(cmp.Or(t.pick(failure, "msg")["msg"], failure))
	}
	t.passOnWarnings(reply["message"]) // Tempo's, for a trace that it cut short
	t.passOnWarnings(reply["warning"]) // Tarn's, for a list that it cut short
	t.lexer = after
}

func (t *transcoder) passOnWarnings(list jsonValue) {
	const enough = 200
	for warning := range t.elements(list) {
		if text := warning.text(); text != "" {
			t.remark(remark{offset: warning.start.at, warning: "the download says: " + printable.Excerpt(text, enough)})
		}
	}
}
