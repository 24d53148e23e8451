package cli_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPromQLPrintsAColumnForEachLabel(t *testing.T) {
	s := newShell(t)
	running := s.serve(replyWith(`{"type": "vector", "warnings": ["odd\u001b"], "series": [
		{"labels": {"__name__": "up", "Zone": "a\u001bb"}, "points": [{"time": "2026-03-01T00:00:00Z", "value": 1.7e+09}]},
		{"labels": {"__name__": "up", "job": "shop"}, "points": [{"time": "2026-03-01T00:00:00Z", "value": "-Infinity"}]}]}`))
	got := s.run("promql", `up{a="b"} + 1`)
	require.NoError(t, got.err)
	require.Equal(t, `__name__  Zone    job        value
--------  ------  ----  ----------
up        a\x1bb        1700000000
up                shop        -Inf
`, got.stdout)
	require.Equal(t, "odd\\x1b\n", got.stderr)
	require.Equal(t, "GET /api/v1/metrics/query?query=up%7Ba%3D%22b%22%7D+%2B+1&to=now", running.takeOne().line)
	require.Contains(t, s.ok("promql", "--json", "up"), `"value": "-Infinity"`)
}

func TestJSONHasNoTerminalControls(t *testing.T) {
	s := newShell(t)
	const raw, escaped = "\u009b31m\u202ex\x7f\U000e0001é😀", `"\u009b31m\u202ex\u007f\udb40\udc01é😀"`
	reply := `{"series": [{"labels": {"a": "` + raw + `"}}]}`
	s.serve(replyWith(reply))
	printed := s.ok("promql", "--json", "up")
	require.Contains(t, printed, escaped)
	require.JSONEq(t, reply, printed)

	s.serve(replyWith(`{"logs": [{"service": "` + raw + `"}]}`))
	require.Contains(t, s.ok("logs", "--json"), escaped)
	s.serve(replyWith(`{"spans": [{"name": "` + raw + `"}]}`))
	require.Contains(t, s.ok("trace", "--json", "0af7651916cd43dd8448eb211c80319c"), escaped)
}

func TestPromQLPrintsARangeInOrderOfTime(t *testing.T) {
	s := newShell(t)
	running := s.serve(replyWith(`{"type": "matrix", "series": [{"labels": {},
		"points": [{"time": "2026-03-01T00:01:00Z", "value": 1e-9}], "histograms": [{"time": "2026-03-01T00:00:00Z", "count": 3, "sum": 0.5}]}]}`))
	s.stdin = "up"
	require.Equal(t, `time                                     value
------------------------  --------------------
2026-03-01T00:00:00.000Z  {count: 3, sum: 0.5}
2026-03-01T00:01:00.000Z                 1e-09
`, s.ok("promql", "--from", "now-1h", "-"))
	require.Equal(t, "GET /api/v1/metrics/query?from=now-1h&query=up&step=1m0s&to=now", running.takeOne().line)

	s.ok("promql", "--from", "now-365d", "up")
	require.Contains(t, running.takeOne().line, "step=168h0m0s")
	s.ok("promql", "--from", "now-2h", "--to", "now-1h", "--step", "7s", "up")
	require.Contains(t, running.takeOne().line, "step=7s&to=now-1h")
}

func TestPromQLSaysWhyItHasNoTable(t *testing.T) {
	s := newShell(t)
	s.serve(replyWith(`{"type": "vector", "series": []}`))
	got := s.run("promql", "up")
	require.NoError(t, got.err)
	require.Empty(t, got.stdout)
	require.Contains(t, got.stderr, "The result has no series")

	s.fails("give its start with --from", "promql", "--step", "1m", "up")
	s.fails("--from: ", "promql", "--from", "lately", "up")
	s.serve(refuseWith(http.StatusBadRequest, "1:4: parse error"))
	s.fails("Error: 1:4: parse error\n", "promql", "up{")
}
