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
	// lookInterval is how soon a rule that was changed in a file, or on another node, takes effect.
	lookInterval = 5 * time.Second
	// announceInterval is how soon a firing alert is sent after its silence has run out.
	announceInterval = 10 * time.Second
	retryInterval    = 2 * time.Second
	// readyPatience is how long a rule waits for the rollups before it counts as failing.
	readyPatience = 5 * time.Minute
)

// watcher evaluates one version of one rule, in a goroutine of its own.
type watcher struct {
	*Service
	plan *plan
	// version is the rule's digest.
	version string
	stop    context.CancelFunc
	nudge   chan struct{}

	slow         bool
	waitingSince time.Time
	// logged is the last failure that was logged.
	logged string
}

// evaluate keeps a watcher for each rule that is enabled, and retires the others, until ctx ends.
func (s *Service) evaluate(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	watchers, looks, trims := map[ruleKey]*watcher{}, time.Tick(lookInterval), time.Tick(trimInterval)
	for err, failing := s.follow(ctx, watchers, &running), false; ; {
		if err != nil && !failing && ctx.Err() == nil {
			s.options.Logger.Warn("The control database failed. Rules are evaluated as they last were.", zap.Error(err))
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case now := <-trims:
			err = s.trim(ctx, now)
		case <-looks:
			err = s.follow(ctx, watchers, &running)
		case <-s.wake:
			err = s.follow(ctx, watchers, &running)
			for _, w := range watchers {
				signal(w.nudge)
			}
		}
	}
}

func (s *Service) follow(ctx context.Context, watchers map[ruleKey]*watcher, running *sync.WaitGroup) error {
	rules, err := s.Rules.All(ctx)
	if err != nil {
		return err
	}
	enabled := map[ruleKey]bool{}
	for _, entry := range rules {
		key, version := ruleKey{entry.Tenant, entry.ID}, digest(entry.Spec)
		enabled[key] = !entry.Spec.Disabled
		if !enabled[key] || watchers[key] != nil && watchers[key].version == version {
			continue
		}
		if old := watchers[key]; old != nil {
			old.stop()
		}
		own, stop := context.WithCancel(ctx)
		w := &watcher{Service: s, plan: entry.Spec.planOrFailure(key), version: version, stop: stop, nudge: make(chan struct{}, 1)}
		watchers[key] = w
		running.Go(func() { w.watch(own) })
	}
	for key, w := range watchers {
		if !enabled[key] {
			w.stop()
			delete(watchers, key)
		}
	}
	known, err := store.Collect(ctx, s.db, func(k *ruleKey) []any { return []any{&k.tenant, &k.id} }, "SELECT tenant, rule_id FROM alert_state")
	for _, key := range known {
		if !enabled[key] {
			now := time.Now().UTC()
			_, retireErr := s.move(ctx, &plan{tenant: key.tenant, id: key.id}, now, func(before standing) (standing, []change) { return before.retire(now) })
			if !errors.Is(retireErr, errOvertaken) { // then the next look does it
				err = errors.Join(err, retireErr)
			}
		}
	}
	return err
}

func (w *watcher) watch(ctx context.Context) {
	var due time.Time
	for firing := false; ; {
		var after standing
		var err error
		if now := time.Now(); now.Before(due) {
			after, err = w.move(ctx, w.plan, now.UTC(), func(before standing) (standing, []change) { return before, nil })
		} else if after, err = w.evaluateAt(ctx, now); err == nil {
			due = w.moment(now).Add(w.plan.every + w.options.Delay)
		} else {
			due = time.Now().Add(retryInterval)
		}
		if err == nil {
			firing = slices.ContainsFunc(after.Alerts, func(i instance) bool { return i.State == Firing })
		} else if !errors.Is(err, errNotReady) && !errors.Is(err, errOvertaken) {
			w.log(ctx, "A rule's state could not be stored. It will be evaluated again.", err)
		}
		// A rule with nothing firing has nothing to announce before it is due.
		wait, nudge := time.Until(due), chan struct{}(nil)
		if firing {
			wait, nudge = min(wait, announceInterval), w.nudge
		}
		select {
		case <-ctx.Done():
			return
		case <-nudge:
		case <-time.After(wait):
		}
	}
}

// moment is the end of the data that an evaluation reads. It trails the present, since telemetry takes
// a while to arrive, and is a multiple of the interval, so that windows leave no gaps.
func (w *watcher) moment(now time.Time) time.Time {
	return floor(now.Add(-w.options.Delay), w.plan.every)
}

// floor counts from 1970, as the buckets of an aggregate do.
func floor(at time.Time, step time.Duration) time.Time {
	return time.Unix(0, at.UnixNano()/int64(step)*int64(step)).UTC()
}

func (w *watcher) evaluateAt(ctx context.Context, now time.Time) (standing, error) {
	r := reading{at: w.moment(now)}
	readings, err := w.readInLane(ctx, r.at)
	if !errors.Is(err, errNotReady) {
		w.waitingSince = time.Time{}
	} else if w.waitingSince.IsZero() {
		w.waitingSince = now
	}
	switch {
	case ctx.Err() != nil:
		return standing{}, ctx.Err()
	case !w.waitingSince.IsZero() && now.Sub(w.waitingSince) < readyPatience:
		return standing{}, err
	case err == nil:
		r = readings[0]
	default:
		var isOwn bool
		r.failure, isOwn = explain(err, w.options.Timeout)
		if !isOwn {
			w.log(ctx, "A rule could not be evaluated.", err)
		}
	}
	after, err := w.move(ctx, w.plan, now.UTC(), func(before standing) (standing, []change) {
		after, changes := w.plan.advance(before, r)
		after.Rule = w.version
		return after, changes
	})
	if err == nil {
		w.evaluations.Add(1, string(after.Health))
	}
	return after, err
}

// log leaves out repeats.
func (w *watcher) log(ctx context.Context, message string, err error) {
	if ctx.Err() == nil && err.Error() != w.logged {
		w.logged = err.Error()
		w.options.Logger.Warn(message, zap.String("tenant", w.plan.tenant), zap.String("rule", w.plan.id), zap.Error(err))
	}
}
