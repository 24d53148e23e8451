package alert

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/control/documents"
	"github.com/tarnhq/tarn/internal/monitor/notify"
)

// checkNotices is checkTransitions for the notices, as channel:group>status.
func checkNotices(t *testing.T, settings string, channels map[string]string, silences []Silence, lines ...string) {
	t.Helper()
	p, state := compileYAML(t, aboveOne+settings), ruleState{}
	var entries []documents.Entry[notify.Channel]
	for id, text := range channels {
		entries = append(entries, documents.Entry[notify.Channel]{ID: id, Spec: fromYAML[notify.Channel](t, text)})
	}
	for minute, line := range lines {
		given, want, _ := strings.Cut(line, "|")
		r := readingOf(minute, given)
		state, _ = p.advance(state, r)
		var got []string
		for channel, notices := range newRouter(entries, silences, r.at).route(p, state.Alerts, "", r.at) {
			for _, n := range notices {
				got = append(got, channel+":"+n.Labels["k"]+">"+map[bool]string{true: "refresh", false: string(n.Status)}[n.Refresh])
			}
		}
		require.ElementsMatch(t, strings.Fields(want), got, "minute %d: %s", minute, line)
	}
}

func TestChannelsGetWhatTheyAskFor(t *testing.T) {
	checkNotices(t, "channels: [named, missing], for: 1m", map[string]string{
		"named": "", "all": "all_alerts: true", "picky": "match: [{label: k, op: '=~', value: 'b|c'}]", "none": "", "server": "server_alerts: true",
	}, nil,
		"a=2 b=2|",
		"a=2 b=2|named:a>firing named:b>firing all:a>firing all:b>firing picky:b>firing",
		"a=3 b=2|",
		"a=2 b=0|named:b>resolved all:b>resolved picky:b>resolved",
		"a=2 b=0|")
}

func TestSilencesHoldBackOnlyTheNewsThatAnAlertFires(t *testing.T) {
	silence := Silence{Matchers: notify.Matchers{{Label: "k", Op: "!=", Value: "loud"}}, Starts: noon.Add(time.Minute), Ends: noon.Add(3 * time.Minute)}
	checkNotices(t, "", map[string]string{"c": "all_alerts: true"}, []Silence{silence},
		"early=2                        |c:early>firing",
		"early=2 brief=2 lasting=2      |",
		"early=0 brief=0 lasting=2 loud=2|c:early>resolved c:loud>firing",
		"lasting=2 loud=2               |c:lasting>firing")
}

func TestRemindersAndRefreshes(t *testing.T) {
	checkNotices(t, "repeat: 2m", map[string]string{"c": "all_alerts: true", "am": "type: alertmanager, all_alerts: true"}, nil,
		"a=2|c:a>firing am:a>firing",
		"a=2|am:a>refresh",
		"!  |c:a>firing am:a>refresh",
		"a=0|c:a>resolved am:a>resolved",
		"a=0|")
}
