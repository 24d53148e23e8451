package e2e

import (
	"bufio"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tarnhq/tarn/internal/ingest/senders"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func sendersSeenBy(t *testing.T, c *tarntest.Caller) (list senders.SenderList) {
	require.NoError(t, json.Unmarshal([]byte(c.Expect("GET /api/v1/senders", http.StatusOK, "").Body), &list))
	return list
}

// senderLines has a line for each sender that stored something, and one for each problem.
func senderLines(list senders.SenderList) string {
	var lines strings.Builder
	for _, s := range list.Senders {
		who := s.Tenant + "|" + s.Service + "|" + s.Protocol
		if s.Stored != (senders.Stored{}) {
			fmt.Fprintf(&lines, "%s stored %v repeats %d from %q\n", who, s.Stored, s.Repeats, s.Address)
		}
		for _, p := range s.Problems {
			fmt.Fprintf(&lines, "%s %s %d records: %s (%d requests from %s %s)\n", who, p.Kind, p.Records, p.Detail, p.Requests, p.Address, p.UserAgent)
		}
	}
	return lines.String()
}

// awaitSenders waits, since a failed connection is reported after its sender has given up.
func awaitSenders(t *testing.T, c *tarntest.Caller, parts ...string) {
	t.Helper()
	deadline := time.Now().Add(tarntest.WaitTimeout / 4)
	for _, part := range parts {
		for !strings.Contains(senderLines(sendersSeenBy(t, c)), part) && time.Now().Before(deadline) {
			time.Sleep(20 * time.Millisecond)
		}
		require.Contains(t, senderLines(sendersSeenBy(t, c)), part)
	}
	for _, s := range sendersSeenBy(t, c).Senders {
		require.WithinDuration(t, time.Now(), s.LastHeard, 2*tarntest.WaitTimeout)
		for _, p := range s.Problems {
			require.NotEmpty(t, p.Advice, p.Kind)
		}
	}
}

func dialAsSender(t *testing.T, address string, transport credentials.TransportCredentials) *grpc.ClientConn {
	connection, err := grpc.NewClient(address, grpc.WithTransportCredentials(transport))
	require.NoError(t, err)
	t.Cleanup(func() { _ = connection.Close() })
	return connection
}

func exportLogsAs(t *testing.T, connection *grpc.ClientConn, authorization string, request otlpdata.Request) error {
	ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", authorization)
	_, err := plogotlp.NewGRPCClient(connection).Export(ctx, plogotlp.NewExportRequestFromLogs(request.Logs))
	return err
}

// brotli is only the name of a compression that Tarn does not have.
type brotli struct{ encoding.Compressor }

func (brotli) Name() string { return "br" }

func init() { encoding.RegisterCompressor(brotli{encoding.GetCompressor(gzip.Name)}) } // gRPC's table has no lock

// replyToPreface is the status line that gRPC without TLS gets for its first words.
func replyToPreface(t *testing.T, address string) string {
	connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
	require.NoError(t, err)
	defer connection.Close()
	_, err = connection.Write([]byte("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"))
	require.NoError(t, err)
	line, err := bufio.NewReader(connection).ReadString('\n')
	require.NoError(t, err)
	return line
}

func groupOfService(service, members string) string {
	return `{"resource": {"attributes": [{"key": "service.name", "value": {"stringValue": "` + service + `"}}]}, ` + members + `}`
}

