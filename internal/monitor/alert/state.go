package alert

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// State is where an alert or a rule stands.
type State string

// An alert is pending, firing or resolved. A rule's last evaluation was ok, no_data or error.
const (
	OK       State = "ok"
	Pending  State = "pending"
	Firing   State = "firing"
	Resolved State = "resolved"
	NoData   State = "no_data"
	Error    State = "error"
	// Disabled and Waiting are rules that have not been evaluated.
	Disabled State = "disabled"
	Waiting  State = "waiting"
)

const (
	// maxAlerts bounds a rule's pending and firing alerts, and apart from those its resolved ones.
	maxAlerts    = 100
	resolvedKept = time.Hour
	// errorPatience lets a query fail once or twice without waking anyone.
	errorPatience = 2 * time.Minute
)

// Alert is one group of one rule.
type Alert struct {
	ID      string            `json:"id"`
	Labels  map[string]string `json:"labels"`
	State   State             `json:"state" enum:"pending,firing,resolved"`
	Since   time.Time         `json:"since" doc:"When it came into this state"`
	Value   *float64          `json:"value,omitempty"`
	Summary string            `json:"summary"`
}

// instance is an alert with all that is remembered of it.
type instance struct {
	Alert
	// Began is when the condition began to hold, and Fired when it had held for long enough.
	Began    time.Time `json:"began"`
	Fired    time.Time `json:"fired,omitzero"`
	Evidence string    `json:"evidence,omitempty"`
	Server   bool      `json:"server,omitempty"`
	// Told is when each channel last heard that it fires. Each is owed its end.
	Told map[string]time.Time `json:"told,omitempty"`
}

// standing is all that is remembered of a rule.
type standing struct {
	// Rule is the digest of the version that was last evaluated.
	Rule    string    `json:"rule"`
	Name    string    `json:"name"`
	Server  bool      `json:"server,omitempty"`
	Health  State     `json:"health"`
	Failure string    `json:"failure,omitempty"`
	Since   time.Time `json:"since"`
	// Omitted counts the groups that met the condition beyond maxAlerts.
	Omitted int        `json:"omitted,omitempty"`
	Alerts  []instance `json:"alerts,omitempty"`
	Saved   time.Time  `json:"saved"`
}

// change is an alert's or, if it has no labels, a rule's step into another state.
type change struct {
	instance
	from State
}

// observation is a group at one evaluation.
type observation struct {
	instance
	breaches bool
	holdFor  time.Duration
}

// advance is the state machine, for evaluations and previews alike. It leaves its arguments as they are.
//
//	(none) -> pending -> firing -> resolved -> (none)
//
// Pending lasts for the rule's `for`, and ends without a trace if the condition does. A reading that
// failed moves no group's alert, nor does an empty one unless the rule says that it resolves them.
func (p *plan) advance(before standing, r reading) (after standing, changes []change) {
	seen, failure := p.observe(r)
	after = standing{Name: p.Name, Server: p.AboutServer(), Health: OK, Failure: failure, Since: before.Since, Saved: before.Saved}
	switch {
	case failure != "":
		after.Health = Error
	case len(seen) == 0 && (!p.emptyIsFine || p.NoData != resolveAlerts):
		after.Health = NoData
	}
	if after.Health != before.Health {
		after.Since = r.at
		if before.Health != "" || after.Health != OK {
			changes = append(changes, change{instance{Alert: Alert{State: after.Health, Since: r.at, Summary: after.problem()}, Server: after.Server}, before.Health})
		}
	}
	if problem, wanted := p.observeProblem(after); wanted {
		seen[problem.ID] = problem
	}
	frozen, active := after.Health == Error || after.Health == NoData && p.NoData != resolveAlerts, 0
	settle := func(last instance, o observation, found bool) {
		next := last.step(o, found, r.at)
		if next.State != last.State {
			changes = append(changes, change{next, last.State})
		}
		if next.State == Pending || next.State == Firing {
			active++
		}
		if next.State != OK && (next.State != Resolved || r.at.Sub(next.Since) < resolvedKept) {
			after.Alerts = append(after.Alerts, next)
		}
	}
	// Alerts that are active keep their places, so that a flood of groups does not make them flap.
	for _, last := range before.Alerts {
		o, found := seen[last.ID]
		switch {
		case frozen && last.Labels[problemLabel] == "":
			after.Alerts = append(after.Alerts, last)
		case last.State != Resolved || !o.breaches:
			settle(last, o, found)
			delete(seen, last.ID)
		}
	}
	for _, o := range slices.SortedFunc(maps.Values(seen), p.worstFirst) {
		if o.breaches && active >= maxAlerts {
			after.Omitted++
		} else if o.breaches {
			settle(instance{}, o, true)
		}
	}
	after.forgetOldestResolved()
	return after, changes
}

