package alert

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// readingOf takes "a=5 b=0", or "!" for a failure.
func readingOf(minute int, text string) reading {
	r := reading{at: noon.Add(time.Duration(minute) * time.Minute)}
	for _, word := range strings.Fields(text) {
		if name, number, found := strings.Cut(word, "="); found {
			value, _ := strconv.ParseFloat(number, 64)
			r.samples = append(r.samples, sample{labels: map[string]string{"k": name}, value: value})
		} else {
			r.failure = "broken"
		}
	}
	return r
}

const aboveOne = "query: {type: promql, expression: x}, threshold: '1', "

// checkTransitions gives a rule a reading each minute. Each line is a reading, then the changes that it must make.
func checkTransitions(t *testing.T, settings string, lines ...string) {
	t.Helper()
	p, state := compileYAML(t, aboveOne+settings), ruleState{}
	for minute, line := range lines {
		given, want, _ := strings.Cut(line, "|")
		var transitions []transition
		var got []string
		state, transitions = p.advance(state, readingOf(minute, given))
		for _, c := range transitions {
			got = append(got, c.Labels["k"]+c.Labels[problemLabel]+">"+string(c.State))
		}
		require.ElementsMatch(t, strings.Fields(want), got, "minute %d: %s", minute, line)
	}
}

func TestEachGroupHasItsOwnLife(t *testing.T) {
	checkTransitions(t, "for: 2m",
		"a=1 b=1|",
		"a=2 b=2|a>pending b>pending",
		"a=2 b=0|b>ok",
		"a=2 b=2|a>firing b>pending",
		"a=9 b=2|",
		"b=2    |a>resolved b>firing",
		"a=0 b=2|",
		"a=2 b=0|a>pending b>resolved")
	checkTransitions(t, "", "a=2|a>firing", "a=0|a>resolved", "a=2|a>firing")
}

func TestAFailureKeepsAlertsAndAlertsIfItLasts(t *testing.T) {
	checkTransitions(t, "",
		"a=2|a>firing",
		"!  |>error error>pending",
		"a=2|>ok error>ok",
		"!  |>error error>pending",
		"!  |",
		"!  |error>firing",
		"a=0|>ok error>resolved a>resolved")
	checkTransitions(t, "on_error: keep", "a=2|a>firing", "!|>error", "!|", "!|", "a=2|>ok")
	checkTransitions(t, "on_error: keep", "a=2 a=3|>error")
}

func TestNoData(t *testing.T) {
	checkTransitions(t, "", "a=2|a>firing", "|>no_data a>resolved", "a=0|>ok")
	checkTransitions(t, "no_data: keep", "a=2|a>firing", "|>no_data", "a=2|>ok")
	checkTransitions(t, "no_data: alert, for: 1m", "a=0|", "|>no_data no_data>pending", "|no_data>firing", "a=0|>ok no_data>resolved")
}

func TestAFloodOfGroupsIsBoundedAndDisplacesNone(t *testing.T) {
	p := compileYAML(t, aboveOne)
	flood := func(prefix string) (text string) {
		for i := range 300 {
			text += prefix + strconv.Itoa(i) + "=" + strconv.Itoa(10+i) + " "
		}
		return text
	}
	firing := func(s ruleState, name string) bool {
		return slices.ContainsFunc(s.Alerts, func(i trackedAlert) bool { return i.State == Firing && i.Labels["k"] == name })
	}
	state, _ := p.advance(ruleState{}, readingOf(0, "first=2"))
	state, transitions := p.advance(state, readingOf(1, "first=2 "+flood("g")))
	require.Equal(t, []int{maxAlerts, maxAlerts - 1, 201}, []int{len(state.Alerts), len(transitions), state.Omitted})
	require.Equal(t, []bool{true, true, false}, []bool{firing(state, "first"), firing(state, "g299"), firing(state, "g0")})
	for minute := range 5 {
		state, _ = p.advance(state, readingOf(2+minute, flood(strconv.Itoa(minute))))
	}
	require.Len(t, state.Alerts, 2*maxAlerts)
	state, _ = p.advance(state, readingOf(10, ""))
	state, _ = p.advance(state, readingOf(70, ""))
	require.Empty(t, state.Alerts)
}

func TestTelemetryCannotReplaceOrSwellLabels(t *testing.T) {
	p, long := compileYAML(t, aboveOne+"labels: {team: shop}"), strings.Repeat("é", 1000)
	labels := p.labelsOf(map[string]string{"severity": "info", "team": "none", "tenant": "other", "problem": "x"})
	require.Equal(t, map[string]string{
		"alertname": "A", "rule": "a", "severity": "warning", "tenant": "main", "team": "shop",
		"exported_severity": "info", "exported_team": "none", "exported_tenant": "other", "exported_problem": "x",
	}, labels)
	a, b := p.labelsOf(map[string]string{"k": long + "a"})["k"], p.labelsOf(map[string]string{"k": long + "b"})["k"]
	require.NotEqual(t, a, b)
	require.LessOrEqual(t, len(a), maxLabelBytes)
}

func TestAStoredStateReadsAndWritesUnchanged(t *testing.T) {
	const stored = `{"rule":"d1","name":"A","server":true,"health":"error","failure":"broken","since":"2026-03-01T12:00:00Z","omitted":2,` +
		`"alerts":[{"id":"a1","labels":{"k":"a"},"state":"firing","since":"2026-03-01T12:01:00Z","value":2,"summary":"S",` +
		`"began":"2026-03-01T12:00:00Z","fired":"2026-03-01T12:01:00Z","evidence":"/logs","server":true,"told":{"ops":"2026-03-01T12:02:00Z"}}],` +
		`"saved":"2026-03-01T12:03:00Z"}`
	var state ruleState
	require.NoError(t, json.Unmarshal([]byte(stored), &state))
	written, err := json.Marshal(state)
	require.NoError(t, err)
	require.Equal(t, stored, string(written))
}
