package soak

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	psnet "github.com/shirou/gopsutil/v4/net"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"github.com/tarnhq/tarn/configs"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// impatient shortens each timeout.
var impatient = []string{"--config", "yaml:" + configs.Local, "--config", `yaml:
extensions: {lake: {intake: {timeout: 3s}}, query: {timeout: 10s, read_timeout: 3s, read_header_timeout: 3s}}
receivers::otlp::protocols: {http: {read_timeout: 3s, write_timeout: 10s}, grpc: {keepalive: {server_parameters: {time: 2s, timeout: 3s}}}}`}

// stall sends some bytes, or as many as are taken, and then neither sends nor reads.
func stall(t *testing.T, address, content string) net.Conn {
	connection, err := net.Dial("tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = connection.Close() })
	go func() { _, _ = io.WriteString(connection, content) }() // the server may stop reading, or hang up
	return connection
}

func head(call string, length int, more string) string {
	return fmt.Sprintf("%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n%s\r\n", call, length, more)
}

// grpcCall is a connection's first call, with part or all of a message of some length.
func grpcCall(length int, message []byte, ends bool) string {
	out, block := bytes.NewBufferString(http2.ClientPreface), new(bytes.Buffer)
	fields := hpack.NewEncoder(block)
	for _, field := range [][2]string{{":method", "POST"}, {":scheme", "http"}, {":path", exportLogs}, {":authority", "localhost"}, {"content-type", "application/grpc"}} {
		_ = fields.WriteField(hpack.HeaderField{Name: field[0], Value: field[1]}) // none of this can fail in memory
	}
	frames := http2.NewFramer(out, nil)
	_ = frames.WriteSettings()
	_ = frames.WriteHeaders(http2.HeadersFrameParam{StreamID: 1, BlockFragment: block.Bytes(), EndHeaders: true})
	_ = frames.WriteData(1, ends, append(binary.BigEndian.AppendUint32([]byte{0}, uint32(length)), message...))
	return out.String()
}

func TestStalledClients(t *testing.T) {
	s := newTarget(t, impatient...)
	wide := telemetrytest.NamedLogs("wide", 200, time.Now())
	for log := range otlpdata.AllLogRecords(wide.Logs) {
		log.Body().SetStr(strings.Repeat("<", 30_000)) // more than a socket holds, once it is JSON
	}
	s.Await("a first request", func() bool { return s.TrySend(wide) == nil })
	s.Maintain("flush")
	http.DefaultClient.CloseIdleConnections()
	small := encoded(telemetrytest.NamedLogs("stalled", 1, time.Now()))
	const isProtobuf, endless = "Content-Type: " + protobuf + "\r\n", `{"sql": "SELECT repeat('x', 100) FROM range(200000)"}`
	stallAll := func() {
		for range scaled(20) {
			for _, address := range []string{s.OTLPHTTP, s.OTLPGRPC, s.API} {
				stall(t, address, "")
				stall(t, address, "POST /v1/logs HTTP/1.1\r\nHo")
			}
			stall(t, s.OTLPHTTP, head("POST /v1/logs", largest, isProtobuf)+"a start")
			stall(t, s.OTLPHTTP, head("POST /v1/logs", largest, isProtobuf+"Content-Encoding: gzip\r\n")+"\x1f")
			stall(t, s.OTLPGRPC, grpcCall(largest, small, false))
			stall(t, s.OTLPGRPC, grpcCall(len(small), small, false))
			stall(t, s.OTLPGRPC, grpcCall(0, nil, true))
			stall(t, s.API, head("POST /api/v1/sql", 1000, "")+"{")
			stall(t, s.API, head("POST /prometheus/api/v1/query", 1000, "Content-Type: application/x-www-form-urlencoded\r\n")+"q")
		}
		// These send all, and read nothing.
		stall(t, s.OTLPHTTP, strings.Repeat(head("GET /v1/logs", 0, ""), 50_000))
		stall(t, s.API, head("POST /api/v1/sql", len(endless), "")+endless)
		stall(t, s.API, head("GET /api/v1/logs?limit=1000", 0, ""))
		stall(t, s.API, head("GET /api/v1/logs/tail?after=1", 0, ""))
		stall(t, s.API, strings.Repeat(head("GET /api/openapi.json", 0, ""), 1000))
	}

	stallAll()
	s.Await("a request beside them", func() bool { return s.TrySend(telemetrytest.NamedLogs("beside", 1, time.Now())) == nil })
	s.Await("a query beside them", func() bool { return s.Nobody().Do(tarntest.Query("SELECT count(*) FROM logs")).Status == http.StatusOK })
	s.Await("refusals of the slow", func() bool {
		return strings.Contains(s.Get("/metrics"), `tarn_intake_refused_requests_total{reason="too_slow"}`)
	})
	s.Await("the server to hang up on all", func() bool {
		http.DefaultClient.CloseIdleConnections()
		return s.connections() == 0
	})
	s.requireUnderCap()
	s.Await("an empty budget", func() bool { return s.metric("tarn_intake_bytes") == 0 })

	stallAll()
	s.Await("connections", func() bool { return s.connections() > 0 })
	s.Stop()
	s.Args = nil
	s.Start()
	s.requireHealth()
	require.Equal(t, "[[0]]", s.SQL("SELECT count(*) FROM logs WHERE service = 'stalled'"))
}

// connections counts the sockets that the process has open, but for those that listen.
func (s *capped) connections() (n int) {
	sockets, err := psnet.ConnectionsPid("tcp", int32(s.PID()))
	require.NoError(s.t, err)
	for _, socket := range sockets {
		if socket.Status != "LISTEN" {
			n++
		}
	}
	return n
}
