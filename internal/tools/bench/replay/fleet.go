package replay

import (
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

const timeOfPoint, doubleOfPoint, intOfPoint = 3, 4, 6

// pointsOfMetric leads to those of a gauge and of a sum.
var pointsOfMetric = []path{{5, 1}, {7, 1}}

// A scrape has one point of each series of the input. Until it is rendered, a point's time is its place in series, counted from 1.
type scrape struct {
	metrics pmetric.Metrics
	series  []*series

	scopes   map[string]pmetric.MetricSlice
	families map[string]pmetric.NumberDataPointSlice
	known    map[string]*series
}

// NumberPoints gives the points of a gauge or a cumulative sum, and whether they only rise.
// Other kinds are not replayed, since stores differ in how many rows they make of them.
func NumberPoints(metric pmetric.Metric) (points pmetric.NumberDataPointSlice, counter bool) {
	switch {
	case metric.Type() == pmetric.MetricTypeGauge:
		return metric.Gauge().DataPoints(), false
	case metric.Type() == pmetric.MetricTypeSum && metric.Sum().AggregationTemporality() == pmetric.AggregationTemporalityCumulative:
		return metric.Sum().DataPoints(), metric.Sum().IsMonotonic()
	}
	return pmetric.NewNumberDataPointSlice(), false
}

func (s *scrape) add(resource pcommon.Resource, scope pcommon.InstrumentationScope, metric pmetric.Metric) {
	points, counter := NumberPoints(metric)
	sender := senderOf(resource, scope)
	for _, p := range points.All() {
		if p.ValueType() == pmetric.NumberDataPointValueTypeEmpty {
			continue
		}
		key := fmt.Sprint(sender, metric.Name(), p.Attributes().AsRaw())
		if s.known[key] == nil {
			s.known[key] = newSeries(p, counter)
			s.series = append(s.series, s.known[key])
			copied := s.family(sender, resource, scope, metric).AppendEmpty()
			p.CopyTo(copied)
			copied.SetTimestamp(pcommon.Timestamp(len(s.series)))
			copied.Exemplars().RemoveIf(func(pmetric.Exemplar) bool { return true })
		}
		s.known[key].observe(p)
	}
}

// family is where the scrape keeps a metric's points.
func (s *scrape) family(sender string, resource pcommon.Resource, scope pcommon.InstrumentationScope, metric pmetric.Metric) pmetric.NumberDataPointSlice {
	if _, known := s.scopes[sender]; !known {
		newResource := s.metrics.ResourceMetrics().AppendEmpty()
		resource.CopyTo(newResource.Resource())
		newScope := newResource.ScopeMetrics().AppendEmpty()
		scope.CopyTo(newScope.Scope())
		s.scopes[sender] = newScope.Metrics()
	}
	key := sender + metric.Name()
	if _, known := s.families[key]; !known {
		copied := s.scopes[sender].AppendEmpty()
		metric.CopyTo(copied)
		s.families[key], _ = NumberPoints(copied)
		s.families[key].RemoveIf(func(pmetric.NumberDataPoint) bool { return true })
	}
	return s.families[key]
}

// appendHost adds the scrape to a batch, as if another machine had made it.
func (s *scrape) appendHost(batch pmetric.Metrics, host int) {
	name := fmt.Sprintf("host-%03d", host)
	for _, resource := range s.metrics.ResourceMetrics().All() {
		copied := batch.ResourceMetrics().AppendEmpty()
		resource.CopyTo(copied)
		attributes, instance := copied.Resource().Attributes(), name
		if original, ok := attributes.Get("service.instance.id"); ok {
			instance += "/" + original.AsString()
		}
		attributes.PutStr("service.instance.id", instance)
		attributes.PutStr("host.name", name)
		if _, ok := attributes.Get("service.name"); !ok {
			attributes.PutStr("service.name", "host")
		}
	}
}

// fleetTemplates gives the input's series to as many hosts as make RowsPerSecond. A pass is one scrape of them all.
func fleetTemplates(requests []otlpdata.Request) ([]template, time.Duration, error) {
	s := scrape{
		metrics: pmetric.NewMetrics(), scopes: map[string]pmetric.MetricSlice{},
		families: map[string]pmetric.NumberDataPointSlice{}, known: map[string]*series{},
	}
	for _, request := range requests {
		for _, resource := range request.Metrics.ResourceMetrics().All() {
			for _, scope := range resource.ScopeMetrics().All() {
				for _, metric := range scope.Metrics().All() {
					s.add(resource.Resource(), scope.Scope(), metric)
				}
			}
		}
	}
	if len(s.series) == 0 {
		return nil, 0, errors.New("there is no gauge or cumulative sum to replay")
	}
	hostsPerBatch := (batchRows + len(s.series) - 1) / len(s.series)
	batches := max(1, int(RowsPerSecond*scrapeInterval.Seconds()/float64(hostsPerBatch*len(s.series))+0.5))
	templates := make([]template, batches)
	for i := range templates {
		batch := pmetric.NewMetrics()
		for host := range hostsPerBatch {
			s.appendHost(batch, i*hostsPerBatch+host)
		}
		body, err := otlpdata.FromMetrics(batch).MarshalProto()
		if err != nil {
			return nil, 0, err
		}
		templates[i] = s.locate(body, i, scrapeInterval/time.Duration(batches))
	}
	return templates, scrapeInterval, nil
}

// locate makes the template of a batch, whose scrapers run one after another within its slot of the pass.
func (s *scrape) locate(body []byte, batch int, slot time.Duration) template {
	t := template{body: body, reach: time.Duration(batch+1) * slot}
	for scope := range (field{bytes: body}).all(recordsOfRequest[:2]...) {
		scraper := scramble(uint64(batch)<<32 | uint64(scope.at))
		phase := time.Duration(batch)*slot + (slot-scrapeJitter)*time.Duration(scope.at)/time.Duration(len(body))
		for metric := range scope.all(recordsOfRequest[2]) {
			for _, p := range metric.collect(pointsOfMetric) {
				at, value := p.first(timeOfPoint), p.collect([]path{{doubleOfPoint}, {intOfPoint}})[0]
				t.points = append(t.points, point{at.at, value.at, s.series[at.fixed64()-1], scramble(scraper + uint64(p.at)), scraper, phase})
			}
		}
	}
	t.rows = len(t.points)
	return t
}
