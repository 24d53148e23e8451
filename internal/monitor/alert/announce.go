package alert

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tarnhq/tarn/internal/control/documents"
	"github.com/tarnhq/tarn/internal/monitor/notify"
)

const (
	// longestEvidence keeps a link within what Slack and browsers take.
	longestEvidence = 2000
	// A link shows this much of what came before an alert, and of what may follow its notice.
	evidenceBefore, evidenceAfter = 20 * time.Minute, 5 * time.Minute
)

// link is the page that shows an alert's cause, from its start until a time. Without evidence, that is its rule's.
func (i instance) link(tenant string, until time.Time) string {
	page, query, _ := strings.Cut(cmp.Or(i.Evidence, "/alerts/rules/"+url.PathEscape(i.Labels[notify.RuleLabel])), "?")
	values, _ := url.ParseQuery(query) // the sources have escaped it
	values.Set("from", i.Began.Add(-evidenceBefore).UTC().Format(time.RFC3339))
	values.Set("to", until.Add(evidenceAfter).UTC().Format(time.RFC3339))
	values.Set("tenant", tenant)
	return page + "?" + values.Encode()
}

// audience is a tenant's channels and its silences that are in force.
type audience struct {
	channels map[string]listener
	silences []activeSilence
}

type listener struct {
	notify.Type
	takes func(labels map[string]string, named, server bool) bool
}

func newAudience(channels []documents.Entry[notify.Channel], silences []Silence, now time.Time) audience {
	a := audience{channels: map[string]listener{}}
	for _, c := range channels {
		a.channels[c.ID] = listener{c.Spec.Type, c.Spec.Takes()}
	}
	for _, s := range silences {
		if !now.Before(s.Starts) && now.Before(s.Ends) {
			a.silences = append(a.silences, activeSilence{s, s.Matchers.Compile()})
		}
	}
	return a
}

type activeSilence struct {
	Silence
	matches func(map[string]string) bool
}

func (a audience) silencing(i instance) (ids []string) {
	for _, s := range a.silences {
		if (s.Server || !i.Server) && s.matches(i.Labels) {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

// announce gives each channel the notices that it is owed, and notes in the alerts that it has been told.
//
// It compares what is so with what each channel has heard, and does not react to changes. So a silence that
// ends, or a channel that is added, needs no case of its own. A silence holds back only the news that an
// alert fires: a channel that has heard that also hears of its end, or its incident would stay open.
func (a audience) announce(p *plan, alerts []instance, siteURL string, now time.Time) map[string][]notify.Notice {
	notices := map[string][]notify.Notice{}
	for index, i := range alerts {
		n := notify.Notice{
			Alert: i.ID, Status: notify.Firing, Labels: i.Labels, Summary: i.Summary, Description: p.Description, Value: i.Value, StartsAt: i.Fired, Server: i.Server,
		}
		if i.State == Resolved {
			n.Status, n.EndsAt = notify.Resolved, i.Since
		}
		if siteURL != "" {
			n.Link = siteURL + i.link(p.tenant, now)
		}
		told, silenced := map[string]time.Time{}, len(a.silencing(i)) > 0
		for _, id := range slices.Sorted(maps.Keys(a.channels)) {
			channel := a.channels[id]
			last, knows := i.Told[id]
			wanted := i.State == Firing && !silenced && channel.takes(i.Labels, slices.Contains(p.Channels, id), i.Server)
			n.Refresh = knows && i.State == Firing && channel.Type == notify.Alertmanager
			owed := wanted && (!knows || p.repeat > 0 && now.Sub(last) >= p.repeat) || knows && i.State == Resolved || n.Refresh && now.Sub(last) >= notify.RefreshInterval
			if owed {
				notices[id], last = append(notices[id], n), now
			}
			if i.State == Firing && (knows || owed) {
				told[id] = last
			}
		}
		alerts[index].Told = told
	}
	return notices
}
