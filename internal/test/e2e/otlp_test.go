package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/stretchr/testify/require"
	_ "go.opentelemetry.io/collector/config/configgrpc" // registers zstd
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/pmetric"
	statuspb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	_ "google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

const protobuf, otlpJSON = "application/x-protobuf", "application/json"

// logsOfSize has one record for each megabyte.
func logsOfSize(megabytes int) otlpdata.Request {
	request := telemetrytest.NamedLogs("large", megabytes, telemetrytest.Epoch)
	for _, record := range request.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
		record.Body().SetStr(record.Body().Str() + strings.Repeat("x", 1<<20))
	}
	return request
}

func encode(t *testing.T, request otlpdata.Request, encoding string) []byte {
	body, err := request.MarshalProto()
	require.NoError(t, err)
	return compress(t, body, encoding)
}

var httpEncodings = []string{"gzip", "zlib", "deflate", "zstd", "snappy", "x-snappy-framed", "lz4"}

func compress(t *testing.T, body []byte, encoding string) []byte {
	var compressed bytes.Buffer
	var writer io.WriteCloser
	switch encoding {
	case "gzip":
		writer = must(gzip.NewWriterLevel(&compressed, gzip.BestSpeed))
	case "zlib", "deflate":
		writer = must(zlib.NewWriterLevel(&compressed, zlib.BestSpeed))
	case "zstd": // as a stream, which does not give its size
		writer = must(zstd.NewWriter(&compressed, zstd.WithEncoderLevel(zstd.SpeedFastest)))
	case "snappy":
		return snappy.Encode(nil, body)
	case "x-snappy-framed":
		writer = snappy.NewBufferedWriter(&compressed)
	case "lz4":
		writer = lz4.NewWriter(&compressed)
	default:
		return body
	}
	must(writer.Write(body))
	require.NoError(t, writer.Close())
	return compressed.Bytes()
}

func post(t *testing.T, s *tarntest.Server, signal, contentType, encoding string, body []byte) tarntest.Reply {
	reply, err := tarntest.Do(http.MethodPost, "http://"+s.OTLPHTTP+"/v1/"+signal, body, "Content-Type", contentType, "Content-Encoding", encoding)
	require.NoError(t, err)
	return reply
}

func exportOverGRPC(t *testing.T, s *tarntest.Server, request otlpdata.Request, options ...grpc.CallOption) error {
	connection, err := grpc.NewClient(s.OTLPGRPC, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer connection.Close()
	_, err = plogotlp.NewGRPCClient(connection).Export(t.Context(), plogotlp.NewExportRequestFromLogs(request.Logs), options...)
	return err
}

func TestLargeBatchesInEveryEncoding(t *testing.T) {
	t.Parallel()
	s, large := tarntest.Start(t), logsOfSize(12)
	for _, encoding := range []string{"", "gzip", "zstd"} {
		require.Equal(t, http.StatusOK, post(t, s, "logs", protobuf, encoding, encode(t, large, encoding)).Status, encoding)
		require.NoError(t, exportOverGRPC(t, s, large, grpc.UseCompressor(encoding)), encoding)
	}
	s.Maintain("flush")
	require.Equal(t, "[[72,12]]", s.SQL("SELECT count(*), count(DISTINCT body) FROM logs"))
}

func TestOTLPJSON(t *testing.T) {
	t.Parallel()
	s, sent := tarntest.Start(t), telemetrytest.NewGenerator(1).Request(otlpdata.Metrics, 100)
	body, err := new(pmetric.JSONMarshaler).MarshalMetrics(sent.Metrics)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, post(t, s, "metrics", otlpJSON, "", body).Status)
	received, err := new(pmetric.JSONUnmarshaler).UnmarshalMetrics(body)
	require.NoError(t, err)
	s.Maintain("flush")
	telemetrytest.RequireEqual(t, telemetrytest.RecordsOf(t, otlpdata.FromMetrics(received)), s.Records(schema.Metrics.Table))
}

// statusIn requires a Status in the encoding of the request, and returns its message.
func statusIn(t *testing.T, reply tarntest.Reply, sentType string) string {
	wantType, unmarshal := otlpJSON, protojson.Unmarshal
	if sentType == protobuf {
		wantType, unmarshal = protobuf, proto.Unmarshal
	}
	require.Equal(t, wantType, reply.Header.Get("Content-Type"), reply.Body)
	var said statuspb.Status
	require.NoError(t, unmarshal([]byte(reply.Body), &said), reply.Body)
	return said.GetMessage()
}

func TestBadRequestsGetAFinalRefusalAndStoreNothing(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, "--set", "exporters.ducklake.max_buffer_bytes=2MiB")
	good, huge := encode(t, telemetrytest.NamedLogs("a", 5, telemetrytest.Epoch), ""), logsOfSize(65)
	for name, c := range map[string]struct {
		signal, contentType, encoding string
		body                          []byte
		status                        int
		cause                         string
	}{
		"cut protobuf":           {"logs", protobuf, "", good[:len(good)-3], 400, "cut short"},
		"cut JSON":               {"logs", otlpJSON, "", []byte(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{}},`), 400, "JSON"},
		"no span with an id":     {"traces", otlpJSON, "", []byte(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"not an id"}]}]}]}`), 400, "spans[0]"},
		"wrong content type":     {"logs", "text/plain", "", good, 415, "Content-Type is"},
		"wrong path":             {"log", protobuf, "", good, 404, "/v1/logs"},
		"not gzip":               {"logs", protobuf, "gzip", good, 400, "gzip: invalid header"},
		"unknown encoding":       {"logs", protobuf, "br", good, 415, "unsupported Content-Encoding"},
		"too large once opened":  {"logs", protobuf, "zstd", encode(t, huge, "zstd"), 413, "too large"},
		"larger than the buffer": {"logs", protobuf, "", encode(t, logsOfSize(3), ""), 413, "max_buffer_bytes"},
	} {
		reply := post(t, s, c.signal, c.contentType, c.encoding, c.body)
		require.Equal(t, c.status, reply.Status, name)
		require.Contains(t, statusIn(t, reply, c.contentType), c.cause, name)
		require.Empty(t, reply.Header.Get("Retry-After"), name)
	}
	err := exportOverGRPC(t, s, huge)
	require.ErrorContains(t, err, "larger than max")
	require.Empty(t, status.Convert(err).Details(), "with no delay to retry after, it is final")
	require.Equal(t, codes.InvalidArgument, status.Code(exportOverGRPC(t, s, logsOfSize(3))))
	s.Maintain("flush")
	require.Equal(t, "[[0,0,0]]", s.SQL(countAll))
	require.Zero(t, metricOf(t, s, "tarn_intake_bytes"))
}

