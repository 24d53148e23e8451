package cli_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/testkit/tarntest"
)

const oneLog = `{"resourceLogs": [{"scopeLogs": [{"logRecords": [{"timeUnixNano": "1700000000000000000", "body": {"stringValue": "hello"}}]}]}]}`

func TestImport(t *testing.T) {
	s := newShell(t)
	t.Setenv("TARN_TOKEN", "my-token")
	receiver := s.serve(replyWith(""))
	t.Setenv("TARN_HTTP", tarntest.FreeAddress())
	require.NoError(t, os.WriteFile("logs.json", []byte(oneLog), 0o600))

	require.Equal(t, "logs.json: 1 log record\n", s.ok("import", "logs.json"))
	sent := receiver.takeOne()
	require.Equal(t, "POST /v1/logs", sent.line)
	require.Equal(t, "Bearer my-token", sent.header.Get("Authorization"))

	s.stdin = inUTF16(t, oneLog)
	require.Regexp(t, `^standard input: 1 log record, moved forward \d+d `, s.ok("import", "--shift-to-now", "-"))
}

func TestDemoSendsEverySignal(t *testing.T) {
	s := newShell(t)
	t.Setenv("TARN_TOKEN", "my-token")
	receiver := s.serve(replyWith(""))
	t.Setenv("TARN_HTTP", tarntest.FreeAddress())

	printed := s.ok("demo", "--once", "--history", "1m")
	require.Regexp(t, `^Sent [1-9][\d,]* spans`, printed)
	require.NotContains(t, printed, "Sending live")
	lines := map[string]bool{}
	for _, sent := range receiver.take() {
		lines[sent.line] = true
		require.Equal(t, "Bearer my-token", sent.header.Get("Authorization"))
	}
	require.Equal(t, map[string]bool{"POST /v1/traces": true, "POST /v1/logs": true, "POST /v1/metrics": true}, lines)
}
