package soak

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func TestTheAuditFindsEachKindOfFault(t *testing.T) {
	s := startCapped(t, "--set", "exporters.ducklake.flush_interval=1h", "--set", "extensions.maintenance.retention={max_age: 24h, grace: 0}")
	// The ledger believes in twice the retention that the server has.
	l := newLedger(map[string]time.Duration{"main": 48 * time.Hour}, 0)
	claim := func(signal otlpdata.Signal, age time.Duration, result outcome) *entry {
		e := l.open(place{"main", signal}, firstMicro(time.Now().Add(-age)), 20)
		l.settle(e, result)
		return e
	}
	requireFault := func(fault string, of *entry) {
		t.Helper()
		faults := l.audit(t, s.Nobody())
		require.Len(t, faults, 1)
		require.True(t, strings.HasPrefix(faults[0], fault+":") && strings.Contains(faults[0], of.name), faults[0])
	}
	// afresh leaves both the lake and the ledger empty.
	afresh := func() {
		s.kill()
		require.NoError(t, os.RemoveAll(s.DataDir))
		s.Start()
		clear(l.entries)
	}

	for signal := range isIntact {
		s.Send(claim(signal, 0, acknowledged).request(), claim(signal, 0, unanswered).request())
		claim(signal, 0, unanswered)
		claim(signal, 0, shed)
	}
	due := claim(otlpdata.Logs, 100*time.Hour, acknowledged)
	s.Send(due.request())
	s.Maintain("flush", "cycle")
	require.Empty(t, l.audit(t, s.Nobody()))
	s.Send(due.request())
	require.Empty(t, l.audit(t, s.Nobody()), "a retry revives nothing")
	s.Send(telemetrytest.Rebatched(due.request()))
	requireFault("revived", due)

	afresh()
	lost := claim(otlpdata.Traces, 0, acknowledged)
	s.Send(lost.request())
	s.kill()
	require.NoError(t, os.RemoveAll(filepath.Join(s.DataDir, "telemetry", "wal")))
	marks, err := filepath.Glob(filepath.Join(s.DataDir, "telemetry", "wal.*.synced"))
	require.NoError(t, err)
	for _, mark := range marks { // or else Tarn notices the loss itself
		require.NoError(t, os.Remove(mark))
	}
	s.Start()
	requireFault("lost", lost)

	afresh()
	early := claim(otlpdata.Metrics, 30*time.Hour, acknowledged)
	s.Send(early.request())
	s.Maintain("flush", "cycle")
	requireFault("lost", early)

	afresh()
	var want []string
	for fault, commit := range map[string]func(e *entry){
		"repeated":  func(e *entry) { s.Send(e.request(), telemetrytest.Rebatched(e.request())) },
		"partial":   func(e *entry) { l.settle(e, unanswered); s.Send(records(e.signal, e.name, e.first, e.count-1)) },
		"misplaced": func(e *entry) { s.Send(records(otlpdata.Traces, e.name, e.first, e.count)) },
		"altered": func(e *entry) {
			request := e.request()
			request.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(3).Attributes().Remove("user")
			s.Send(request)
		},
		"refused but stored": func(e *entry) { l.settle(e, shed); s.Send(e.request()) },
		"never sent":         func(e *entry) { s.Send(e.request(), records(e.signal, "", e.first, 1)) },
	} {
		commit(claim(otlpdata.Logs, 0, acknowledged))
		want = append(want, fault)
	}
	var got []string
	for _, fault := range l.audit(t, s.Nobody()) {
		kind, _, _ := strings.Cut(fault, ":")
		got = append(got, kind)
	}
	require.ElementsMatch(t, want, got)
}