func TestDeepNestingSpoilsOnlyItsValue(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t)
	nested := func(name string, depth int) otlpdata.Request {
		request := telemetrytest.NamedLogs(name, 2, telemetrytest.Epoch)
		value := request.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0).Body()
		for range depth {
			value = value.SetEmptyMap().PutEmpty("k")
		}
		return request
	}
	s.Send(nested("fits", 64), nested("http", 65))
	require.NoError(t, exportOverGRPC(t, s, nested("grpc", 1000)))
	require.Equal(t, http.StatusOK, post(t, s, "logs", otlpJSON, "", must(new(plog.JSONMarshaler).MarshalLogs(nested("json", 3000).Logs))).Status)
	s.Maintain("flush")
	require.Equal(t, `[["fits",2,null],["grpc",2,["too_deep"]],["http",2,["too_deep"]],["json",2,["too_deep"]]]`,
		s.SQL("SELECT service, count(*), list(repairs->0->>'repair') FILTER (repairs IS NOT NULL) FROM logs GROUP BY 1 ORDER BY 1"))
}

func TestEveryCompressionWorksAndItsBombsStayInTheBudget(t *testing.T) {
	t.Parallel()
	const budget, bombBytes = 56 << 20, 256 << 20
	s := tarntest.New(t, set(fmt.Sprint("extensions.lake.intake.max_bytes=", budget),
		"receivers.otlp.protocols.http.max_request_body_size=2000000000", "receivers.otlp.protocols.grpc.max_recv_msg_size_mib=2000")...)
	s.Env = []string{"GOGC=5"} // so that the peak is of what was in use
	s.Start()
	zeros := make([]byte, bombBytes) // never written, so it takes no memory
	for _, name := range httpEncodings {
		sent := telemetrytest.NamedLogs("http "+name, 3, telemetrytest.Epoch)
		require.Equal(t, http.StatusOK, post(t, s, "logs", protobuf, name, encode(t, sent, name)).Status, name)
		reply := post(t, s, "logs", protobuf, name, compress(t, zeros, name))
		require.Equal(t, http.StatusRequestEntityTooLarge, reply.Status, name)
		require.Contains(t, statusIn(t, reply, protobuf), "intake.max_bytes", name)
	}
	for name, format := range map[string]string{"gzip": "gzip", "zstd": "zstd", "snappy": "x-snappy-framed"} {
		require.NoError(t, exportOverGRPC(t, s, telemetrytest.NamedLogs("grpc "+name, 3, telemetrytest.Epoch), grpc.UseCompressor(name)), name)
		require.Equal(t, codes.InvalidArgument, status.Code(exportCompressed(t, s, name, []byte("not compressed"))), name)
		err := exportCompressed(t, s, name, compress(t, zeros, format))
		require.Equal(t, codes.InvalidArgument, status.Code(err), name)
		require.ErrorContains(t, err, "intake.max_bytes", name)
	}
	require.Zero(t, metricOf(t, s, "tarn_intake_bytes"))
	requirePeakMemoryBelow(t, s, bombBytes+64<<20) // the program alone takes more than 64 MiB
	s.Maintain("flush")
	require.Equal(t, "[[10,30]]", s.SQL("SELECT count(DISTINCT service), count(*) FROM logs"))
}

// precompressed has gRPC send some bytes as a compressed message.
type precompressed struct {
	encoding string
	message  []byte
}

func (p precompressed) Type() string { return p.encoding }

func (p precompressed) Do(to io.Writer, _ []byte) error {
	_, err := to.Write(p.message)
	return err
}

func exportCompressed(t *testing.T, s *tarntest.Server, encoding string, message []byte) error {
	replace := grpc.WithCompressor(precompressed{encoding, message}) //nolint:staticcheck // its successor is for the whole process
	connection := must(grpc.NewClient(s.OTLPGRPC, grpc.WithTransportCredentials(insecure.NewCredentials()), replace))
	defer connection.Close()
	_, err := plogotlp.NewGRPCClient(connection).Export(t.Context(), plogotlp.NewExportRequestFromLogs(logsOfSize(1).Logs))
	return err
}

func TestFullBufferAsksForARetry(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, "--set", "exporters.ducklake.max_buffer_bytes=5MiB", "--set", "exporters.ducklake.flush_interval=1h")
	s.Send(logsOfSize(1)) // too little to start a flush
	reply := post(t, s, "logs", protobuf, "", encode(t, logsOfSize(4), ""))
	require.Equal(t, []any{http.StatusTooManyRequests, "1"}, []any{reply.Status, reply.Header.Get("Retry-After")})
	s.Await("room", func() bool { return s.TrySend(logsOfSize(4)) == nil })
	s.Maintain("flush")
	require.Equal(t, "[[0,5,0]]", s.SQL(countAll))
}
