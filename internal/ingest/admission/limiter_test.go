package admission

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// blockingReceiver is a receiver that keeps each request until it is told to go on.
type blockingReceiver struct {
	plogotlp.UnimplementedGRPCServer
	entered, leave chan struct{}
}

func (h *blockingReceiver) Export(context.Context, plogotlp.ExportRequest) (plogotlp.ExportResponse, error) {
	h.entered <- struct{}{}
	<-h.leave
	return plogotlp.NewExportResponse(), nil
}

func TestBothProtocolsShareOneBudget(t *testing.T) {
	l, h := New(1<<20, time.Hour, nil), &blockingReceiver{entered: make(chan struct{}, 9), leave: make(chan struct{})}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := grpc.NewServer(l.ServerOptions()...)
	plogotlp.RegisterGRPCServer(server, h)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	connection, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer connection.Close()

	overGRPC := func(request otlpdata.Request) error {
		_, err := plogotlp.NewGRPCClient(connection).Export(t.Context(), plogotlp.NewExportRequestFromLogs(request.Logs))
		return err
	}
	overHTTP := func(request otlpdata.Request) (err error) {
		sent, _ := request.MarshalProto()
		l.Handler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			var received []byte
			if received, err = io.ReadAll(r.Body); err == nil {
				require.Equal(t, sent, received)
			}
		})).ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/v1/logs", bytes.NewReader(sent)))
		return err
	}
	logs := func(count int) otlpdata.Request { return telemetrytest.NamedLogs("a", count, telemetrytest.Epoch) }
	most, held := logs(1000), make(chan error)
	go func() { held <- overGRPC(most) }()
	<-h.entered
	for _, send := range []func(otlpdata.Request) error{overGRPC, overHTTP} {
		busy := status.Convert(send(most))
		require.Equal(t, codes.ResourceExhausted, busy.Code())
		require.NotEmpty(t, busy.Details(), "without a delay, senders do not retry")
		require.Equal(t, codes.InvalidArgument, status.Code(send(logs(2000))))
	}
	require.NoError(t, overHTTP(logs(10)))
	close(h.leave)
	require.NoError(t, <-held)
	require.Eventually(t, func() bool { return l.used.Load() == 0 }, time.Minute, time.Millisecond)
	require.NoError(t, overHTTP(most))
	require.NoError(t, overGRPC(most))
}

func TestTooManyArrivingBytesShedAllButTheOldestCall(t *testing.T) {
	a := New(4<<20, time.Hour, nil).newArrivals()
	var calls []context.Context
	for range 3 {
		ctx, err := a.begin(t.Context(), &tap.Info{})
		require.NoError(t, err)
		calls = append(calls, ctx)
	}
	for range 1000 {
		a.Put(a.Get(16 << 10))
	}
	require.NoError(t, calls[2].Err())
	for range 65 {
		a.Get(16 << 10)
	}
	require.Equal(t, []error{nil, context.Canceled, context.Canceled}, []error{calls[0].Err(), calls[1].Err(), calls[2].Err()})
}

func TestSendersThatStallAfterAPromiseLeaveMostOfTheBudget(t *testing.T) {
	const budget, senders = 64 << 20, 20
	l := New(budget, time.Hour, nil)
	var finished sync.WaitGroup
	defer finished.Wait()
	for range senders {
		body, sender := io.Pipe()
		defer sender.Close()
		request := httptest.NewRequest(http.MethodPost, "/v1/logs", body)
		request.ContentLength = budget / 20
		finished.Go(func() { l.Handler(http.NotFoundHandler()).ServeHTTP(httptest.NewRecorder(), request) })
		_, err := sender.Write([]byte{0})
		require.NoError(t, err)
	}
	require.Greater(t, l.used.Load(), int64(budget/10), "the first are trusted")
	require.Less(t, l.used.Load(), int64(budget/8+senders*2*firstRead))
}
