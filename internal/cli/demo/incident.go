package demo

import (
	"fmt"
	"slices"
	"time"
)

// Cause is an attribute value on one service's server spans, or on their resource.
type Cause struct {
	Service, Key, Value string
}

// Incident starves the requests that carry its cause of database connections. Most of them
// wait for seconds and some time out, which slows and fails the checkouts that depend on them.
type Incident struct {
	Cause
	Start time.Time
	// End is zero for an incident that goes on.
	End time.Time
}

// DefaultIncidentAge is how long before now the default incident began.
const DefaultIncidentAge = 12 * time.Minute

// DefaultIncident is a bad release, rolled out to three of the payment service's eight instances.
func DefaultIncident(now time.Time) Incident {
	return Incident{
		Cause: Cause{Service: payment.name, Key: versionKey, Value: payment.nextVersion},
		Start: now.Add(-DefaultIncidentAge),
	}
}

// A cause must be common enough to be noticed, and leave a healthy majority to compare with.
const minCauseShare, maxCauseShare = 0.15, 0.45

// Causes lists what an incident can be blamed on. No other attribute coincides with any of them.
func Causes() []Cause {
	var causes []Cause
	for _, service := range checkoutDependencies {
		causes = append(causes, Cause{service.name, versionKey, service.nextVersion})
		for _, zone := range zones {
			causes = append(causes, Cause{service.name, zoneKey, zone})
		}
		for _, d := range slices.Concat(service.dimensions, visitorDimensions) {
			for _, c := range d.choices {
				if c.share >= minCauseShare && c.share <= maxCauseShare {
					causes = append(causes, Cause{service.name, d.key, c.value})
				}
			}
		}
	}
	return causes
}

func (i Incident) validate() error {
	switch {
	case i == Incident{}:
		return nil
	case !slices.Contains(Causes(), i.Cause):
		return fmt.Errorf("%s=%q on service %q is not among the shop's possible causes", i.Key, i.Value, i.Service)
	case !i.End.IsZero() && i.End.Before(i.Start):
		return fmt.Errorf("the incident would end %s before it starts", i.Start.Sub(i.End))
	}
	return nil
}

func (i Incident) strikes(s *span) bool {
	if s.instance.service.name != i.Service || s.clock.Before(i.Start) || (!i.End.IsZero() && !s.clock.Before(i.End)) {
		return false
	}
	value, found := s.data.Attributes().Get(i.Key)
	if !found {
		value, found = s.instance.resource.Attributes().Get(i.Key)
	}
	return found && value.Str() == i.Value
}

// rolloutTime puts harmless releases near the incident too, so that timing alone convicts none.
func (i Incident) rolloutTime(s *service) time.Time {
	if i.Cause == (Cause{s.name, versionKey, s.nextVersion}) {
		return i.Start
	}
	return i.Start.Add(-s.rolloutLead)
}
