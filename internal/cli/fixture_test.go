package cli_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/otelcol"
	"golang.org/x/text/encoding/unicode"

	"github.com/tarnhq/tarn/internal/cli"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// shell runs commands in this process, in an environment and a working directory of the test's own.
// Both of Tarn's addresses start as loopback ports that nothing listens on, so no command dials a default one.
type shell struct {
	t *testing.T
	// directory is TARN_DATA_DIR, which starts with no lake in it.
	directory string
	stdin     string
}

func newShell(t *testing.T) *shell {
	s := &shell{t: t}
	t.Chdir(t.TempDir())
	s.useDirectory(filepath.Join(t.TempDir(), "data"))
	t.Setenv("TARN_HTTP", tarntest.FreeAddress())
	t.Setenv("TARN_OTLP_HTTP", tarntest.FreeAddress())
	t.Setenv("TARN_TOKEN", "")
	t.Setenv("TARN_TENANT", "")
	return s
}

func (s *shell) useDirectory(path string) {
	s.directory = path
	s.t.Setenv("TARN_DATA_DIR", path)
}

// holdLake opens the data directory, and so holds its lock as a running Tarn does.
func (s *shell) holdLake() *laketest.Lake { return laketest.Open(s.t, laketest.In(s.directory)) }

// withLake leaves a closed lake in the data directory, with one flush of logs for each size. Those under 20 are inlined.
func (s *shell) withLake(sizes ...int) *shell {
	l := s.holdLake()
	at := time.Now().UTC().Truncate(24 * time.Hour).Add(-12 * time.Hour)
	for i, size := range sizes {
		l.Add(telemetrytest.NamedLogs(fmt.Sprint("service", i), size, at))
	}
	require.NoError(s.t, l.Close())
	return s
}

type outcome struct {
	stdout, stderr string
	err            error
}

func (s *shell) run(args ...string) outcome {
	root := cli.NewRootCommand("1.2.3", func() (otelcol.Factories, error) {
		return otelcol.Factories{}, errors.New("these tests start no Collector")
	})
	var stdout, stderr strings.Builder
	root.SetArgs(args)
	root.SetIn(strings.NewReader(s.stdin))
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	err := root.ExecuteContext(s.t.Context())
	return outcome{stdout: stdout.String(), stderr: stderr.String(), err: err}
}

// ok returns the output of a command that must succeed.
func (s *shell) ok(args ...string) string {
	s.t.Helper()
	got := s.run(args...)
	require.NoError(s.t, got.err, args)
	return got.stdout
}

// fails requires that a command fails, and says why on standard error.
func (s *shell) fails(cause string, args ...string) outcome {
	s.t.Helper()
	got := s.run(args...)
	require.Error(s.t, got.err, args)
	require.Contains(s.t, got.stderr, cause, args)
	return got
}

// result runs a command with --json.
func result[T any](s *shell, args ...string) (value T) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal([]byte(s.ok(append(args, "--json")...)), &value))
	return value
}

type request struct {
	// line is the method, the path and the query.
	line   string
	body   string
	header http.Header
}

// server stands in for a running Tarn, and records what it is sent.
type server struct {
	t        *testing.T
	mu       sync.Mutex
	requests []request
}

// serve starts a server on loopback, and points both of Tarn's addresses at it.
func (s *shell) serve(answer http.HandlerFunc) *server {
	recorder := &server{t: s.t}
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(s.t, err)
		recorder.mu.Lock()
		recorder.requests = append(recorder.requests, request{line: r.Method + " " + r.URL.RequestURI(), body: string(body), header: r.Header})
		recorder.mu.Unlock()
		answer(w, r)
	}))
	s.t.Cleanup(listening.Close)
	s.t.Setenv("TARN_HTTP", listening.URL)
	s.t.Setenv("TARN_OTLP_HTTP", listening.URL)
	return recorder
}

// take returns the requests since the last call.
func (s *server) take() []request {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := s.requests
	s.requests = nil
	return taken
}

// takeOne requires that there has been one request since the last call.
func (s *server) takeOne() request {
	s.t.Helper()
	taken := s.take()
	require.Len(s.t, taken, 1)
	return taken[0]
}

func replyWith(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

func refuseWith(status int, detail string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/problem+json")
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"status": %d, "detail": %q}`, status, detail)
	}
}

// inUTF16 is text as PowerShell writes it.
func inUTF16(t *testing.T, text string) string {
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}
