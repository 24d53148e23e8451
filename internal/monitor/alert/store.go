package alert

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/store"
	"github.com/tarnhq/tarn/internal/monitor/notify"
)

// valueAge is how old the stored value of an alert may get. Only that is written while nothing changes.
const valueAge = time.Minute

type ruleKey struct{ tenant, id string }

// stored is a row of alert_state. A rule that has none has the revision 0.
type stored struct {
	standing
	id       string
	revision int64
}

const selectStates = "SELECT rule_id, revision, state FROM alert_state WHERE tenant = $1"

func (s *stored) targets() []any { return []any{&s.id, &s.revision, store.JSON{Of: &s.standing}} }

var errOvertaken = errors.New("another evaluation of the rule came first")

// move takes a rule from its stored standing to the next, and gives that.
// The standing, its history and its notices are written in one transaction, or none is.
func (s *Service) move(ctx context.Context, p *plan, now time.Time, step func(standing) (standing, []change)) (standing, error) {
	before, _, err := store.First(ctx, s.db, (*stored).targets, selectStates+" AND rule_id = $2", p.tenant, p.id)
	if err != nil {
		return standing{}, err
	}
	after, changes := step(before.standing)
	var notices map[string][]notify.Notice
	if slices.ContainsFunc(after.Alerts, func(i instance) bool { return i.State == Firing || len(i.Told) > 0 }) {
		listeners, err := s.audience(ctx, p.tenant, now)
		if err != nil {
			return after, err
		}
		after.Alerts = slices.Clone(after.Alerts)
		notices = listeners.announce(p, after.Alerts, s.options.SiteURL(), now)
	}
	if len(changes)+len(notices) == 0 && !after.isNews(before.standing, now) {
		return after, nil
	}
	after.Saved = now
	err = s.db.Change(ctx, func(tx store.Tx) error {
		if err := save(ctx, tx, ruleKey{p.tenant, p.id}, before.revision, after); err != nil {
			return err
		}
		for _, channel := range slices.Sorted(maps.Keys(notices)) {
			if err := notify.Enqueue(ctx, tx, p.tenant, channel, notices[channel]); err != nil {
				return err
			}
		}
		return record(ctx, tx, ruleKey{p.tenant, p.id}, after.Name, changes)
	})
	if len(notices) > 0 {
		s.sender.Wake()
	}
	return after, err
}

// isNews reports a difference that is worth a write, though no state has changed.
func (s standing) isNews(before standing, now time.Time) bool {
	same := func(a, b instance) bool { return a.ID == b.ID && len(a.Told) == len(b.Told) }
	if s.Rule != before.Rule || s.Health != before.Health || !slices.EqualFunc(s.Alerts, before.Alerts, same) {
		return true
	}
	sameWords := func(a, b instance) bool { return a.Summary == b.Summary }
	return now.Sub(before.Saved) >= valueAge && (s.Failure != before.Failure || s.Omitted != before.Omitted || !slices.EqualFunc(s.Alerts, before.Alerts, sameWords))
}

// save removes the row of a retired rule. The revision keeps two evaluators, as when a lease
// changes hands, from both announcing the same change.
func save(ctx context.Context, tx store.Tx, key ruleKey, revision int64, next standing) (err error) {
	var written int64
	switch state := (store.JSON{Of: next}); {
	case next.Rule == "":
		written, err = tx.Do(ctx, "DELETE FROM alert_state WHERE tenant = $1 AND rule_id = $2 AND revision = $3", key.tenant, key.id, revision)
	case revision == 0:
		written, err = tx.Do(ctx, "INSERT INTO alert_state VALUES ($1, $2, 1, $3) ON CONFLICT DO NOTHING", key.tenant, key.id, state)
	default:
		written, err = tx.Do(ctx, "UPDATE alert_state SET revision = revision + 1, state = $4 WHERE tenant = $1 AND rule_id = $2 AND revision = $3", key.tenant, key.id, revision, state)
	}
	if err == nil && written == 0 {
		return errOvertaken
	}
	return err
}

func (s *Service) audience(ctx context.Context, tenant string, now time.Time) (audience, error) {
	channels, err := s.Channels.List(access.With(ctx, access.Caller{Tenant: tenant}))
	if err != nil {
		return audience{}, err
	}
	silences, err := silencesEndingAfter(ctx, s.db, tenant, now)
	return newAudience(channels, silences, now), err
}