func TestSendersShowEachMistakeToThoseWhoMaySeeIt(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, append([]string{
		"--set", "receivers.otlp.protocols.http.max_request_body_size=200000", "--set", "receivers.otlp.protocols.grpc.max_recv_msg_size_mib=1",
		"--set", "processors.quota.tenants.poor.rows_per_second=1", "--set", "service.pipelines.logs.processors=[quota]",
	}, tarntest.WithLogin...)...)
	s.Run("tenant", "add", "shop")
	s.Run("tenant", "add", "poor")
	shop, poor, viewer, monitor := s.NewToken("shop", "ingest"), s.NewToken("poor", "ingest"), s.NewToken("shop", "viewer"), s.NewToken("*", "viewer")
	token, now := shop.Header.Get("Authorization"), time.Now()
	asJSON := shop.With("Content-Type", "application/json").With("User-Agent", "by hand")
	plain := dialAsSender(t, s.OTLPGRPC, insecure.NewCredentials())

	sound := telemetrytest.NamedLogs("web", 3, now.Truncate(time.Millisecond).Add(time.Microsecond))
	for _, request := range []otlpdata.Request{
		sound, sound, telemetrytest.NamedLogs("fast", 1, now.Add(3*time.Hour)), telemetrytest.NamedLogs("slow", 1, now.Add(-72*time.Hour)),
	} {
		require.Equal(t, http.StatusOK, shop.Export(request).Status)
	}
	require.NoError(t, exportLogsAs(t, plain, token, telemetrytest.NamedLogs("web", 2, now)))
	asJSON.Expect("POST "+shop.OTLP+`/v1/logs {"resourceLogs": [`+groupOfService("web", `"scopeLogs": [{"logRecords": [{}]}]`)+", "+
		groupOfService("odd", `"scopeLogs": [{"logRecords": [{"colour": 1, "flags": 1}, 7, {}]}]`)+`]}`, http.StatusOK, "rejectedLogRecords")
	asJSON.Expect("POST "+shop.OTLP+`/v1/logs {"resourceLogs": [`+groupOfService("lost", `"scopeLogs": [{"logRecords": [7]}]`)+`]}`, http.StatusBadRequest, "")
	asJSON.Expect("POST "+shop.OTLP+"/v1/logs {}", http.StatusOK, "")
	asJSON.Expect("POST "+shop.OTLP+"/v1/logs/"+strings.TrimPrefix(token, "Bearer ")+" {}", http.StatusNotFound, "")
	asJSON.Expect("POST "+shop.OTLP+"/v1/logs "+strings.Repeat(" ", 200_001), http.StatusRequestEntityTooLarge, "")
	shop.With("Content-Type", "text/plain").Expect("POST "+shop.OTLP+"/v1/logs {}", http.StatusUnsupportedMediaType, "")
	require.Error(t, exportLogsAs(t, plain, token, telemetrytest.NamedLogs("large", 60_000, now)))
	require.Error(t, plain.Invoke(metadata.AppendToOutgoingContext(t.Context(), "authorization", token), "/jaeger.api_v2.CollectorService/PostSpans", &emptypb.Empty{}, &emptypb.Empty{}))
	require.Equal(t, http.StatusOK, poor.Export(telemetrytest.NamedLogs("greedy", 1000, now)).Status)
	require.Equal(t, http.StatusTooManyRequests, poor.Export(telemetrytest.NamedLogs("greedy", 7, now)).Status)

	require.Equal(t, http.StatusUnauthorized, s.Bearer("hunter2").With("User-Agent", "stranger").Export(sound).Status)
	require.Error(t, exportLogsAs(t, plain, "Bearer hunter2", sound))
	require.ErrorContains(t, plain.Invoke(t.Context(), "/jaeger.api_v2.CollectorService/PostSpans", &emptypb.Empty{}, &emptypb.Empty{}), "Unauthenticated")
	require.ErrorContains(t, plain.Invoke(t.Context(), "/opentelemetry.proto.collector.logs.v1.LogsService/Export", &emptypb.Empty{}, &emptypb.Empty{},
		grpc.UseCompressor(brotli{}.Name())), "Unimplemented")
	require.Error(t, exportLogsAs(t, dialAsSender(t, s.OTLPHTTP, insecure.NewCredentials()), token, sound))
	require.Contains(t, replyToPreface(t, s.OTLPHTTP), "404 Not Found")
	require.Error(t, exportLogsAs(t, dialAsSender(t, s.OTLPGRPC, credentials.NewTLS(&tls.Config{})), token, sound))
	s.Nobody().With("Origin", "https://shop.test").With("Access-Control-Request-Method", "POST").Do("OPTIONS " + shop.OTLP + "/v1/logs")
	for _, url := range []string{"http://" + s.OTLPGRPC, "https://" + s.OTLPHTTP} {
		_, err := tarntest.Do(http.MethodPost, url+"/v1/logs", nil)
		require.Error(t, err)
	}

	awaitSenders(t, viewer,
		`shop|web|otlp/http stored {0 4 0} repeats 1 from "127.0.0.1"`, `shop|web|otlp/grpc stored {0 2 0} repeats 0 from "127.0.0.1"`,
		"shop|web|otlp/http missing_time 1 records", "shop|odd|otlp/http missing_time 2 records",
		"shop|fast|otlp/http clock_ahead 0 records: the newest record of a request was 3 hours ahead",
		"shop|slow|otlp/http clock_behind 0 records: the newest record of a request was 3 days old",
		"shop|odd|otlp/http rejected_records 1 records: resourceLogs[1].scopeLogs[0].logRecords[1]",
		"shop|odd|otlp/http unknown_fields", `"colour"`, "shop|lost|otlp/http unreadable 1 records: no log record could be read", "shop||otlp/http empty",
		`shop||http wrong_path 0 records: nothing is received at "/v1/logs/tarn_..."`, "(1 requests from 127.0.0.1 by hand)",
		"shop||otlp/http too_large", "shop||otlp/grpc too_large", `shop||otlp/http wrong_content_type 0 records: Content-Type is "text/plain"`,
		"shop||grpc wrong_path")
	awaitSenders(t, monitor.With("Tarn-Tenant", "poor"),
		"poor|greedy|otlp/http stored {0 1000 0}", "poor|greedy|otlp/http quota 7 records: the tenant poor is over its quota of 1 rows a second (1 requests",
		"\n||otlp/http bad_token 0 records: the token is wrong, revoked or expired (1 requests from 127.0.0.1 stranger)", "||otlp/grpc bad_token",
		"||grpc grpc_on_http_port", "||http http_on_grpc_port", "||otlp/http origin_not_allowed 0 records: a page at https://shop.test",
		`||otlp/grpc wrong_content_type 0 records: grpc-encoding is "br", and must be one of gzip, deflate, zstd, snappy`,
		"||grpc tls 0 records: the sender uses TLS", "||http tls 0 records: the sender uses TLS")

	for _, sender := range sendersSeenBy(t, viewer).Senders {
		require.Equal(t, "shop", sender.Tenant)
	}
	viewer.Expect("GET /api/v1/senders?tenant=poor", http.StatusForbidden, "")
	all := monitor.Expect("GET /api/v1/senders?tenant=shop", http.StatusOK, "bad_token").Body
	for _, hidden := range []string{"hunter2", strings.TrimPrefix(token, "Bearer "), "greedy"} {
		require.NotContains(t, all, hidden)
	}
}

