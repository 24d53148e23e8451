package httpapi_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/extension/lakeextension"
	"github.com/tarnhq/tarn/extension/queryextension"
	"github.com/tarnhq/tarn/internal/backend"
	"github.com/tarnhq/tarn/internal/ingest/writepath"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/componenttest"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

type api struct {
	t       *testing.T
	url     string
	host    *componenttest.Host
	backend *backend.Backend
}

// serve starts an API with one reader, and caps of two rows and the timeout. The query extension wires it, as in Tarn.
func serve(t *testing.T, timeout time.Duration) *api {
	t.Parallel()
	endpoint := tarntest.FreeAddress()
	directory := t.TempDir()
	host := componenttest.NewHost(t)
	host.StartExtension(lakeextension.NewFactory(), componenttest.Settings{"directory": directory, "memory_limit": "256MiB", "threads": 1, "readers": 1})
	host.StartExtension(queryextension.NewFactory(), componenttest.Settings{
		"endpoint": endpoint, "timeout": timeout.String(), "max_rows": 2, "allowed_hosts": []any{"tarn.example"},
	})
	b, err := backend.Find(host, writepath.DefaultLake)
	require.NoError(t, err)
	return &api{t: t, url: "http://" + endpoint, host: host, backend: b}
}

// expect sends "METHOD path body" with header names and values, and requires a status and a part of the reply.
func (a *api) expect(call string, status int, part string, header ...string) http.Header {
	a.t.Helper()
	words := append(strings.SplitN(call, " ", 3), "")
	request, err := http.NewRequest(words[0], a.url+words[1], strings.NewReader(words[2]))
	require.NoError(a.t, err)
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	request.Host = request.Header.Get("Host")
	reply, err := http.DefaultClient.Do(request)
	require.NoError(a.t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	require.NoError(a.t, err)
	require.Equal(a.t, status, reply.StatusCode, "%s: %s", call, body)
	require.Contains(a.t, string(body), part, call)
	if status >= http.StatusBadRequest {
		require.Equal(a.t, "application/problem+json", reply.Header.Get("Content-Type"), call)
	}
	if strings.HasSuffix(reply.Header.Get("Content-Type"), "json") {
		require.True(a.t, json.Valid(body), "%s: %s", call, body)
	}
	return reply.Header
}

const (
	postSQL   = "POST /api/v1/sql "
	selectOne = postSQL + `{"sql": "SELECT 1 AS n"}`
	endless   = `{"sql": "SELECT count(*) FROM range(1000000000000000) WHERE hash(range) = 1"}`
)

func TestSQL(t *testing.T) {
	a := serve(t, time.Minute)
	require.NoError(t, a.backend.Writer.Write(t.Context(), schema.DefaultTenant, telemetrytest.Convert(telemetrytest.NamedLogs("a", 3, telemetrytest.Epoch))))
	a.expect(`POST /api/v1/maintenance/run {"task": "flush"}`, 200, `"snapshot":2`)
	a.expect(postSQL+`{"sql": "SELECT count(*) AS n FROM logs"}`, 200, `{"columns":[{"name":"n","type":"BIGINT"}],"snapshot":2,"truncated":false,`)
	a.expect(postSQL+`{"sql": "SELECT count(*) FROM logs", "snapshot": 1}`, 200, `"rows":[[0]]`)
	a.expect(postSQL+`{"sql": "FROM logs", "max_rows": 99}`, 200, `"truncated":true`)
	header := a.expect(postSQL+`{"sql": "SELECT body FROM logs ORDER BY 1", "format": "csv", "max_rows": 1}`, 200, "body\na 0\n")
	require.Equal(t, []string{"2", "true"}, []string{header.Get("Tarn-Snapshot"), header.Get("Tarn-Truncated")})
	a.expect(selectOne, 200, "PAR1", "Accept", "application/vnd.apache.parquet")
	a.expect(selectOne, 200, "[[1]]", "Content-Type", "application/x-www-form-urlencoded")
}

func TestProblemsNameTheirCause(t *testing.T) {
	a := serve(t, time.Minute)
	a.expect(postSQL+`{"sql": "DROP TABLE logs"}`, 400, "only SELECT")
	a.expect(postSQL+`{"sql": "SELECT 1", "snapshot": 9}`, 400, "snapshot 9 does not exist")
	a.expect(postSQL+`{"sql": "SELECT 1", "format": "xml"}`, 400, "body.format")
	a.expect(postSQL+`{"query": "SELECT 1"}`, 400, "body.query")
	a.expect(postSQL+`SELECT 1`, 400, "invalid character")
	a.expect(`POST /api/v1/maintenance/run {"task": "sweep"}`, 400, "body.task")
	a.expect("GET /api/v1/sql", 405, "takes POST")
	a.expect("POST /v1/traces", 404, "OTLP has ports of its own")
}

func TestDeadline(t *testing.T) {
	serve(t, 100*time.Millisecond).expect(postSQL+endless, 504, "deadline of 100ms")
}

func TestQueryStopsWhenItsClientLeaves(t *testing.T) {
	a := serve(t, time.Hour)
	impatient := http.Client{Timeout: 200 * time.Millisecond}
	_, err := impatient.Post(a.url+"/api/v1/sql", "application/json", strings.NewReader(endless)) //nolint:bodyclose // there is no reply
	require.ErrorIs(t, err, context.DeadlineExceeded)
	a.expect(selectOne, 200, "[[1]]") // it needs the only reader
}

func TestBrowsersCannotBeUsedToReachIt(t *testing.T) {
	a := serve(t, time.Minute)
	a.expect(selectOne, 403, "allowed_hosts", "Host", "rebound.example")
	a.expect(selectOne, 403, "cross-origin", "Origin", "https://other.example")
	a.expect(selectOne, 403, "cross-origin", "Sec-Fetch-Site", "cross-site")
	a.expect(selectOne, 200, "[[1]]", "Origin", a.url)
	for _, host := range []string{"localhost:7480", "[::1]:7480", "Tarn.Example"} {
		a.expect(selectOne, 200, "[[1]]", "Host", host)
	}
}

func TestProbesAndMetrics(t *testing.T) {
	a := serve(t, time.Minute)
	a.expect("GET /healthz", 200, "ok", "Host", "prober.example")
	a.expect("GET /readyz", 503, "starting")
	a.host.Ready()
	a.expect("GET /readyz", 200, "ready")
	a.expect("GET /metrics", 200, "tarn_wal_bytes 0")
	a.expect("GET /api/openapi.json", 200, "/api/v1/sql")
}
