package otlpreceiver

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/extension/extensionauth"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/testkit/componenttest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func TestLifecycle(t *testing.T) {
	r, sink := newRig(t), new(consumertest.LogsSink)
	componenttest.CheckLifecycle(t, componenttest.Lifecycle{
		Create: func(host *componenttest.Host) component.Component { return r.create(host, sink, nil) },
		Use: func(t *testing.T, _ *componenttest.Host, _ component.Component, run int) {
			require.Equal(t, http.StatusOK, r.postLogs().Status)
			require.NoError(t, r.export(logsNamed("grpc")))
			require.Equal(t, 6*(run+1), sink.LogRecordCount())
		},
	})
}

func TestAPortThatIsTakenFailsTheStart(t *testing.T) {
	first, host := start(t, consumertest.NewNop(), nil), componenttest.NewHost(t)
	second := newRig(t).create(host, consumertest.NewNop(), settings{"http::endpoint": first.http})
	require.ErrorContains(t, host.Start(second), "address already in use")
}

// A processor such as batch keeps pdata long after the body's buffer has gone to another request.
func TestPdataOutlivesItsRequest(t *testing.T) {
	sink := new(consumertest.LogsSink)
	r := start(t, sink, nil)
	var sent, kept []otlpdata.Request
	for seed := range uint64(10) {
		request := telemetrytest.NewGenerator(seed).Request(otlpdata.Logs, 20)
		require.NoError(t, r.export(request.Logs))
		require.Equal(t, http.StatusOK, r.post("/v1/logs", r.encode(request.Logs)).Status)
		require.Equal(t, http.StatusOK, r.post("/v1/logs", zstd.EncodeTo(nil, r.encode(request.Logs)), "Content-Encoding", "zstd").Status)
		sent = append(sent, request, request, request)
	}
	for _, logs := range sink.AllLogs() {
		kept = append(kept, otlpdata.FromLogs(logs))
	}
	telemetrytest.RequireEqual(t, telemetrytest.RecordsOf(t, sent...), telemetrytest.RecordsOf(t, kept...))
}

func TestAPipelinesErrorSaysWhetherToRetry(t *testing.T) {
	for name, c := range map[string]struct {
		err        error
		http       int
		retryAfter string
		grpc       codes.Code
	}{
		"passing":            {errors.New("short of memory"), 503, "1", codes.Unavailable},
		"throttled":          {&errs.Error{Kind: errs.Throttled, RetryAfter: 2500 * time.Millisecond, Cause: errors.New("slow down")}, 429, "3", codes.ResourceExhausted},
		"permanent":          {consumererror.NewPermanent(errors.New("never")), 500, "", codes.Internal},
		"another's outage":   {status.Error(codes.Unavailable, "down"), 503, "1", codes.Unavailable},
		"another's judgment": {consumererror.NewPermanent(status.Error(codes.InvalidArgument, "bad")), 400, "", codes.InvalidArgument},
	} {
		r := start(t, consumertest.NewErr(c.err), nil)
		reply := r.postLogs()
		require.Equal(t, c.http, reply.Status, name)
		require.Equal(t, c.retryAfter, reply.Header.Get("Retry-After"), name)
		require.Equal(t, c.grpc, status.Code(r.export(logsNamed("a"))), name)
	}
}

func TestPartialSuccessInProtobuf(t *testing.T) {
	sink := new(consumertest.LogsSink)
	r := start(t, sink, nil)
	cutRecord := telemetrytest.Within([]byte{0x09, 1}, 1, 2, 2)
	body := append(r.encode(logsNamed("a")), cutRecord...)

	// Unknown fields are the way to send and to read any bytes through gRPC's own codec.
	var request, response emptypb.Empty
	request.ProtoReflect().SetUnknown(body)
	connection := r.dial()
	defer connection.Close()
	require.NoError(t, connection.Invoke(t.Context(), "/opentelemetry.proto.collector.logs.v1.LogsService/Export", &request, &response))

	for _, said := range [][]byte{response.ProtoReflect().GetUnknown(), []byte(r.post("/v1/logs", body).Body)} {
		parsed := plogotlp.NewExportResponse()
		require.NoError(t, parsed.UnmarshalProto(said))
		require.EqualValues(t, 1, parsed.PartialSuccess().RejectedLogRecords())
		require.Contains(t, parsed.PartialSuccess().ErrorMessage(), "resourceLogs[1].scopeLogs[0].logRecords[0]")
	}
	require.Equal(t, 6, sink.LogRecordCount())
	require.Equal(t, http.StatusBadRequest, r.post("/v1/logs", cutRecord).Status, "nothing was stored")

	empty := r.post("/v1/logs", nil)
	require.Equal(t, []any{http.StatusOK, ""}, []any{empty.Status, empty.Body})
	require.NoError(t, r.export(plog.NewLogs()))
}

