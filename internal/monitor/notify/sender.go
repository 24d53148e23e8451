package notify

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/meter"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/documents"
	"github.com/tarnhq/tarn/internal/control/store"
)

const (
	// A failed notice waits twice as long each time, up to maxBackOff, and is given up at giveUpAge.
	maxBackOff = 2 * time.Minute
	giveUpAge  = 24 * time.Hour
	// maxRetryAfter bounds what a receiver can ask for.
	maxRetryAfter = 15 * time.Minute
	// pollInterval is how soon a channel that was changed on another node is tried again.
	pollInterval = 5 * time.Second
)

// Sender empties the outbox. Each channel has a goroutine while it has notices, so a dead one delays no other.
// An alert's notices reach a channel in order, at least once: a crash between a send and its record repeats it.
//
// Nothing is locked. Run alone owns the state of every queue: it hands a copy to the goroutine that drains
// that queue, and takes it back over a channel.
type Sender struct {
	db       *store.Store
	channels *documents.Collection[Channel]
	logger   *zap.Logger
	attempts *meter.Counter
	wake     chan struct{}
	// firstBackOff is shorter in tests.
	firstBackOff time.Duration
}

// NewSender returns a sender that does nothing until Run.
func NewSender(db *store.Store, channels *documents.Collection[Channel], logger *zap.Logger, metrics *meter.Registry) *Sender {
	return &Sender{
		db: db, channels: channels, logger: logger, wake: make(chan struct{}, 1), firstBackOff: time.Second,
		attempts: metrics.Counter("tarn_alert_notices_total", "Attempts to send a notice, by channel type and result: sent, waiting (for a retry) or failed.", "type", "result"),
	}
}

// Wake says that a notice has been enqueued, or a channel changed.
func (s *Sender) Wake() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// queue names one channel's notices.
type queue struct{ tenant, channel string }

// queueState is the back-off of a whole queue, so that a dead channel costs the same however many notices wait.
type queueState struct {
	// busy says that a goroutine is draining the queue.
	busy bool
	// failures counts the attempts that have failed in a row, with this version of the channel. A new version starts afresh.
	failures int
	version  int64
	// until is when the back-off ends. Nothing is sent before it.
	until time.Time
	// due is when to drain the queue next, or zero for at once. It can come before until, to see whether the channel has changed.
	due time.Time
}

// checkBy makes the queue due no later than a time, and within pollInterval.
func (p *queueState) checkBy(at time.Time) {
	at = earlier(at, time.Now().Add(pollInterval))
	if p.due.IsZero() || at.Before(p.due) {
		p.due = at
	}
}

// Run sends until ctx ends. Of the processes that share a database, one at a time may run it.
func (s *Sender) Run(ctx context.Context) {
	defer client.CloseIdleConnections() // each has goroutines, which would outlive the extension
	type report struct {
		queue
		queueState
	}
	var workers sync.WaitGroup
	defer workers.Wait()
	states := map[queue]queueState{}
	reports := make(chan report)
	for {
		queues, err := store.Collect(ctx, s.db, func(q *queue) []any { return []any{&q.tenant, &q.channel} },
			"SELECT DISTINCT tenant, channel_id FROM alert_outbox WHERE status = $1", waiting)
		s.logOutboxFailure(ctx, err)
		wait := pollInterval
		for _, q := range queues {
			p := states[q]
			if time.Now().Before(p.due) {
				wait = min(wait, time.Until(p.due))
			} else if !p.busy {
				states[q] = queueState{busy: true}
				workers.Go(func() {
					if err := s.drain(ctx, q, &p); err != nil {
						s.logOutboxFailure(ctx, err)
						p.due = time.Now().Add(pollInterval)
					}
					select {
					case reports <- report{q, p}:
					case <-ctx.Done():
					}
				})
			}
		}
		select {
		case <-ctx.Done():
			return
		case r := <-reports:
			states[r.queue] = r.queueState
			if r.failures == 0 && r.due.IsZero() {
				delete(states, r.queue)
			}
		case <-s.wake:
			for q, p := range states {
				p.due = time.Time{}
				states[q] = p
			}
		case <-time.After(wait):
		}
	}
}

func (s *Sender) logOutboxFailure(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		s.logger.Warn("The outbox of alerts could not be read or written. It will be tried again.", zap.Error(err))
	}
}

