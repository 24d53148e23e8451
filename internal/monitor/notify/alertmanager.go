package notify

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/util/strutil"

	"github.com/tarnhq/tarn/internal/base/printable"
)

const (
	// RefreshInterval is how often Alertmanager is told that an alert still fires.
	RefreshInterval = time.Minute
	// alertmanagerLease is how long it then believes so, which lets Tarn restart.
	alertmanagerLease = 10 * time.Minute
	alertmanagerPath  = "/api/v2/alerts"
)

func sendAlertmanager(ctx context.Context, c Channel, _ string, n Notice) error {
	address, err := url.Parse(c.URL)
	if err != nil {
		return &Failure{Message: "the URL is not valid"}
	}
	if !strings.HasSuffix(address.Path, alertmanagerPath) {
		address = address.JoinPath(alertmanagerPath)
	}
	if n.Status == Firing {
		n.EndsAt = time.Now().UTC().Add(alertmanagerLease)
	}
	alert := map[string]any{
		"labels": legacyLabels(n.Labels), "startsAt": n.StartsAt, "endsAt": n.EndsAt,
		"annotations": map[string]string{"summary": printable.String(n.Summary), "description": n.Description},
	}
	if n.Link != "" {
		alert["generatorURL"] = n.Link
	}
	return postJSON(ctx, address.String(), c.Headers, []any{alert})
}

// legacyLabels spells names as Alertmanager before 0.27 demands, and keeps apart those that then coincide.
func legacyLabels(labels map[string]string) map[string]string {
	renamed := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		legacy := name
		if !model.LegacyValidation.IsValidLabelName(name) {
			legacy = strutil.SanitizeFullLabelName(name)
			for labels[legacy] != "" || renamed[legacy] != "" {
				legacy += "_"
			}
		}
		renamed[legacy] = labels[name]
	}
	return renamed
}
