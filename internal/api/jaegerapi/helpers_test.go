package jaegerapi_test

import (
	"context"
	"encoding/binary"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/tarnhq/tarn/internal/api/jaegerapi"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/query/explore"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
)

// epoch is 1700000000 in Unix seconds. Trace n starts n seconds after it, and its spans last n milliseconds.
var epoch = time.Unix(1_700_000_000, 0)

type rig struct {
	*laketest.Maintained
	t        *testing.T
	explorer *explore.Explorer
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	l := laketest.NewMaintained(t, laketest.KeepEverything())
	return &rig{l, t, l.Explorer()}
}

func (r *rig) call(path string) (int, gjson.Result) {
	routes, reply := http.NewServeMux(), httptest.NewRecorder()
	jaegerapi.API{
		Explorer: func(context.Context) *explore.Explorer { return r.explorer }, Timeout: time.Hour,
		Explain: error.Error,
	}.Register(routes.HandleFunc)
	routes.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/jaeger/api/"+path, nil))
	require.Equal(r.t, "application/json", reply.Header().Get("Content-Type"), path)
	return reply.Code, gjson.Parse(reply.Body.String())
}

func (r *rig) get(path string) gjson.Result {
	r.t.Helper()
	status, body := r.call(path)
	require.Equal(r.t, http.StatusOK, status, "%s: %s", path, body.Raw)
	return body
}

func (r *rig) requireData(path, want string) {
	r.t.Helper()
	require.JSONEq(r.t, want, r.get(path).Get("data").Raw, path)
}

// oneSpan is a request of one span, whose resource has no name if service is empty.
func oneSpan(service, name string, traceID, spanID uint64, edits ...func(ptrace.ScopeSpans, ptrace.Span)) otlpdata.Request {
	traces := ptrace.NewTraces()
	resource := traces.ResourceSpans().AppendEmpty()
	if service != "" {
		resource.Resource().Attributes().PutStr("service.name", service)
		resource.Resource().Attributes().PutStr("host.name", "h1")
	}
	scope := resource.ScopeSpans().AppendEmpty()
	span := scope.Spans().AppendEmpty()
	span.SetName(name)
	span.SetTraceID(pcommon.TraceID(binary.BigEndian.AppendUint64(make([]byte, 8), traceID)))
	span.SetSpanID(spanIDOf(spanID))
	start := epoch.Add(time.Duration(traceID) * time.Second)
	span.SetStartTimestamp(pcommon.NewTimestampFromTime(start))
	span.SetEndTimestamp(pcommon.NewTimestampFromTime(start.Add(time.Duration(traceID) * time.Millisecond)))
	for _, edit := range edits {
		edit(scope, span)
	}
	return otlpdata.FromTraces(traces)
}

func spanIDOf(n uint64) pcommon.SpanID { return pcommon.SpanID(binary.BigEndian.AppendUint64(nil, n)) }

func childOf(parent uint64, kind ptrace.SpanKind) func(ptrace.ScopeSpans, ptrace.Span) {
	return func(_ ptrace.ScopeSpans, span ptrace.Span) {
		span.SetParentSpanID(spanIDOf(parent))
		span.SetKind(kind)
	}
}