func TestSendersOverTLS(t *testing.T) {
	t.Parallel()
	certFile, keyFile, transport := borrowCertificate(t)
	args := append([]string{}, tarntest.WithLogin...)
	for _, protocol := range []string{"http", "grpc"} {
		prefix := "receivers.otlp.protocols." + protocol
		args = append(args, "--set", prefix+".tls.cert_file="+certFile, "--set", prefix+".tls.key_file="+keyFile)
	}
	s := tarntest.Start(t, args...)
	monitor, token := s.NewToken("*", "viewer"), s.NewToken("main", "ingest").Header.Get("Authorization")
	trusting, logs := credentials.NewTLS(transport.(*http.Transport).TLSClientConfig), telemetrytest.NamedLogs("web", 3, time.Now())

	require.NoError(t, exportLogsAs(t, dialAsSender(t, s.OTLPGRPC, trusting), token, logs))
	wrongPort := dialAsSender(t, s.OTLPHTTP, trusting)
	require.Error(t, exportLogsAs(t, wrongPort, token, logs))
	require.Error(t, exportLogsAs(t, wrongPort, "", logs))
	require.Error(t, exportLogsAs(t, dialAsSender(t, s.OTLPGRPC, insecure.NewCredentials()), token, logs))
	_, _ = tarntest.Do(http.MethodPost, "http://"+s.OTLPHTTP+"/v1/logs", nil) // it gets a 400, or a reset
	awaitSenders(t, monitor, "main|web|otlp/grpc stored {0 3 0}", "main||grpc grpc_on_http_port", "||grpc tls 0 records: this port has TLS",
		"||http tls 0 records: this port has TLS")
	require.Regexp(t, `(?m)^\|\|grpc grpc_on_http_port`, senderLines(sendersSeenBy(t, monitor)))
	require.NotContains(t, senderLines(sendersSeenBy(t, monitor)), "bad_token")

	_, err := tarntest.Do(http.MethodPost, "https://"+s.OTLPHTTP+"/v1/logs", nil)
	require.ErrorContains(t, err, "certificate")
	_, err = transport.RoundTrip(httpPostTo(t, "https://"+s.OTLPGRPC+"/v1/logs")) //nolint:bodyclose // there is no reply
	require.Error(t, err)
	awaitSenders(t, monitor, "||http tls 0 records: remote error: tls: bad certificate", "||http http_on_grpc_port")
	for _, listener := range sendersSeenBy(t, monitor).Listeners {
		require.True(t, listener.TLS && listener.NeedsToken)
	}
}