// drain sends what is due until one attempt fails, and notes in p when to come back.
func (s *Sender) drain(ctx context.Context, q queue, p *queueState) error {
	p.due = time.Time{}
	channel, err := s.channels.Get(access.With(ctx, access.Caller{Tenant: q.tenant}), q.channel)
	if errs.KindOf(err) == errs.NotFound {
		// The channel was deleted, and its notices go with it.
		*p = queueState{}
		return s.db.Change(ctx, func(tx store.Tx) error {
			_, err := tx.Do(ctx, "DELETE FROM alert_outbox"+ofChannel, q.tenant, q.channel)
			return err
		})
	}
	if err != nil {
		return err
	}
	if channel.Version != p.version {
		*p = queueState{version: channel.Version}
	}
	if time.Now().Before(p.until) {
		p.checkBy(p.until)
		return nil
	}
	// Only each alert's first notice may go. Those tried least come first, so one that always fails holds up no other.
	heads, err := store.Collect(ctx, s.db, (*Delivery).targets, selectDeliveries+waitingOfChannel+
		" AND (alert_id, place) IN (SELECT alert_id, min(place) FROM alert_outbox"+waitingOfChannel+" GROUP BY alert_id) ORDER BY attempts, place", q.tenant, q.channel)
	if err != nil {
		return err
	}
	for _, d := range heads {
		if d.channelVersion == channel.Version && time.Now().Before(d.NextAttempt) {
			p.checkBy(d.NextAttempt)
			continue
		}
		failure, err := s.attempt(ctx, channel, d)
		if err != nil {
			return err
		}
		if failure != nil && !failure.Final {
			p.failures++
			p.until = time.Now().Add(s.backOff(min(p.failures, 5), failure))
			p.due = time.Time{}
			p.checkBy(p.until)
			return nil
		}
		// Coming back at once finds the alert's next notice, and any change to the channel.
		p.failures = 0
		p.due = time.Now()
	}
	if !time.Now().Before(p.due) {
		p.due = time.Time{}
	}
	return nil
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func (s *Sender) backOff(failures int, last *Failure) time.Duration {
	return max(min(s.firstBackOff<<min(failures-1, 20), maxBackOff), min(last.RetryAfter, maxRetryAfter))
}

// attempt sends a notice once, and records how that went.
func (s *Sender) attempt(ctx context.Context, channel documents.Entry[Channel], d Delivery) (*Failure, error) {
	var failure *Failure
	switch {
	case d.Notice.Server && !channel.Spec.ServerAlerts:
		failure = &Failure{Message: "the channel no longer takes alerts about the server", Final: true}
	case channel.Problem != "":
		failure = &Failure{Message: channel.Problem} // the notice waits for the key
	default:
		failure = channel.Spec.send(ctx, d.ID, d.Notice)
		if failure != nil && ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	now := time.Now()
	d.Status = sent
	d.Failure = ""
	d.NextAttempt = time.Time{}
	d.Attempts++
	if failure != nil {
		d.Status = failed
		d.Failure = failure.Message
		if !failure.Final && now.Sub(d.Created) < giveUpAge {
			d.Status = waiting
			d.NextAttempt = now.Add(s.backOff(d.Attempts, failure))
		}
		if d.Status == failed || d.Attempts == 1 {
			s.logger.Warn("A notice was not delivered.", zap.String("tenant", channel.Tenant), zap.String("channel", channel.ID),
				zap.String("cause", d.Failure), zap.Bool("will_retry", d.Status == waiting))
		}
	}
	s.attempts.Add(1, string(channel.Spec.Type), d.Status)
	// A notice that went out is recorded even while Tarn stops, or it would go out again.
	ctx = context.WithoutCancel(ctx)
	return failure, s.db.Change(ctx, func(tx store.Tx) (err error) {
		if d.Status == sent && d.Notice.Refresh {
			_, err = tx.Do(ctx, "DELETE FROM alert_outbox WHERE id = $1", d.ID)
			return err
		}
		_, err = tx.Do(ctx, "UPDATE alert_outbox SET status = $2, attempts = $3, failure = $4, last_attempt = $5, next_attempt = $6, channel_version = $7 WHERE id = $1",
			d.ID, d.Status, d.Attempts, d.Failure, store.At(now), store.At(d.NextAttempt), channel.Version)
		return err
	})
}
