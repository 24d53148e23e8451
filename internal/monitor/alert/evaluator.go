package alert

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/control/store"
)

const (
	// pollInterval is how soon a rule that was changed in a file, or on another node, takes effect.
	pollInterval = 5 * time.Second
	// rerouteInterval is how soon a firing alert is sent after its silence has run out.
	rerouteInterval = 10 * time.Second
	retryInterval   = 2 * time.Second
	// readyTimeout is how long a rule waits for the rollups before it counts as failing.
	readyTimeout = 5 * time.Minute
)

// ruleRunner evaluates one version of one rule, in a goroutine of its own. A change to the rule stops it and starts another.
//
// It holds no lock and keeps no alert in memory: each evaluation reads the rule's state from the database, and writes it
// back only if its revision is unchanged. So an old runner that overlaps a new one, here or on another node, does no harm.
type ruleRunner struct {
	*Service
	rule *compiledRule
	// version is the rule's digest.
	version string
	stop    context.CancelFunc
	// reroute says that a channel or a silence has changed, so that firing alerts are routed again.
	reroute chan struct{}

	// Only the runner's own goroutine uses the fields below.

	// slow says that the last query took long, so the next one takes the slow lane.
	slow bool
	// waitingSince is when the rollups were first found not ready, or zero.
	waitingSince time.Time
	// logged is the last failure that was logged.
	logged string
}

// evaluate keeps a runner for each rule that is enabled, and retires the others, until ctx ends.
func (s *Service) evaluate(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	runners := map[ruleKey]*ruleRunner{}
	polls := time.Tick(pollInterval)
	trims := time.Tick(trimInterval)
	failing := false
	err := s.syncRunners(ctx, runners, &running)
	for {
		if err != nil && !failing && ctx.Err() == nil {
			s.options.Logger.Warn("The control database failed. Rules are evaluated as they last were.", zap.Error(err))
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case now := <-trims:
			err = s.trim(ctx, now)
		case <-polls:
			err = s.syncRunners(ctx, runners, &running)
		case <-s.wake:
			err = s.syncRunners(ctx, runners, &running)
			for _, w := range runners {
				signal(w.reroute)
			}
		}
	}
}

// syncRunners starts and stops runners until there is one for the present version of each enabled rule.
func (s *Service) syncRunners(ctx context.Context, runners map[ruleKey]*ruleRunner, running *sync.WaitGroup) error {
	rules, err := s.Rules.All(ctx)
	if err != nil {
		return err
	}
	enabled := map[ruleKey]bool{}
	for _, entry := range rules {
		if entry.Spec.Disabled {
			continue
		}
		key := ruleKey{entry.Tenant, entry.ID}
		enabled[key] = true
		version := digest(entry.Spec)
		if old := runners[key]; old != nil {
			if old.version == version {
				continue
			}
			old.stop()
		}
		own, stop := context.WithCancel(ctx)
		w := &ruleRunner{Service: s, rule: entry.Spec.compileStored(key), version: version, stop: stop, reroute: make(chan struct{}, 1)}
		runners[key] = w
		running.Go(func() { w.loop(own) })
	}
	for key, w := range runners {
		if !enabled[key] {
			w.stop()
			delete(runners, key)
		}
	}
	return s.retireOthers(ctx, enabled)
}

// retireOthers resolves the alerts, and deletes the state, of each rule that has state and is not enabled.
func (s *Service) retireOthers(ctx context.Context, enabled map[ruleKey]bool) error {
	withState, err := store.Collect(ctx, s.db, func(k *ruleKey) []any { return []any{&k.tenant, &k.id} }, "SELECT tenant, rule_id FROM alert_state")
	if err != nil {
		return err
	}
	var failures []error
	for _, key := range withState {
		if enabled[key] {
			continue
		}
		now := time.Now().UTC()
		retire := func(before ruleState) (ruleState, []transition) { return before.retire(now) }
		_, err := s.updateState(ctx, &compiledRule{tenant: key.tenant, id: key.id}, now, retire)
		if !errors.Is(err, errConcurrentEvaluation) { // then the next poll does it
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

// loop evaluates the rule whenever it is due, until ctx ends. In between, it routes any firing alerts again, since a
// silence may have ended or a reminder come due.
func (w *ruleRunner) loop(ctx context.Context) {
	var due time.Time
	firing := false
	unchanged := func(before ruleState) (ruleState, []transition) { return before, nil }
	for {
		var after ruleState
		var err error
		now := time.Now()
		if now.Before(due) {
			after, err = w.updateState(ctx, w.rule, now.UTC(), unchanged)
		} else {
			after, err = w.evaluateAt(ctx, now)
			due = w.evaluationTime(now).Add(w.rule.every + w.options.Delay)
			if err != nil {
				due = time.Now().Add(retryInterval)
			}
		}
		if err == nil {
			firing = slices.ContainsFunc(after.Alerts, func(i trackedAlert) bool { return i.State == Firing })
		} else if !errors.Is(err, errNotReady) && !errors.Is(err, errConcurrentEvaluation) {
			w.log(ctx, "A rule's state could not be stored. It will be evaluated again.", err)
		}

		// A rule with nothing firing has nothing to send before it is due.
		wait := time.Until(due)
		var reroute chan struct{}
		if firing {
			wait = min(wait, rerouteInterval)
			reroute = w.reroute
		}
		select {
		case <-ctx.Done():
			return
		case <-reroute:
		case <-time.After(wait):
		}
	}
}

// evaluationTime is the end of the data that an evaluation reads. It trails the present, since telemetry takes
// a while to arrive, and is a multiple of the interval, so that windows leave no gaps.
func (w *ruleRunner) evaluationTime(now time.Time) time.Time {
	return floor(now.Add(-w.options.Delay), w.rule.every)
}

// floor counts from 1970, as the buckets of an aggregate do.
func floor(at time.Time, step time.Duration) time.Time {
	return time.Unix(0, at.UnixNano()/int64(step)*int64(step)).UTC()
}

// evaluateAt runs the query and stores the rule's next state. A query that fails is a state too, and not an error here.
func (w *ruleRunner) evaluateAt(ctx context.Context, now time.Time) (ruleState, error) {
	r := reading{at: w.evaluationTime(now)}
	readings, err := w.readInLane(ctx, r.at)
	if !errors.Is(err, errNotReady) {
		w.waitingSince = time.Time{}
	} else if w.waitingSince.IsZero() {
		w.waitingSince = now
	}
	switch {
	case ctx.Err() != nil:
		return ruleState{}, ctx.Err()
	case !w.waitingSince.IsZero() && now.Sub(w.waitingSince) < readyTimeout:
		return ruleState{}, err
	case err == nil:
		r = readings[0]
	default:
		var isOwn bool
		r.failure, isOwn = explain(err, w.options.Timeout)
		if !isOwn {
			w.log(ctx, "A rule could not be evaluated.", err)
		}
	}
	after, err := w.updateState(ctx, w.rule, now.UTC(), func(before ruleState) (ruleState, []transition) {
		after, transitions := w.rule.advance(before, r)
		after.Rule = w.version
		return after, transitions
	})
	if err == nil {
		w.evaluations.Add(1, string(after.Health))
	}
	return after, err
}

// log leaves out an error that repeats the last one.
func (w *ruleRunner) log(ctx context.Context, message string, err error) {
	if ctx.Err() == nil && err.Error() != w.logged {
		w.logged = err.Error()
		w.options.Logger.Warn(message, zap.String("tenant", w.rule.tenant), zap.String("rule", w.rule.id), zap.Error(err))
	}
}
