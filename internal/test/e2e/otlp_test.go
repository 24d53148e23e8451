package e2e

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	_ "go.opentelemetry.io/collector/config/configgrpc" // registers zstd
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	_ "google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/status"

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
	switch encoding {
	case "zstd":
		return zstd.EncodeTo(nil, body)
	case "gzip":
		var compressed bytes.Buffer
		writer := gzip.NewWriter(&compressed)
		_, _ = writer.Write(body)
		require.NoError(t, writer.Close())
		return compressed.Bytes()
	}
	return body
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

func TestBadRequestsGetAFinalRefusalAndStoreNothing(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, "--set", "exporters.ducklake.max_buffer_bytes=2MiB")
	good, huge := encode(t, telemetrytest.NamedLogs("a", 5, telemetrytest.Epoch), ""), logsOfSize(65)
	for name, c := range map[string]struct {
		contentType, encoding string
		body                  []byte
		cause                 string
	}{
		"cut protobuf":           {protobuf, "", good[:len(good)-3], "unexpected EOF"},
		"cut JSON":               {otlpJSON, "", []byte(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{}},`), "error found in"},
		"short trace id":         {otlpJSON, "", []byte(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{},{"traceId":"ab"}]}]}]}`), "length"},
		"wrong content type":     {"text/plain", "", good, "unsupported media type"},
		"not gzip":               {protobuf, "gzip", good, "gzip: invalid header"},
		"unknown encoding":       {protobuf, "br", good, "unsupported Content-Encoding"},
		"too large once opened":  {protobuf, "zstd", encode(t, huge, "zstd"), "too large"},
		"larger than the buffer": {protobuf, "", encode(t, logsOfSize(3), ""), "max_buffer_bytes"},
	} {
		reply := post(t, s, "logs", c.contentType, c.encoding, c.body)
		require.Contains(t, []int{400, 413, 415}, reply.Status, name)
		require.Contains(t, reply.Body, c.cause, name)
	}
	err := exportOverGRPC(t, s, huge)
	require.ErrorContains(t, err, "larger than max")
	require.Empty(t, status.Convert(err).Details(), "with no delay to retry after, it is final")
	require.Equal(t, codes.InvalidArgument, status.Code(exportOverGRPC(t, s, logsOfSize(3))))
	s.Maintain("flush")
	require.Equal(t, "[[0,0,0]]", s.SQL(countAll))
}

func TestDeepNesting(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t)
	nested := func(depth int) otlpdata.Request {
		request := telemetrytest.NamedLogs("deep", 2, telemetrytest.Epoch)
		value := request.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0).Body()
		for range depth {
			value = value.SetEmptyMap().PutEmpty("k")
		}
		return request
	}
	s.Send(nested(33))
	require.ErrorContains(t, s.TrySend(nested(34)), "status 400")
	require.Equal(t, http.StatusOK, post(t, s, "logs", otlpJSON, "", must(new(plog.JSONMarshaler).MarshalLogs(nested(100).Logs))).Status)
	s.Maintain("flush")
	require.Equal(t, `[[4,["too_deep"]]]`, s.SQL("SELECT count(*), list(repairs->0->>'repair') FILTER (repairs IS NOT NULL) FROM logs"))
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
