package server

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

func TestLostOrRepeatedRowsEndTheRun(t *testing.T) {
	var reply string
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, reply) }))
	defer mock.Close()
	tools := t.TempDir()
	badger := filepath.Join(filepath.Dir(Jaeger(tools).Binary), "badger")
	require.NoError(t, os.Mkdir(filepath.Dir(badger), 0o755))

	for _, c := range []struct {
		system System
		of41   string
	}{
		{Tarn("", nil), `{"rows": [[41]], "snapshot": 3}`},
		{VictoriaLogs(tools), `{"rows": "41"}`},
		{VictoriaMetrics(tools), `{"data": {"result": [{"value": [1800000000, "41"]}]}}`},
		{Jaeger(tools), "Histogram of key sizes (in bytes)\nTotal count: 41"},
	} {
		s := &Server{System: c.system, http: mock.Listener.Addr().String()}
		check := func(says string, acknowledged int) error {
			reply = says
			require.NoError(t, os.WriteFile(badger, []byte("#!/bin/sh\necho '"+says+"'"), 0o755))
			return s.CheckHolds(t.Context(), otlpdata.Logs, acknowledged)
		}
		require.NoError(t, check(c.of41, 41), s.Name)
		require.ErrorContains(t, check(c.of41, 42), "acknowledged 42 rows, but holds 41", s.Name)
		require.ErrorContains(t, check(c.of41, 40), "acknowledged 40 rows, but holds 41", s.Name)
		require.ErrorContains(t, check("{}", 0), "expected a count", s.Name)
	}
}

func TestAServerThatCannotStartIsQuoted(t *testing.T) {
	s, err := New(System{
		command: func(*Server) *exec.Cmd { return exec.Command("sh", "-c", "echo bad setting >&2; exit 3") },
		ready:   func(context.Context, *Server) bool { return false },
	}, t.TempDir())
	require.NoError(t, err)
	_, err = s.Start(t.Context())
	require.ErrorContains(t, err, "exit status 3")
	assert.Contains(t, string(s.Kill()), "bad setting")
}

func TestDiskBytesLeaveOutHolesAndAPeersCache(t *testing.T) {
	s := &Server{Dir: t.TempDir()}
	require.NoError(t, os.Mkdir(filepath.Join(s.Dir, "inner"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(s.Dir, "inner", "full"), []byte("12345"), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(s.Dir, "sparse"), nil, 0o644))
	require.NoError(t, os.Truncate(filepath.Join(s.Dir, "sparse"), 1<<30))
	bytes, err := s.DiskBytes()
	require.NoError(t, err)
	assert.EqualValues(t, 5, bytes)
	s.cache = "inner"
	bytes, err = s.DiskBytes()
	require.NoError(t, err)
	assert.Zero(t, bytes)
}
