package promapi_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tarnhq/tarn/internal/api/promapi"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/query/metrics"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
)

// shopMetrics has points at each Unix second from 1000 to 1019, which are enough to make a file. The gauge
// queue.depth counts the seconds in queue a, and twice as fast in b. Two senders describe it differently.
// The counter orders has one point, at 1010, with an exemplar.
func shopMetrics() otlpdata.Request {
	at := func(second int) pcommon.Timestamp { return pcommon.NewTimestampFromTime(time.Unix(int64(second), 0)) }
	all := pmetric.NewMetrics()
	list := all.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics()
	for i, queue := range []string{"a", "b"} {
		depth := list.AppendEmpty()
		depth.SetName("queue.depth")
		depth.SetDescription("Of " + queue)
		points := depth.SetEmptyGauge().DataPoints()
		for second := range 20 {
			point := points.AppendEmpty()
			point.SetTimestamp(at(1000 + second))
			point.SetIntValue(int64(second * (i + 1)))
			point.Attributes().PutStr("queue.name", queue)
		}
	}
	orders := list.AppendEmpty()
	orders.SetName("orders")
	orders.SetEmptySum().SetIsMonotonic(true)
	orders.Sum().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
	point := orders.Sum().DataPoints().AppendEmpty()
	point.SetTimestamp(at(1010))
	point.SetIntValue(7)
	exemplar := point.Exemplars().AppendEmpty()
	exemplar.SetTimestamp(at(1009))
	exemplar.SetDoubleValue(0.5)
	exemplar.SetSpanID(pcommon.SpanID{1})
	return otlpdata.FromMetrics(all)
}

// queryLake is what the API reads through.
type queryLake interface {
	session.Lake
	metrics.Lake
}

// server calls the routes without a socket.
type server struct {
	*promapi.API
	t    *testing.T
	mux  *http.ServeMux
	logs *observer.ObservedLogs
}

func shopLake(t *testing.T) *laketest.Lake {
	l := laketest.New(t)
	l.Add(shopMetrics())
	return l
}

func serve(t *testing.T, l queryLake, limits metrics.Limits) *server {
	engine, err := session.Open(t.Context(), l, laketest.EngineOptions)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, engine.Close()) })
	core, logs := observer.New(zap.ErrorLevel)
	api := &promapi.API{
		Metrics:  metrics.New(l, engine, limits),
		Logger:   zap.New(core),
		Version:  "1.2.3",
		Timeout:  time.Minute,
		TenantOf: func(context.Context) string { return schema.DefaultTenant },
	}
	mux := http.NewServeMux()
	api.Register(mux.HandleFunc)
	return &server{API: api, t: t, mux: mux, logs: logs}
}

// within is the same server for a subtest.
func (s server) within(t *testing.T) *server {
	s.t = t
	return &s
}

type reply struct {
	Code      int `json:"-"`
	Status    string
	Data      json.RawMessage
	ErrorType string
	Error     string
	Warnings  []string
	Infos     []string
}

func (s *server) do(request *http.Request) reply {
	s.t.Helper()
	recorder := httptest.NewRecorder()
	s.mux.ServeHTTP(recorder, request)
	require.Equal(s.t, "application/json", recorder.Header().Get("Content-Type"), request.URL)
	got := reply{Code: recorder.Code}
	require.NoError(s.t, json.Unmarshal(recorder.Body.Bytes(), &got), request.URL)
	return got
}

// get takes a route with its query string.
func (s *server) get(call string) reply {
	s.t.Helper()
	return s.do(httptest.NewRequest(http.MethodGet, promapi.Prefix+call, nil))
}

func (s *server) post(call, form string) reply {
	s.t.Helper()
	request := httptest.NewRequest(http.MethodPost, promapi.Prefix+call, strings.NewReader(form))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return s.do(request)
}

// call requires the same reply by GET and by POST.
func (s *server) call(call string) reply {
	s.t.Helper()
	route, form, _ := strings.Cut(call, "?")
	got := s.get(call)
	require.Equal(s.t, got, s.post(route, form), call)
	return got
}

func (s *server) answers(call, data string, warnings ...string) {
	s.t.Helper()
	got := s.call(call)
	require.Equal(s.t, http.StatusOK, got.Code, "%s: %s", call, got.Error)
	require.Equal(s.t, "success", got.Status, call)
	require.JSONEq(s.t, data, string(got.Data), call)
	require.Equal(s.t, warnings, got.Warnings, call)
}

func (s *server) requireFailure(got reply, code int, errorType, part string) {
	s.t.Helper()
	require.Contains(s.t, got.Error, part)
	require.Equal(s.t, reply{Code: code, Status: "error", ErrorType: errorType, Error: got.Error}, got)
}

// refuses requires that a parameter is named as the fault.
func (s *server) refuses(call, parameter string) {
	s.t.Helper()
	got := s.call(call)
	require.Equal(s.t, http.StatusBadRequest, got.Code, call)
	s.requireFailure(got, http.StatusBadRequest, "bad_data", `invalid parameter "`+parameter+`"`)
}
