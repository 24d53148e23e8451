package notify

import (
	"cmp"
	"context"

	"github.com/tarnhq/tarn/internal/base/printable"
)

const (
	pagerDutyURL          = "https://events.pagerduty.com/v2/enqueue"
	pagerDutySummaryLimit = 1024
)

// sendPagerDuty uses the Events API v2, whose severities include Tarn's.
func sendPagerDuty(ctx context.Context, c Channel, _ string, n Notice) error {
	event := map[string]any{"routing_key": c.RoutingKey, "dedup_key": n.Alert, "event_action": "resolve"}
	if n.Status == Firing {
		event["event_action"] = "trigger"
		event["client"] = "Tarn"
		event["payload"] = map[string]any{
			"summary":  shorten(n.title()+": "+printable.String(n.Summary), pagerDutySummaryLimit),
			"source":   printable.String(cmp.Or(n.Labels["service"], "tarn")),
			"severity": n.Labels[SeverityLabel], "timestamp": n.StartsAt,
			"custom_details": map[string]any{"labels": n.Labels, "value": n.Value, "description": n.Description},
		}
		if n.Link != "" {
			event["client_url"] = n.Link
			event["links"] = []map[string]string{{"href": n.Link, "text": "Open in Tarn"}}
		}
	}
	return postJSON(ctx, cmp.Or(c.URL, pagerDutyURL), nil, event)
}