func (p *plan) worstFirst(a, b observation) int {
	badness := func(o observation) float64 { return p.Op.badness(*cmp.Or(o.Value, new(0.0))) }
	return cmp.Or(cmp.Compare(badness(b), badness(a)), cmp.Compare(a.ID, b.ID))
}

// step moves one alert. The state OK means that it is gone.
func (last instance) step(o observation, found bool, at time.Time) instance {
	next := last
	if found && last.State != Resolved {
		next.ID, next.Labels, next.Server, next.Value, next.Summary, next.Evidence = o.ID, o.Labels, o.Server, o.Value, o.Summary, o.Evidence
	}
	if at.Before(last.Since) { // the clock was set back, or the rule now reads the rollups, which trail
		at = last.Since
	}
	if last.State == "" {
		next.State, next.Since, next.Began = Pending, at, at
	}
	switch {
	case next.State == Pending && !o.breaches:
		next.State, next.Since = OK, at
	case next.State == Pending && at.Sub(next.Began) >= o.holdFor:
		next.State, next.Since, next.Fired = Firing, at, at
	case next.State == Firing && !o.breaches:
		next.State, next.Since = Resolved, at
	}
	if !found && next.State != last.State {
		next.Value, next.Summary = nil, "The query no longer has this result."
		if last.Labels[problemLabel] != "" {
			next.Summary = "The rule no longer has this problem."
		}
	}
	return next
}

func (p *plan) observe(r reading) (seen map[string]observation, failure string) {
	seen = map[string]observation{}
	for _, s := range r.samples {
		o := p.observation(p.labelsOf(s.labels))
		if _, twice := seen[o.ID]; twice {
			return map[string]observation{}, "two results have the same labels; add one that tells them apart, or aggregate them"
		}
		o.Value, o.Summary, o.breaches = &s.value, p.summary(s.value), p.Op.holds(s.value, p.threshold)
		if len(s.evidence) <= longestEvidence {
			o.Evidence = s.evidence
		}
		seen[o.ID] = o
	}
	return seen, r.failure
}

func (p *plan) observation(labels map[string]string) observation {
	server := p.AboutServer()
	return observation{instance: instance{Alert: Alert{ID: digest([]any{labels, server}), Labels: labels}, Server: server}, holdFor: p.holdFor}
}

// observeProblem gives the alert about the rule itself, if it asks for one.
func (p *plan) observeProblem(s standing) (o observation, wanted bool) {
	labels := p.labelsOf(nil)
	labels[problemLabel] = string(s.Health)
	o = p.observation(labels)
	o.breaches, o.Summary = true, s.problem()
	if s.Health == Error {
		o.holdFor = max(p.holdFor, errorPatience)
	}
	return o, s.Health == Error && p.OnError == alertAboutIt || s.Health == NoData && p.NoData == alertAboutIt
}

func (s standing) problem() string {
	switch s.Health {
	case Error:
		return "The rule cannot be evaluated: " + strings.TrimSuffix(s.Failure, ".") + "."
	case NoData:
		return "The rule's query has no result."
	}
	return "The rule is evaluated again."
}

// forgetOldestResolved spares those that a channel is still owed.
func (s *standing) forgetOldestResolved() {
	slices.SortStableFunc(s.Alerts, func(a, b instance) int { return b.Since.Compare(a.Since) })
	resolved := 0
	s.Alerts = slices.DeleteFunc(s.Alerts, func(i instance) bool {
		if i.State == Resolved {
			resolved++
		}
		return i.State == Resolved && resolved > maxAlerts && len(i.Told) == 0
	})
}

// retire ends every alert of a rule that was deleted or disabled.
func (s standing) retire(at time.Time) (after standing, changes []change) {
	after.Name = s.Name
	for _, last := range s.Alerts {
		if next := last.step(observation{}, false, at); next.State != last.State {
			next.Summary = "The rule was deleted or disabled."
			after.Alerts, changes = append(after.Alerts, next), append(changes, change{next, last.State})
		}
	}
	return after, changes
}
