package question

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/tools/bench/replay"
)

func demoKinds(t *testing.T) map[string]Kind {
	promoted := func(s Subject) ([]Kind, error) { return []Kind{Promoted(s)}, nil }
	kinds := map[string]Kind{}
	for signal, makers := range map[otlpdata.Signal][]func(Subject) ([]Kind, error){
		otlpdata.Traces: {Traces, Growth, promoted}, otlpdata.Logs: {Logs}, otlpdata.Metrics: {Points},
	} {
		input, err := replay.DemoInput(signal)
		require.NoError(t, err)
		input.Requests = input.Requests[:min(100, len(input.Requests))]
		load, err := replay.New(input)
		require.NoError(t, err)
		load = load.Sized(10_000_000, time.Now())
		for _, maker := range makers {
			made, err := maker(Subject{load, load.Requests(), 4})
			require.NoError(t, err)
			for _, kind := range made {
				kinds[kind.Name] = kind
			}
		}
	}
	return kinds
}

// answerWith asks a server that has one reply to everything.
func answerWith(t *testing.T, kind Kind, side Side, reply string) (Result, error) {
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, reply) }))
	defer mock.Close()
	return kind.Ask(t.Context(), mock.URL, side)
}

func TestKinds(t *testing.T) {
	kinds := demoKinds(t)
	t.Run("no question is asked twice", func(t *testing.T) {
		for name, kind := range kinds {
			asked := map[string]bool{}
			for _, question := range kind.questions {
				asked[question[Tarn].String()] = true
			}
			assert.Len(t, asked, len(kind.questions), name)
			assert.Greater(t, len(kind.questions), kind.warmUps, name)
		}
	})
	t.Run("a wrong or empty answer fails", func(t *testing.T) { checkComparisons(t, kinds) })
}

func checkComparisons(t *testing.T, kinds map[string]Kind) {
	const (
		groups   = `{"groups": [{"key": ["GET"], "totals": [71]}, {"key": [null], "totals": [5]}]}`
		ourLogs  = `{"logs": [{"time": "2027-01-01T00:00:02.5Z", "body": "paid", "span_id": "ab"}, {"time": "2027-01-01T00:00:01Z", "body": "tied"}]}`
		peerLogs = `{"_time": "2027-01-01T00:00:01Z", "_msg": "also tied"}` + "\n" + `{"_time": "2027-01-01T00:00:02.500Z", "_msg": "paid", "span_id": "ab"}` + "\n"
		trace    = `{"data": [{"spans": [{"traceID": "aa", "spanID": "ab", "operationName": "pay", "startTime": 12, "duration": 71, "tags": [{}]}]}]}`
	)
	service := kinds[TraceSearch].questions[0][Tarn].args.Get("service")
	found := func(id string, start int) string {
		return fmt.Sprintf(`{"traceID": %q, "spans": [{"processID": "p", "startTime": %d}], "processes": {"p": {"serviceName": %q}}}`, id, start, service)
	}
	traces := `{"data": [` + found("newer", 72) + `, ` + found("older", 71) + `]}`
	quoted := func(query string) string { return strings.Split(query, `"`)[1] }
	series := func(value string) string {
		return fmt.Sprintf(`{"data": {"result": [{"metric": {%q: "eth0"}, "values": [[60, %q]]}]}}`, quoted(kinds[Rates].questions[0][Tarn].args.Get("query")), value)
	}
	logKey := quoted(kinds[LogGroups].questions[0][Peer].args.Get("query"))

	for _, c := range []struct {
		kind, ours, theirs string
		// Each fault is a text in the peer's reply, and what it becomes.
		faults []string
	}{
		{NewestLogs, ourLogs, peerLogs, []string{"paid", "lost", "02.500", "02.501", "00:01Z", "00:00Z"}},
		{RareID, ourLogs, peerLogs, []string{`"ab"`, `"ac"`, "\n", "\n" + peerLogs}},
		{SubstringCount, `{"groups": [{"key": [], "totals": [71]}]}`, `{"n": "71"}`, []string{"71", "70"}},
		{LogGroups, groups, fmt.Sprintf("{%q: \"GET\", \"n\": \"71\"}\n{\"n\": \"5\"}\n", logKey), []string{"71", "72", "GET", "PUT", `"5"`, `"0"`}},
		{SpanGroups, groups, `{"rows": [[null, 5], ["GET", 71]]}`, []string{"71", "72", "]]", `], ["PUT", 1]]`}},
		{TraceByID, trace, trace, []string{"71", "72", `"ab"`, `"ac"`, "[{}]", "[]"}},
		{TraceSearch, traces, strings.Replace(traces, "older", "tied", 1), []string{"newer", "other", "71", "70"}},
		{Rates, series("100"), series("101"), []string{"101", "103", "101", "NaN", "eth0", "eth1", "[60", "[61"}},
		{LastValues, series("100"), series("100.00000000001"), []string{"100.000", "100.001"}},
	} {
		kind := kinds[c.kind]
		kind.questions, kind.warmUps = kind.questions[:1], 0
		ours, err := answerWith(t, kind, Tarn, c.ours)
		require.NoError(t, err)
		compare := func(reply string) error {
			theirs, err := answerWith(t, kind, Peer, reply)
			if err != nil {
				return err
			}
			return kind.Compare(ours, theirs)
		}
		require.NoError(t, compare(c.theirs))
		require.ErrorContains(t, compare(""), "found nothing", c.kind)
		for fault := range slices.Chunk(c.faults, 2) {
			require.ErrorContains(t, compare(strings.Replace(c.theirs, fault[0], fault[1], 1)), "answers differ", "%s: %q", c.kind, fault)
		}
	}
}
