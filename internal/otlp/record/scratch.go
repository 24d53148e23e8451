package record

// Scratch has one record of each kind, and reuses their memory. A Sink embeds it for its New methods.
// The zero value is ready.
type Scratch struct {
	resource Resource
	scope    Scope
	span     Span
	log      Log
	metric   Metric
	point    Point
}

// NewResource returns an empty resource.
func (s *Scratch) NewResource() *Resource {
	s.resource = Resource{Attributes: s.resource.Attributes.emptied()}
	return &s.resource
}

// NewScope returns an empty scope.
func (s *Scratch) NewScope() *Scope {
	s.scope = Scope{Attributes: s.scope.Attributes.emptied()}
	return &s.scope
}

// NewSpan returns an empty span.
func (s *Scratch) NewSpan() *Span {
	span := &s.span
	*span = Span{Attributes: span.Attributes.emptied(), Events: span.Events[:0], Links: span.Links[:0]}
	return span
}

// NewLog returns an empty log record.
func (s *Scratch) NewLog() *Log {
	log := &s.log
	*log = Log{Body: log.Body.emptied(), Attributes: log.Attributes.emptied()}
	return log
}

// NewMetric returns an empty metric.
func (s *Scratch) NewMetric() *Metric {
	s.metric = Metric{Metadata: s.metric.Metadata.emptied()}
	return &s.metric
}

// NewPoint returns an empty point of the metric that NewMetric gave.
func (s *Scratch) NewPoint() *Point {
	p := &s.point
	p.Time, p.StartTime = 0, 0
	p.Attributes = p.Attributes.emptied()
	p.Flags = 0
	p.Value = Number{}
	p.Exemplars = p.Exemplars[:0]
	if s.metric.Type != Gauge && s.metric.Type != Sum { // most points are these, and would pay for fields that they ignore
		p.Distribution = Distribution{
			Bounds:         p.Bounds[:0],
			Counts:         p.Counts[:0],
			Positive:       Buckets{Counts: p.Positive.Counts[:0]},
			Negative:       Buckets{Counts: p.Negative.Counts[:0]},
			Quantiles:      p.Quantiles[:0],
			QuantileValues: p.QuantileValues[:0],
		}
	}
	return p
}

// Release drops every reference to the last request, which a pooled sink would keep alive.
func (s *Scratch) Release() {
	s.resource = Resource{Attributes: s.resource.Attributes.released()}
	s.scope = Scope{Attributes: s.scope.Attributes.released()}
	s.log = Log{Body: s.log.Body.released(), Attributes: s.log.Attributes.released()}
	s.metric = Metric{Metadata: s.metric.Metadata.released()}

	events := reusable(s.span.Events)
	for i := range events {
		events[i] = Event{Attributes: events[i].Attributes.released()}
	}
	links := reusable(s.span.Links)
	for i := range links {
		links[i] = Link{Attributes: links[i].Attributes.released()}
	}
	s.span = Span{Attributes: s.span.Attributes.released(), Events: events[:0], Links: links[:0]}

	s.point.Attributes = s.point.Attributes.released()
	s.point.Exemplars = reusable(s.point.Exemplars)
	for i := range s.point.Exemplars {
		s.point.Exemplars[i].Attributes = s.point.Exemplars[i].Attributes.released()
	}
}

// maxReused is the longest list that is kept from one request for the next.
const maxReused = 1024

// reusable is all the memory of a list, or none if a rare request has made it large.
func reusable[T any](list []T) []T {
	if cap(list) > maxReused {
		return nil
	}
	return list[:cap(list)]
}

// extend lengthens a list by one. The new element keeps what an earlier use left in it, so that its own lists can be reused.
func extend[T any](list *[]T) *T {
	n := len(*list)
	if n == cap(*list) {
		*list = append(*list, *new(T))
	}
	*list = (*list)[:n+1]
	return &(*list)[n]
}
