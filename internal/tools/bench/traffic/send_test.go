package traffic

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/tools/bench/replay"
)

func serve(t *testing.T, handler http.HandlerFunc) Call {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return Call{URL: server.URL}
}

// newSender has one span in each request.
func newSender(t *testing.T, rows int) *Sender {
	traces := ptrace.NewTraces()
	traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans().AppendEmpty().SetSpanID([8]byte{1})
	load, err := replay.New(replay.Input{Signal: otlpdata.Traces, Requests: []otlpdata.Request{otlpdata.FromTraces(traces)}})
	require.NoError(t, err)
	return &Sender{Load: load.Sized(rows, time.Now())}
}

func TestEveryRequestIsAcceptedOnceDespiteBackPressure(t *testing.T) {
	var mutex sync.Mutex
	attempts, accepted := 0, map[string]bool{}
	to := serve(t, func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		assert.NoError(t, err)
		mutex.Lock()
		defer mutex.Unlock()
		attempts++
		if attempts <= 3 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		accepted[string(body)] = true
	})

	sender := newSender(t, 50)
	first, err := sender.Send(t.Context(), to, 20, 0)
	require.NoError(t, err)
	second, err := sender.Send(t.Context(), to, 50, 0)
	require.NoError(t, err)
	assert.Equal(t, []int{20, 30, 50, 53}, []int{first.Rows, second.Rows, len(accepted), attempts})
	assert.EqualValues(t, 3, first.Retries)
	_, err = sender.Send(t.Context(), to, 50, 0)
	require.ErrorContains(t, err, "too few rows")
}

func TestAStallCountsAgainstRequestsThatCouldNotLeave(t *testing.T) {
	const stall, rows, rowsPerSecond = 100 * time.Millisecond, 3 * openConnections, 1e6
	var arrived atomic.Int64
	release := make(chan struct{})
	to := serve(t, func(http.ResponseWriter, *http.Request) {
		if arrived.Add(1) == openConnections {
			time.AfterFunc(stall, func() { close(release) })
		}
		<-release
	})
	delivered, err := newSender(t, rows).Send(t.Context(), to, rows, rowsPerSecond)
	require.NoError(t, err)
	assert.Greater(t, Quantile(delivered.Latencies, 0), stall-time.Millisecond)
}

func TestRefusedRecordsEndTheRun(t *testing.T) {
	_, err := newSender(t, 1).Send(t.Context(), serve(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "too large", http.StatusBadRequest)
	}), 1, 0)
	require.ErrorContains(t, err, `status 400: "too large`)

	partial := plogotlp.NewExportResponse()
	partial.PartialSuccess().SetRejectedLogRecords(1)
	body, err := partial.MarshalProto()
	require.NoError(t, err)
	_, err = newSender(t, 1).Send(t.Context(), serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) }), 1, 0)
	require.ErrorContains(t, err, "1 records were rejected")
}