func TestPathsAndMethods(t *testing.T) {
	r := start(t, consumertest.NewNop(), settings{"http::logs_url_path": "in/logs", "http::response_headers": settings{"X-Served-By": "tarn"}})
	reply := r.post("/in/logs", r.encode(logsNamed("a")))
	require.Equal(t, []any{http.StatusOK, "tarn"}, []any{reply.Status, reply.Header.Get("X-Served-By")})
	require.Equal(t, http.StatusNotFound, r.postLogs().Status)
	reply, err := r.do(http.MethodGet, "/in/logs", nil)
	require.NoError(t, err)
	require.Equal(t, []any{http.StatusMethodNotAllowed, "POST"}, []any{reply.Status, reply.Header.Get("Allow")})

	reply = r.post("/v1/traces", nil)
	require.Equal(t, http.StatusNotFound, reply.Status)
	require.Contains(t, reply.Body, "no pipeline of traces")
	connection := r.dial()
	defer connection.Close()
	_, err = ptraceotlp.NewGRPCClient(connection).Export(t.Context(), ptraceotlp.NewExportRequest())
	require.Equal(t, codes.Unimplemented, status.Code(err))
}

func TestLimitsOfSize(t *testing.T) {
	r := start(t, consumertest.NewNop(), settings{"http::max_request_body_size": 1000, "grpc::max_recv_msg_size_mib": 1})
	large := r.encode(logsNamed(strings.Repeat("x", 300)))
	require.Equal(t, http.StatusOK, r.postLogs().Status)
	require.Equal(t, http.StatusRequestEntityTooLarge, r.post("/v1/logs", large).Status)
	require.Equal(t, http.StatusRequestEntityTooLarge, r.post("/v1/logs", snappy.Encode(nil, large), "Content-Encoding", "snappy").Status)
	chunked, err := r.do(http.MethodPost, "/v1/logs", io.MultiReader(bytes.NewReader(large)))
	require.NoError(t, err)
	require.Equal(t, http.StatusRequestEntityTooLarge, chunked.Status)
	require.Equal(t, codes.ResourceExhausted, status.Code(r.export(logsNamed(strings.Repeat("x", 300_000)))))
}

func TestAShortReadTimeoutHolds(t *testing.T) {
	r := start(t, consumertest.NewNop(), settings{"http::read_timeout": "200ms", "http::read_header_timeout": "1m"})
	connection, err := net.Dial("tcp", r.http)
	require.NoError(t, err)
	defer connection.Close()
	_, err = io.WriteString(connection, "POST /v1/logs HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\nContent-Length: 9\r\n\r\n{")
	require.NoError(t, err)
	require.NoError(t, connection.SetReadDeadline(time.Now().Add(20*time.Second))) // less than the intake's timeout
	reply, err := io.ReadAll(connection)
	require.NoError(t, err)
	require.Contains(t, string(reply), "503 Service Unavailable")
}

func TestOnlyTheListedCompressionsAreTaken(t *testing.T) {
	r := start(t, consumertest.NewNop(), settings{"http::compression_algorithms": []any{"", "zstd"}})
	body := r.encode(logsNamed("a"))
	require.Equal(t, http.StatusOK, r.post("/v1/logs", body).Status)
	require.Equal(t, http.StatusOK, r.post("/v1/logs", zstd.EncodeTo(nil, body), "Content-Encoding", "zstd").Status)
	require.Equal(t, http.StatusUnsupportedMediaType, r.post("/v1/logs", snappy.Encode(nil, body), "Content-Encoding", "snappy").Status)
}

func TestAnEncodingHasAnyOfHTTPsSpellings(t *testing.T) {
	sink := new(consumertest.LogsSink)
	r := start(t, sink, nil)
	body := r.encode(logsNamed("a"))
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(body)
	require.NoError(t, errors.Join(err, w.Close()))
	for name, sent := range map[string][]byte{"GZIP": packed.Bytes(), "X-Gzip": packed.Bytes(), "Identity": body} {
		require.Equal(t, http.StatusOK, r.post("/v1/logs", sent, "Content-Encoding", name).Status, name)
	}
	require.Equal(t, 9, sink.LogRecordCount())
}

