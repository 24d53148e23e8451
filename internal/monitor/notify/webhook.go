package notify

import (
	"context"
	"encoding/json"
	"maps"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// sendWebhook follows the Standard Webhooks specification.
func sendWebhook(ctx context.Context, c Channel, id string, n Notice) error {
	happened := n.StartsAt
	if n.Status == Resolved {
		happened = n.EndsAt
	}
	body, err := json.Marshal(map[string]any{"type": "alert." + n.Status, "timestamp": happened, "data": n})
	if err != nil {
		return err
	}
	signer, err := standardwebhooks.NewWebhook(c.Secret)
	if err != nil {
		return err
	}
	now := time.Now()
	signature, err := signer.Sign(id, now, body)
	if err != nil {
		return err
	}
	headers := map[string]string{
		standardwebhooks.HeaderWebhookID: id, standardwebhooks.HeaderWebhookSignature: signature,
		standardwebhooks.HeaderWebhookTimestamp: strconv.FormatInt(now.Unix(), 10),
	}
	maps.Copy(headers, c.Headers)
	return post(ctx, c.URL, headers, body)
}
