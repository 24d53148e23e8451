package demo

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/otlp/otlpsend"
)

type receiver struct {
	t *testing.T
	sync.Mutex
	totals
	newestSpan time.Time
}

func (r *receiver) ServeHTTP(_ http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return
	}
	r.Lock()
	defer r.Unlock()
	switch request.URL.Path {
	case "/v1/traces":
		traces, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(body)
		assert.NoError(r.t, err)
		r.spans += int64(traces.SpanCount())
		r.newestSpan, _ = otlpdata.FromTraces(traces).Newest()
	case "/v1/logs":
		logs, err := new(plog.ProtoUnmarshaler).UnmarshalLogs(body)
		assert.NoError(r.t, err)
		r.logs += int64(logs.LogRecordCount())
	case "/v1/metrics":
		metrics, err := new(pmetric.ProtoUnmarshaler).UnmarshalMetrics(body)
		assert.NoError(r.t, err)
		r.points += int64(metrics.DataPointCount())
	}
}

func clientOf(t *testing.T, handler http.Handler) *otlpsend.Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return otlpsend.New(server.URL, "")
}

func TestFeedWaitsForTheServerAndReportsWithoutSpoiling(t *testing.T) {
	received := &receiver{t: t}
	var knocks atomic.Int32
	client := clientOf(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if knocks.Add(1) <= 2 {
			panic(http.ErrAbortHandler)
		}
		received.ServeHTTP(w, request)
	}))
	var out strings.Builder
	require.NoError(t, Feed{Client: client, History: 5 * time.Minute, Once: true, Out: &out}.Run(t.Context()))

	assert.Positive(t, min(received.spans, received.logs, received.points))
	assert.Contains(t, out.String(), "Sent "+received.String())
	assert.Equal(t, 1, strings.Count(out.String(), "Waiting"))
	assert.Contains(t, out.String(), "checkout")
	assert.NotContains(t, out.String(), DefaultIncident(testNow).Service)
}

func TestFeedStaysLiveUntilInterrupted(t *testing.T) {
	received := &receiver{t: t}
	feed := Feed{Client: clientOf(t, received), Out: io.Discard}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	began := time.Now()
	done := make(chan error, 1)
	go func() { done <- feed.Run(ctx) }()

	require.Eventually(t, func() bool {
		received.Lock()
		defer received.Unlock()
		return received.newestSpan.After(began)
	}, time.Minute, 20*time.Millisecond)
	interrupt()
	require.NoError(t, <-done)
}

func TestFeedFailsAtOnceOnAMistake(t *testing.T) {
	client := clientOf(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	check := func(feed Feed, message string) {
		t.Helper()
		var out strings.Builder
		feed.Client, feed.Out = client, &out
		require.ErrorContains(t, feed.Run(t.Context()), message)
		assert.Empty(t, out.String())
	}
	check(Feed{}, "401")
	check(Feed{History: -time.Hour}, "cannot be negative")
	check(Feed{EndIncidentAfter: new(-time.Hour)}, "before it starts")
}