func httpPostTo(t *testing.T, url string) *http.Request {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, nil)
	require.NoError(t, err)
	return request
}

func TestSendersOfOtherPipelinesOutliveAReload(t *testing.T) {
	t.Parallel()
	config, lines, zipkin := filepath.Join(t.TempDir(), "tarn.yaml"), filepath.Join(t.TempDir(), "app.log"), tarntest.FreeAddress()
	require.NoError(t, os.WriteFile(lines, []byte("one\ntwo\n"), 0o600))
	require.NoError(t, os.WriteFile(config, []byte(`
extensions:
  lake: {directory: "${env:TARN_DATA_DIR}"}
  query: {endpoint: "${env:TARN_HTTP}"}
  bearertokenauth: {token: right}
receivers:
  otlp:
    protocols:
      http: {endpoint: "127.0.0.1:0", logs_url_path: /in, cors: {allowed_origins: ["https://shop.test"]}}
      grpc: {endpoint: "${env:TARN_OTLP_GRPC}", auth: {authenticator: bearertokenauth}}
  zipkin: {endpoint: "`+zipkin+`"}
  file_log: {include: ["`+lines+`"], start_at: beginning, resource: {service.name: files}}
processors:
  filter: {logs: {log_record: ['resource.attributes["service.name"] == "muted"']}}
exporters: {ducklake: }
service:
  extensions: [lake, query, bearertokenauth]
  telemetry: {metrics: {level: none}}
  pipelines:
    logs: {receivers: [otlp, file_log], processors: [filter], exporters: [ducklake]}
    traces: {receivers: [zipkin], exporters: [ducklake]}
`), 0o600))
	s := tarntest.Start(t, "--config", config)
	anyone := s.Nobody()
	first := sendersSeenBy(t, anyone)
	require.Len(t, first.Listeners, 2)
	listener := first.Listeners[1]
	require.Equal(t, senders.Listener{Transport: "http", Host: "127.0.0.1", Port: listener.Port, Signals: []string{"logs"}, Paths: map[string]string{"logs": "/in"}}, listener)

	url, asJSON := fmt.Sprintf("http://127.0.0.1:%d", listener.Port), anyone.With("Content-Type", "application/json")
	for _, service := range []string{"kept", "muted"} {
		asJSON.Expect("POST "+url+`/in {"resourceLogs": [`+groupOfService(service, `"scopeLogs": [{"logRecords": [{}, {}]}]`)+`]}`, http.StatusOK, "")
	}
	asJSON.Expect("POST "+url+"/v1/metrics {}", http.StatusNotFound, "no pipeline")
	asJSON.Expect("POST http://"+zipkin+`/api/v2/spans [{"traceId": "0000000000000001", "id": "0000000000000001", "localEndpoint": {"serviceName": "old"}}]`, http.StatusAccepted, "")
	require.Error(t, exportLogsAs(t, dialAsSender(t, s.OTLPGRPC, insecure.NewCredentials()), "Bearer hunter2", telemetrytest.NamedLogs("a", 1, time.Now())))
	for _, origin := range []string{"https://other.test", "https://shop.test"} {
		anyone.With("Origin", origin).With("Access-Control-Request-Method", "POST").With("Access-Control-Request-Headers", "authorization,content-type").Do("OPTIONS " + url + "/in")
	}
	expected := []string{
		"main|kept|otlp/http stored {0 2 0}", "main|muted|otlp/http dropped 2 records", "||otlp/http no_pipeline", "main|files|file_log stored",
		`main|old|zipkin stored {1 0 0} repeats 0 from "127.0.0.1"`, "||otlp/grpc bad_token 0 records: the authenticator bearertokenauth refused the request (",
		`origin_not_allowed 0 records: a page at https://other.test may not send with the headers "authorization,content-type" (1 requests`,
	}
	awaitSenders(t, anyone, expected...)
	require.NotContains(t, senderLines(sendersSeenBy(t, anyone)), "kept|otlp/http dropped")

	s.Await("the start", func() bool { return strings.Contains(s.Log(), "Everything is ready") })
	s.Signal(syscall.SIGHUP)
	s.Await("the reload", func() bool { return strings.Count(s.Log(), "Everything is ready") == 2 })
	awaitSenders(t, anyone, expected...)
	second := sendersSeenBy(t, anyone)
	require.Equal(t, first.Since, second.Since)
	require.Len(t, second.Listeners, 2)
}