func TestDeflateOverGRPC(t *testing.T) {
	sink := new(consumertest.LogsSink)
	connection := start(t, sink, nil).dial()
	defer connection.Close()
	_, err := plogotlp.NewGRPCClient(connection).Export(t.Context(), plogotlp.NewExportRequestFromLogs(logsNamed("a")), grpc.UseCompressor("deflate"))
	require.NoError(t, err)
	require.Equal(t, 3, sink.LogRecordCount())
}

func TestCORS(t *testing.T) {
	r := start(t, consumertest.NewNop(), settings{"http::cors": settings{"allowed_origins": []any{"https://shop.test"}}})
	for origin, allowed := range map[string]string{"https://shop.test": "https://shop.test", "https://other.test": ""} {
		reply, err := r.do(http.MethodOptions, "/v1/logs", nil, "Origin", origin, "Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "content-type")
		require.NoError(t, err)
		require.Equal(t, allowed, reply.Header.Get("Access-Control-Allow-Origin"))
		require.Equal(t, allowed, r.postLogs("Origin", origin).Header.Get("Access-Control-Allow-Origin"))
	}
}

func TestIncludeMetadata(t *testing.T) {
	for include, want := range map[bool][]string{true: {"payments"}, false: nil} {
		sink := new(consumertest.LogsSink)
		r := start(t, sink, settings{"http::include_metadata": include, "grpc::include_metadata": include})
		r.postLogs("X-Team", "payments")
		require.NoError(t, r.export(logsNamed("a"), "x-team", "payments"))
		require.Len(t, sink.Contexts(), 2)
		for _, ctx := range sink.Contexts() {
			require.Equal(t, want, client.FromContext(ctx).Metadata.Get("x-team"))
			require.Contains(t, client.FromContext(ctx).Addr.String(), "127.0.0.1")
		}
	}
}

type authenticator struct {
	component.StartFunc
	component.ShutdownFunc
	extensionauth.ServerAuthenticateFunc
}

type callerKey struct{}

func TestAnAuthenticatorsOutageIsRetriedAndItsRefusalIsNot(t *testing.T) {
	r, host, sink := newRig(t), componenttest.NewHost(t), new(consumertest.LogsSink)
	host.GetExtensions()[component.MustNewID("guard")] = authenticator{ServerAuthenticateFunc: func(ctx context.Context, headers map[string][]string) (context.Context, error) {
		switch token := client.NewMetadata(headers).Get("authorization")[0]; token {
		case "right":
			return context.WithValue(ctx, callerKey{}, token), nil
		case "unlucky":
			return ctx, errs.TryAgain.Errorf("the database is down")
		default:
			return ctx, errors.New("no such token")
		}
	}}
	require.NoError(t, host.Start(r.create(host, sink, settings{"http::auth::authenticator": "guard", "grpc::auth::authenticator": "guard"})))
	for token, want := range map[string][]any{"right": {200, codes.OK}, "wrong": {401, codes.Unauthenticated}, "unlucky": {503, codes.Unavailable}} {
		require.Equal(t, want, []any{r.postLogs("Authorization", token).Status, status.Code(r.export(logsNamed("a"), "authorization", token))}, token)
	}
	require.Len(t, sink.Contexts(), 2)
	for _, ctx := range sink.Contexts() {
		require.Equal(t, "right", ctx.Value(callerKey{}))
	}
}

// selfSigned returns a certificate that serves as a server's, a client's and their authority.
func selfSigned(t *testing.T) (certPEM, keyPEM []byte) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})
}

func TestMutualTLS(t *testing.T) {
	cert, key := selfSigned(t)
	authority := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(authority, cert, 0o600))
	secured, sink := settings{"cert_pem": string(cert), "key_pem": string(key), "client_ca_file": authority}, new(consumertest.LogsSink)
	r := start(t, sink, settings{"http::tls": secured, "grpc::tls": secured})

	r.tls = &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS13}
	r.tls.RootCAs.AppendCertsFromPEM(cert)
	_, err := r.do(http.MethodPost, "/v1/logs", nil)
	require.Error(t, err, "with no certificate")
	require.Error(t, r.export(logsNamed("a")), "with no certificate")

	pair, err := tls.X509KeyPair(cert, key)
	require.NoError(t, err)
	r.tls.Certificates = []tls.Certificate{pair}
	require.Equal(t, http.StatusOK, r.postLogs().Status)
	require.NoError(t, r.export(logsNamed("a")))
	require.Equal(t, 6, sink.LogRecordCount())
}
