package question

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

// The names of the kinds about spans.
const (
	TraceByID   = "Trace by id, ms"
	TraceSearch = "Trace search, ms"
	SpanGroups  = "Spans grouped by a promoted attribute, ms"

	GrowingTraceByID = "Growth: trace by id, ms"
	GrowingSearch    = "Growth: search of the last 15 minutes, ms"
	GrowingOverview  = "Growth: overview of the last 15 minutes, ms"
)

// A span is one that the subject holds.
type span struct {
	ptrace.Span
	service string
}

func (s Subject) sampleSpans(count int) (sampled []span, err error) {
	for number := range count {
		request, random, err := s.sample(number)
		if err != nil {
			return nil, err
		}
		at := random.IntN(request.Records())
		resource := request.Slice(at, at+1).Traces.ResourceSpans().At(0)
		sampled = append(sampled, span{resource.ScopeSpans().At(0).Spans().At(0), serviceOf(resource.Resource())})
	}
	return sampled, nil
}

// about asks of each span once. The first few warm up.
func (s Subject) about(name string, spans []span, word func(span, int) [2]Query) Kind {
	kind := newKind(name, spans, 0, word)
	kind.warmUps = s.Timed
	return kind
}

func (s Subject) spanKeys(limit int) []string {
	return groupingKeys(func(yield func(pcommon.Map) bool) {
		for _, request := range s.Load.Input.Requests {
			for span := range otlpdata.AllSpans(request.Traces) {
				if !yield(span.Attributes()) {
					return
				}
			}
		}
	}, limit)
}

// Traces is for Tarn and Jaeger, which are both asked through Jaeger's API.
func Traces(s Subject) ([]Kind, error) {
	spans, err := s.sampleSpans((1 + lookUps) * s.Timed)
	if err != nil {
		return nil, err
	}
	keys := s.spanKeys(20)
	return []Kind{
		s.about(TraceByID, spans, func(like span, _ int) [2]Query {
			return askJaeger("traces/"+like.TraceID().String(), nil, readJaegerTrace)
		}),
		s.about(TraceSearch, spans[:3*s.Timed], func(like span, number int) [2]Query {
			wanted := search{service: like.service, period: s.period(number)}
			switch number % 3 {
			case 1:
				wanted.operation = like.Name()
			case 2:
				for _, key := range keys {
					if value, ok := like.Attributes().Get(key); ok && wanted.key == "" {
						wanted.key, wanted.value = key, value.AsString()
					}
				}
			}
			return askJaeger("traces", wanted.args(), wanted.read)
		}),
	}, nil
}

func askJaeger(route string, args url.Values, read func([]byte) Answer) [2]Query {
	return [2]Query{{route: "/jaeger/api/" + route, args: args, read: read}, {route: "/api/" + route, args: args, read: read}}
}

func readJaegerTrace(reply []byte) Answer {
	answer := Answer{}
	for _, span := range listAt(reply, "data.0.spans") {
		answer[span.Get("[traceID,spanID,operationName,startTime,duration]").Raw] = span.Get("tags.#").Float()
	}
	return answer
}

// A search has no bound on duration, because Jaeger's Badger store lets a different span meet that.
type search struct {
	period
	service, operation, key, value string
}

func (s search) args() url.Values {
	args := url.Values{
		"service": {s.service}, "limit": {"20"},
		"start": {strconv.FormatInt(s.from.UnixMicro(), 10)}, "end": {strconv.FormatInt(s.to.UnixMicro(), 10)},
	}
	if s.operation != "" {
		args.Set("operation", s.operation)
	}
	if s.key != "" {
		tags, _ := json.Marshal(map[string]string{s.key: s.value}) // Strings always encode.
		args.Set("tags", string(tags))
	}
	return args
}

// read dates each trace by its newest matching span, as both systems do to choose among them.
func (s search) read(reply []byte) Answer {
	var hits []hit
	for _, trace := range listAt(reply, "data") {
		processes, spans := trace.Get("processes").Map(), trace.Get("spans").Array()
		h := hit{what: fmt.Sprint(trace.Get("traceID"), " of ", len(spans), " spans")}
		for _, span := range spans {
			if s.matches(span, processes[span.Get("processID").String()]) {
				h.at = max(h.at, span.Get("startTime").Int())
			}
		}
		hits = append(hits, h)
	}
	return newestHits(hits)
}

