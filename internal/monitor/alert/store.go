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

// maxValueAge is how old the stored value of an alert may get. While no state changes, a rule is written no more often than this.
const maxValueAge = time.Minute

type ruleKey struct{ tenant, id string }

// stateRow is a row of alert_state. A rule that has none has the revision 0.
type stateRow struct {
	ruleState
	id       string
	revision int64
}

const selectStates = "SELECT rule_id, revision, state FROM alert_state WHERE tenant = $1"

func (s *stateRow) targets() []any { return []any{&s.id, &s.revision, store.JSON{Of: &s.ruleState}} }

var errConcurrentEvaluation = errors.New("another evaluation of the rule came first")

// updateState reads a rule's state, applies step, routes the alerts, and returns the new state. The state, its history and its
// notices are written in one transaction, or none is. If another evaluation wrote in between, it fails with errConcurrentEvaluation.
func (s *Service) updateState(ctx context.Context, p *compiledRule, now time.Time, step func(ruleState) (ruleState, []transition)) (ruleState, error) {
	before, _, err := store.First(ctx, s.db, (*stateRow).targets, selectStates+" AND rule_id = $2", p.tenant, p.id)
	if err != nil {
		return ruleState{}, err
	}
	after, transitions := step(before.ruleState)
	var notices map[string][]notify.Notice
	if slices.ContainsFunc(after.Alerts, func(i trackedAlert) bool { return i.State == Firing || len(i.Notified) > 0 }) {
		routes, err := s.routerOf(ctx, p.tenant, now)
		if err != nil {
			return after, err
		}
		after.Alerts = slices.Clone(after.Alerts)
		notices = routes.route(p, after.Alerts, s.options.SiteURL(), now)
	}
	if len(transitions)+len(notices) == 0 && !after.needsSaving(before.ruleState, now) {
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
		return record(ctx, tx, ruleKey{p.tenant, p.id}, after.Name, transitions)
	})
	if len(notices) > 0 {
		s.sender.Wake()
	}
	return after, err
}

// needsSaving reports a difference that is worth a write, though no state has changed.
func (s ruleState) needsSaving(before ruleState, now time.Time) bool {
	same := func(a, b trackedAlert) bool { return a.ID == b.ID && len(a.Notified) == len(b.Notified) }
	if s.Rule != before.Rule || s.Health != before.Health || !slices.EqualFunc(s.Alerts, before.Alerts, same) {
		return true
	}
	if now.Sub(before.Saved) < maxValueAge {
		return false
	}
	sameSummary := func(a, b trackedAlert) bool { return a.Summary == b.Summary }
	return s.Failure != before.Failure || s.Omitted != before.Omitted || !slices.EqualFunc(s.Alerts, before.Alerts, sameSummary)
}

// save writes a rule's row, or deletes it if the rule is retired. The revision keeps two evaluators, as when a lease
// changes hands, from both sending notices of the same transition.
func save(ctx context.Context, tx store.Tx, key ruleKey, revision int64, next ruleState) (err error) {
	var written int64
	state := store.JSON{Of: next}
	switch {
	case next.Rule == "":
		written, err = tx.Do(ctx, "DELETE FROM alert_state WHERE tenant = $1 AND rule_id = $2 AND revision = $3", key.tenant, key.id, revision)
	case revision == 0:
		written, err = tx.Do(ctx, "INSERT INTO alert_state VALUES ($1, $2, 1, $3) ON CONFLICT DO NOTHING", key.tenant, key.id, state)
	default:
		written, err = tx.Do(ctx, "UPDATE alert_state SET revision = revision + 1, state = $4 WHERE tenant = $1 AND rule_id = $2 AND revision = $3", key.tenant, key.id, revision, state)
	}
	if err == nil && written == 0 {
		return errConcurrentEvaluation
	}
	return err
}

func (s *Service) routerOf(ctx context.Context, tenant string, now time.Time) (router, error) {
	channels, err := s.Channels.List(access.With(ctx, access.Caller{Tenant: tenant}))
	if err != nil {
		return router{}, err
	}
	silences, err := silencesEndingAfter(ctx, s.db, tenant, now)
	return newRouter(channels, silences, now), err
}
