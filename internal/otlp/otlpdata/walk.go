package otlpdata

import (
	"iter"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// AllSpans visits the spans of every resource and scope.
func AllSpans(traces ptrace.Traces) iter.Seq[ptrace.Span] {
	return func(yield func(ptrace.Span) bool) {
		for _, resource := range traces.ResourceSpans().All() {
			for _, scope := range resource.ScopeSpans().All() {
				for _, span := range scope.Spans().All() {
					if !yield(span) {
						return
					}
				}
			}
		}
	}
}

// AllLogRecords visits the log records of every resource and scope.
func AllLogRecords(logs plog.Logs) iter.Seq[plog.LogRecord] {
	return func(yield func(plog.LogRecord) bool) {
		for _, resource := range logs.ResourceLogs().All() {
			for _, scope := range resource.ScopeLogs().All() {
				for _, record := range scope.LogRecords().All() {
					if !yield(record) {
						return
					}
				}
			}
		}
	}
}

// AllMetrics visits the metrics of every resource and scope.
func AllMetrics(metrics pmetric.Metrics) iter.Seq[pmetric.Metric] {
	return func(yield func(pmetric.Metric) bool) {
		for _, resource := range metrics.ResourceMetrics().All() {
			for _, scope := range resource.ScopeMetrics().All() {
				for _, metric := range scope.Metrics().All() {
					if !yield(metric) {
						return
					}
				}
			}
		}
	}
}

// point is what the data points of all metric types have in common.
type point interface {
	StartTimestamp() pcommon.Timestamp
	SetStartTimestamp(pcommon.Timestamp)
	Timestamp() pcommon.Timestamp
	SetTimestamp(pcommon.Timestamp)
	Attributes() pcommon.Map
	SetFlags(pmetric.DataPointFlags)
}

func allPoints(metrics pmetric.Metrics) iter.Seq[point] {
	return func(yield func(point) bool) {
		for metric := range AllMetrics(metrics) {
			more := true
			switch metric.Type() {
			case pmetric.MetricTypeGauge:
				more = yieldPoints(metric.Gauge().DataPoints().All(), yield)
			case pmetric.MetricTypeSum:
				more = yieldPoints(metric.Sum().DataPoints().All(), yield)
			case pmetric.MetricTypeHistogram:
				more = yieldPoints(metric.Histogram().DataPoints().All(), yield)
			case pmetric.MetricTypeExponentialHistogram:
				more = yieldPoints(metric.ExponentialHistogram().DataPoints().All(), yield)
			case pmetric.MetricTypeSummary:
				more = yieldPoints(metric.Summary().DataPoints().All(), yield)
			}
			if !more {
				return
			}
		}
	}
}

func yieldPoints[P point](points iter.Seq2[int, P], yield func(point) bool) bool {
	for _, p := range points {
		if !yield(p) {
			return false
		}
	}
	return true
}