func (s search) matches(span, process gjson.Result) bool {
	isTag := func(tag gjson.Result) bool {
		return tag.Get("key").String() == s.key && tag.Get("value").String() == s.value
	}
	return process.Get("serviceName").String() == s.service && span.Get("startTime").Int() <= s.to.UnixMicro() &&
		(s.operation == "" || span.Get("operationName").String() == s.operation) &&
		(s.key == "" || slices.ContainsFunc(span.Get("tags").Array(), isTag))
}

// Promoted sets Tarn's aggregate, which reads promoted columns, against SQL over the JSON in the same files.
func Promoted(s Subject) Kind {
	return newKind(SpanGroups, s.spanKeys(3), (s.Timed+1)/2, func(key string, number int) [2]Query {
		p := s.period(number)
		sql := fmt.Sprintf("SELECT attributes->>'%s', count(*) FROM spans WHERE time >= '%s' AND time < '%s' GROUP BY 1", key, stamp(p.from), stamp(p.to))
		return [2]Query{p.countBy("spans", key), {sql: sql, read: readCounts("rows", "0", "1")}}
	})
}

// Growth is for Tarn alone, and should take no longer in a large lake than in a small one.
func Growth(s Subject) ([]Kind, error) {
	spans, err := s.sampleSpans((1 + lookUps) * s.Timed)
	if err != nil {
		return nil, err
	}
	filters := []string{fmt.Sprintf("service=%q", s.busiestServices()[0]), "duration>100ms", "status=error"}
	return []Kind{
		s.about(GrowingTraceByID, spans, func(like span, _ int) [2]Query {
			return [2]Query{{route: "/api/v1/traces/" + like.TraceID().String(), read: like.readFromTrace}}
		}),
		newKind(GrowingSearch, filters, 2*s.Timed, func(filter string, number int) [2]Query {
			return [2]Query{s.lately(number).searchTraces(filter)}
		}),
		newKind(GrowingOverview, make([]struct{}, 3), 2*s.Timed, func(_ struct{}, number int) [2]Query {
			return [2]Query{s.lately(number).overview()}
		}),
	}, nil
}

// readFromTrace finds nothing unless the trace has this span.
func (s span) readFromTrace(reply []byte) Answer {
	answer := Answer{}
	for _, found := range listAt(reply, fmt.Sprintf("spans.#(span_id==%q)#", s.SpanID())) {
		answer[found.Get("name").String()]++
	}
	return answer
}

func (s Subject) busiestServices() []string {
	counts := map[string]int{}
	for _, request := range s.Load.Input.Requests {
		for _, resource := range request.Traces.ResourceSpans().All() {
			for _, scope := range resource.ScopeSpans().All() {
				counts[serviceOf(resource.Resource())] += scope.Spans().Len()
			}
		}
	}
	return mostCounted(counts, 3)
}

func (p period) searchTraces(filter string) Query {
	return p.ask("traces", url.Values{"filter": {filter}}, readCounts("traces", "trace_id", "span_count"))
}

func (p period) overview() Query {
	return p.ask("services", url.Values{}, readCounts("services", "name", "spans"))
}

// Dashboard gives a function for the numbered panel, as it would be asked once so many requests have been sent.
func Dashboard(s Subject) func(number, requests int) Query {
	services := s.busiestServices()
	return func(number, requests int) Query {
		p, service := Subject{Load: s.Load, Requests: requests}.lately(number), services[number%len(services)]
		ofService := fmt.Sprintf("service=%q", service)
		panels := []Query{
			p.overview(),
			p.ask("services/operations", url.Values{"service": {service}}, nil),
			p.ask("aggregate", url.Values{"signal": {"spans"}, "group_by": {"service"}, "step": {"1m"}}, nil),
			p.ask("aggregate", url.Values{"signal": {"spans"}, "filter": {ofService}, "measure": {"p99(duration)"}, "step": {"1m"}}, nil),
			p.searchTraces(ofService + " status=error"),
		}
		return panels[number%len(panels)]
	}
}
