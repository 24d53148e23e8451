package soak

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	_ "google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
)

// outcome is what a sender learns.
type outcome string

const (
	acknowledged outcome = "acknowledged"
	// shed is a refusal that says when to try again.
	shed outcome = "shed"
	// unanswered may or may not have been stored, and senders retry it.
	unanswered outcome = "unanswered"
	// rejected is final.
	rejected outcome = "rejected"
)

const protobuf, otlpJSON = "application/x-protobuf", "application/json"

// sender speaks OTLP to one server, through its restarts.
type sender struct {
	url  string
	http *http.Client
	grpc *grpc.ClientConn
}

func newSender(t *testing.T, s *capped) sender {
	const retry = 50 * time.Millisecond
	connection, err := grpc.NewClient("passthrough:///"+s.OTLPGRPC, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: retry, Multiplier: 1, MaxDelay: retry}, MinConnectTimeout: tarntest.WaitTimeout}))
	require.NoError(t, err)
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 8}, Timeout: tarntest.WaitTimeout}
	t.Cleanup(func() {
		client.CloseIdleConnections()
		_ = connection.Close()
	})
	return sender{"http://" + s.OTLPHTTP + "/v1/", client, connection}
}

// post takes header names and values, and also returns what the server said.
func (s sender) post(signal otlpdata.Signal, body io.Reader, header ...string) (outcome, string) {
	request, _ := http.NewRequest(http.MethodPost, s.url+signal.String(), body) // the URL is valid
	request.Header.Set("Content-Type", protobuf)
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	reply, err := s.http.Do(request)
	if err != nil {
		return unanswered, err.Error()
	}
	defer reply.Body.Close()
	said, _ := io.ReadAll(reply.Body) // the status is the answer
	switch code := reply.StatusCode; {
	case code == http.StatusOK:
		return acknowledged, ""
	case (code == http.StatusTooManyRequests || code == http.StatusServiceUnavailable) && reply.Header.Get("Retry-After") != "":
		return shed, string(said)
	}
	return rejected, fmt.Sprintf("%s: %s", reply.Status, said)
}

func (s sender) export(request otlpdata.Request, token string, options ...grpc.CallOption) (outcome, string) {
	ctx, cancel := context.WithTimeout(metadata.AppendToOutgoingContext(context.Background(), "authorization", token), tarntest.WaitTimeout)
	defer cancel()
	var err error
	options = append(options, grpc.WaitForReady(true))
	switch request.Signal {
	case otlpdata.Traces:
		_, err = ptraceotlp.NewGRPCClient(s.grpc).Export(ctx, ptraceotlp.NewExportRequestFromTraces(request.Traces), options...)
	case otlpdata.Logs:
		_, err = plogotlp.NewGRPCClient(s.grpc).Export(ctx, plogotlp.NewExportRequestFromLogs(request.Logs), options...)
	default:
		_, err = pmetricotlp.NewGRPCClient(s.grpc).Export(ctx, pmetricotlp.NewExportRequestFromMetrics(request.Metrics), options...)
	}
	return outcomeOf(err)
}

func outcomeOf(err error) (outcome, string) {
	switch reply := status.Convert(err); {
	case err == nil:
		return acknowledged, ""
	case len(reply.Details()) > 0:
		return shed, err.Error()
	case reply.Code() == codes.Unavailable || reply.Code() == codes.Canceled || reply.Code() == codes.DeadlineExceeded:
		return unanswered, err.Error()
	}
	return rejected, err.Error()
}

func encoded(request otlpdata.Request) []byte {
	body, _ := request.MarshalProto() // it has a signal
	return body
}

func gzipped(content []byte) []byte {
	var compressed bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&compressed, gzip.BestSpeed) // none of this can fail in memory
	_, _ = writer.Write(content)
	_ = writer.Close()
	return compressed.Bytes()
}
