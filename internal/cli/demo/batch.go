package demo

import (
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

// Batch is the telemetry of a stretch of time. As with a real SDK, a span may come in an
// earlier batch than its parent.
type Batch struct {
	Traces  ptrace.Traces
	Logs    plog.Logs
	Metrics pmetric.Metrics
}

// Requests has one for each signal.
func (b Batch) Requests() []otlpdata.Request {
	return []otlpdata.Request{otlpdata.FromTraces(b.Traces), otlpdata.FromLogs(b.Logs), otlpdata.FromMetrics(b.Metrics)}
}

// batchBuilder groups records by resource and scope.
type batchBuilder struct {
	Batch
	spans map[*instance]ptrace.ScopeSpansSlice
	logs  map[*instance]plog.LogRecordSlice
}

func newBatchBuilder() *batchBuilder {
	return &batchBuilder{
		Batch: Batch{Traces: ptrace.NewTraces(), Logs: plog.NewLogs(), Metrics: pmetric.NewMetrics()},
		spans: map[*instance]ptrace.ScopeSpansSlice{},
		logs:  map[*instance]plog.LogRecordSlice{},
	}
}

func (b *batchBuilder) addSpan(s *span) {
	scopes, found := b.spans[s.instance]
	if !found {
		group := b.Traces.ResourceSpans().AppendEmpty()
		s.instance.resource.CopyTo(group.Resource())
		scopes = group.ScopeSpans()
		b.spans[s.instance] = scopes
	}
	s.data.MoveTo(spansOfScope(scopes, s.scope).AppendEmpty())
}

func spansOfScope(scopes ptrace.ScopeSpansSlice, name string) ptrace.SpanSlice {
	for _, scope := range scopes.All() {
		if scope.Scope().Name() == name {
			return scope.Spans()
		}
	}
	scope := scopes.AppendEmpty()
	scope.Scope().SetName(name)
	return scope.Spans()
}

func (b *batchBuilder) addLog(line logLine) {
	records, found := b.logs[line.instance]
	if !found {
		group := b.Logs.ResourceLogs().AppendEmpty()
		line.instance.resource.CopyTo(group.Resource())
		scope := group.ScopeLogs().AppendEmpty()
		scope.Scope().SetName(line.instance.service.scope(manual))
		records = scope.LogRecords()
		b.logs[line.instance] = records
	}
	line.data.MoveTo(records.AppendEmpty())
}
