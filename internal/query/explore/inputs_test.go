package explore_test

import (
	"cmp"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

// input is a span or a log as it was sent. The expectations are computed from these alone.
type input struct {
	ptrace.Span
	log                  plog.LogRecord
	attributes, resource pcommon.Map
	service, scope       string
	time                 time.Time
}

func (in input) field(key string) (string, bool) {
	value, found := in.attributes.Get(key)
	if !found {
		value, found = in.resource.Get(key)
	}
	if !found {
		return "", false
	}
	return value.AsString(), true
}

func (in input) duration() int64 { return int64(in.EndTimestamp() - in.StartTimestamp()) }

func (in input) failed() bool { return in.Status().Code() == ptrace.StatusCodeError }

func inputsOf(requests []otlpdata.Request) (all []input) {
	add := func(in input, resource pcommon.Resource, at pcommon.Timestamp) {
		name, _ := resource.Attributes().Get("service.name")
		in.resource, in.service, in.time = resource.Attributes(), name.Str(), at.AsTime()
		all = append(all, in)
	}
	for _, request := range requests {
		if request.Signal == otlpdata.Traces {
			for _, resource := range request.Traces.ResourceSpans().All() {
				for _, scope := range resource.ScopeSpans().All() {
					for _, span := range scope.Spans().All() {
						add(input{Span: span, scope: scope.Scope().Name(), attributes: span.Attributes()}, resource.Resource(), span.StartTimestamp())
					}
				}
			}
			continue
		}
		for _, resource := range request.Logs.ResourceLogs().All() {
			for _, scope := range resource.ScopeLogs().All() {
				for _, log := range scope.LogRecords().All() {
					add(input{log: log, attributes: log.Attributes()}, resource.Resource(), cmp.Or(log.Timestamp(), log.ObservedTimestamp()))
				}
			}
		}
	}
	return all
}

func where(all []input, keep func(input) bool) []input {
	return slices.DeleteFunc(slices.Clone(all), func(in input) bool { return !keep(in) })
}

func groupBy(all []input, key func(input) string) map[string][]input {
	groups := map[string][]input{}
	for _, in := range all {
		groups[key(in)] = append(groups[key(in)], in)
	}
	return groups
}

func serviceOf(in input) string { return in.service }

func traceOf(in input) string { return in.TraceID().String() }

func percentile(all []input, percent int) float64 {
	durations := make([]int64, len(all))
	for i, in := range all {
		durations[i] = in.duration()
	}
	slices.Sort(durations)
	return float64(durations[(len(durations)*percent+99)/100-1])
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
