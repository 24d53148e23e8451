package otlpdata

import (
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// Slice copies the records numbered from start up to end, with their resources and scopes.
func (r Request) Slice(start, end int) Request {
	index := -1
	dropNext := func() bool {
		index++
		return index < start || index >= end
	}
	switch r.Signal {
	case Traces:
		return FromTraces(filterTraces(r.Traces, dropNext))
	case Logs:
		return FromLogs(filterLogs(r.Logs, dropNext))
	case Metrics:
		return FromMetrics(filterMetrics(r.Metrics, dropNext))
	}
	return r
}

func filterTraces(traces ptrace.Traces, dropNext func() bool) ptrace.Traces {
	kept := ptrace.NewTraces()
	traces.CopyTo(kept)
	kept.ResourceSpans().RemoveIf(func(resource ptrace.ResourceSpans) bool {
		resource.ScopeSpans().RemoveIf(func(scope ptrace.ScopeSpans) bool {
			return emptiedBy(scope.Spans(), dropNext)
		})
		return resource.ScopeSpans().Len() == 0
	})
	return kept
}

func filterLogs(logs plog.Logs, dropNext func() bool) plog.Logs {
	kept := plog.NewLogs()
	logs.CopyTo(kept)
	kept.ResourceLogs().RemoveIf(func(resource plog.ResourceLogs) bool {
		resource.ScopeLogs().RemoveIf(func(scope plog.ScopeLogs) bool {
			return emptiedBy(scope.LogRecords(), dropNext)
		})
		return resource.ScopeLogs().Len() == 0
	})
	return kept
}

func filterMetrics(metrics pmetric.Metrics, dropNext func() bool) pmetric.Metrics {
	emptied := func(metric pmetric.Metric) bool {
		switch metric.Type() {
		case pmetric.MetricTypeGauge:
			return emptiedBy(metric.Gauge().DataPoints(), dropNext)
		case pmetric.MetricTypeSum:
			return emptiedBy(metric.Sum().DataPoints(), dropNext)
		case pmetric.MetricTypeHistogram:
			return emptiedBy(metric.Histogram().DataPoints(), dropNext)
		case pmetric.MetricTypeExponentialHistogram:
			return emptiedBy(metric.ExponentialHistogram().DataPoints(), dropNext)
		case pmetric.MetricTypeSummary:
			return emptiedBy(metric.Summary().DataPoints(), dropNext)
		}
		return true
	}
	kept := pmetric.NewMetrics()
	metrics.CopyTo(kept)
	kept.ResourceMetrics().RemoveIf(func(resource pmetric.ResourceMetrics) bool {
		resource.ScopeMetrics().RemoveIf(func(scope pmetric.ScopeMetrics) bool {
			scope.Metrics().RemoveIf(emptied)
			return scope.Metrics().Len() == 0
		})
		return resource.ScopeMetrics().Len() == 0
	})
	return kept
}

type recordSlice[R any] interface {
	RemoveIf(func(R) bool)
	Len() int
}

// emptiedBy removes the records that dropNext picks, and reports whether none is left.
func emptiedBy[R any](records recordSlice[R], dropNext func() bool) bool {
	records.RemoveIf(func(R) bool { return dropNext() })
	return records.Len() == 0
}
