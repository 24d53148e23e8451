package notify

import (
	"context"
	"time"

	"github.com/tarnhq/tarn/internal/control/store"
)

// What has become of a notice.
const (
	waiting = "waiting"
	sent    = "sent"
	failed  = "failed"
)

const (
	// maxWaiting bounds a channel's queue. Beyond it the oldest notices fail.
	maxWaiting = 5000
	// maxFinished is how many of a channel's latest notices stay to be looked at, for at most maxFinishedAge.
	maxFinished    = 200
	maxFinishedAge = 30 * 24 * time.Hour
)

// Delivery is a notice for one channel.
type Delivery struct {
	ID          string    `json:"id"`
	Channel     string    `json:"channel"`
	Notice      Notice    `json:"notice"`
	Status      string    `json:"status" enum:"waiting,sent,failed"`
	Attempts    int       `json:"attempts"`
	Failure     string    `json:"failure,omitempty" doc:"Why the last attempt failed"`
	Created     time.Time `json:"created"`
	LastAttempt time.Time `json:"last_attempt,omitzero" required:"false"`
	NextAttempt time.Time `json:"next_attempt,omitzero" required:"false"`

	channelVersion int64
}

const (
	selectDeliveries = "SELECT id, channel_id, notice, status, attempts, failure, created, last_attempt, next_attempt, channel_version FROM alert_outbox"
	ofChannel        = " WHERE tenant = $1 AND channel_id = $2"
	waitingOfChannel = ofChannel + " AND status = '" + waiting + "'"
)

func (d *Delivery) targets() []any {
	return []any{
		&d.ID, &d.Channel, store.JSON{Of: &d.Notice}, &d.Status, &d.Attempts, &d.Failure,
		store.Micros{Time: &d.Created}, store.Micros{Time: &d.LastAttempt}, store.Micros{Time: &d.NextAttempt}, &d.channelVersion,
	}
}

// Enqueue adds notices to a channel's queue, as part of the change that they speak of.
func Enqueue(ctx context.Context, tx store.Tx, tenant, channel string, notices []Notice) error {
	place, _, err := store.First(ctx, tx, store.Only[int64], "SELECT coalesce(max(place), 0) FROM alert_outbox"+ofChannel, tenant, channel)
	if err != nil {
		return err
	}
	for _, n := range notices {
		if n.Refresh {
			// A notice that is still waiting will say as much.
			_, queued, err := store.First(ctx, tx, store.Only[string], "SELECT id FROM alert_outbox"+waitingOfChannel+" AND alert_id = $3 LIMIT 1", tenant, channel, n.Alert)
			if err != nil {
				return err
			}
			if queued {
				continue
			}
		}
		place++
		if _, err := tx.Do(ctx, "INSERT INTO alert_outbox VALUES ($1, $2, $3, $4, $5, $6, $7, 0, '', $8, NULL, 0, NULL)",
			store.NewID(), tenant, channel, place, n.Alert, store.JSON{Of: n}, waiting, store.At(time.Now())); err != nil {
			return err
		}
	}
	_, err = tx.Do(ctx, "UPDATE alert_outbox SET status = $3, failure = $4, next_attempt = NULL"+waitingOfChannel+
		" AND place <= (SELECT place FROM alert_outbox"+waitingOfChannel+" ORDER BY place DESC LIMIT 1 OFFSET $5)",
		tenant, channel, failed, "too many notices were waiting", maxWaiting)
	if err != nil {
		return err
	}
	_, err = tx.Do(ctx, "DELETE FROM alert_outbox"+ofChannel+" AND status <> $3 AND place <= (SELECT place FROM alert_outbox"+
		ofChannel+" AND status <> $3 ORDER BY place DESC LIMIT 1 OFFSET $4)", tenant, channel, waiting, maxFinished)
	return err
}

// Trim forgets old deliveries, those of deleted channels among them.
func Trim(ctx context.Context, tx store.Tx, now time.Time) error {
	_, err := tx.Do(ctx, "DELETE FROM alert_outbox WHERE status <> $1 AND created < $2", waiting, store.At(now.Add(-maxFinishedAge)))
	return err
}

// Deliveries lists a channel's latest notices, newest first.
func Deliveries(ctx context.Context, db store.Querier, tenant, channel string) ([]Delivery, error) {
	return store.Collect(ctx, db, (*Delivery).targets, selectDeliveries+ofChannel+" ORDER BY place DESC, id DESC LIMIT $3", tenant, channel, maxFinished)
}

// Health is how a channel's deliveries are going.
type Health struct {
	Channel     string    `json:"channel"`
	Waiting     int       `json:"waiting"`
	LastAttempt time.Time `json:"last_attempt,omitzero" required:"false"`
	Failure     string    `json:"failure,omitempty" doc:"Why that attempt failed, if it did"`
}

// HealthOf describes each channel of a tenant that has had a notice.
func HealthOf(ctx context.Context, db store.Querier, tenant string) ([]Health, error) {
	return store.Collect(ctx, db, func(h *Health) []any {
		return []any{&h.Channel, &h.Waiting, store.Micros{Time: &h.LastAttempt}, &h.Failure}
	}, `SELECT channel_id, queued, last_attempt, failure FROM (
			SELECT channel_id, last_attempt, failure, count(CASE WHEN status = $2 THEN 1 END) OVER (PARTITION BY channel_id) AS queued,
				row_number() OVER (PARTITION BY channel_id ORDER BY coalesce(last_attempt, 0) DESC) AS recency
			FROM alert_outbox WHERE tenant = $1) AS ranked
		WHERE recency = 1 ORDER BY channel_id`, tenant, waiting)
}
