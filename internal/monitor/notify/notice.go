// Package notify tells people about alerts: it has the channels, their wire formats, and the outbox that retries.
package notify

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tarnhq/tarn/internal/base/printable"
)

// Status is what a notice says of its alert.
type Status string

// The statuses.
const (
	Firing   Status = "firing"
	Resolved Status = "resolved"
)

// The labels that every alert has.
const (
	NameLabel     = "alertname"
	RuleLabel     = "rule"
	SeverityLabel = "severity"
	TenantLabel   = "tenant"
)

// Notice is one message about one alert. Its labels and summary can hold telemetry, which is untrusted.
type Notice struct {
	// Alert is the same in every notice about a rule and its labels.
	Alert       string            `json:"alert"`
	Status      Status            `json:"status" enum:"firing,resolved"`
	Labels      map[string]string `json:"labels"`
	Summary     string            `json:"summary"`
	Description string            `json:"description,omitempty"`
	Value       *float64          `json:"value,omitempty"`
	StartsAt    time.Time         `json:"starts_at"`
	EndsAt      time.Time         `json:"ends_at,omitzero" required:"false"`
	Link        string            `json:"link,omitempty"`
	// Server says that the alert is about the whole server, and not one tenant.
	Server bool `json:"server,omitempty"`
	// Refresh says that the channel already knows.
	Refresh bool `json:"refresh,omitempty"`
}

// ownLabels are those that tell a rule's alerts apart, as name=value, in order.
func (n Notice) ownLabels() (pairs []string) {
	for _, name := range slices.Sorted(maps.Keys(n.Labels)) {
		if !slices.Contains([]string{NameLabel, RuleLabel, SeverityLabel, TenantLabel}, name) {
			pairs = append(pairs, printable.String(name+"="+n.Labels[name]))
		}
	}
	return pairs
}

// title is one line.
func (n Notice) title() string {
	word := string(n.Status)
	if n.Status == Firing {
		word = cmp.Or(n.Labels[SeverityLabel], word)
	}
	title := "[" + strings.ToUpper(word) + "] " + printable.String(n.Labels[NameLabel])
	if own := n.ownLabels(); len(own) > 0 {
		title += " (" + strings.Join(own, ", ") + ")"
	}
	return title
}

// body keeps each piece of telemetry on its own line, so that none can pose as another part of the message.
func (n Notice) body() string {
	const clock = "2006-01-02 15:04:05 UTC"
	lines := []string{printable.String(n.Summary), ""}
	if n.Description != "" {
		lines = append(lines, n.Description, "")
	}
	lines = append(lines, "Tenant: "+n.Labels[TenantLabel], "Started: "+n.StartsAt.UTC().Format(clock))
	if n.Status == Resolved {
		lines = append(lines, "Ended: "+n.EndsAt.UTC().Format(clock))
	}
	for _, pair := range n.ownLabels() {
		lines = append(lines, "Label: "+pair)
	}
	return strings.Join(lines, "\n")
}

// shorten cuts text to at most limit bytes.
func shorten(text string, limit int) string {
	const ellipsis = "…"
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}
