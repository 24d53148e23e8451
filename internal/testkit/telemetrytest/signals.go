package telemetrytest

import (
	"math"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

func (g *Generator) tracesOf(size int) ptrace.Traces {
	traces := ptrace.NewTraces()
	for _, ofResource := range g.shares(size) {
		resource := traces.ResourceSpans().AppendEmpty()
		g.resource(resource, resource.Resource())
		for _, ofScope := range g.shares(ofResource) {
			scope := resource.ScopeSpans().AppendEmpty()
			g.scope(scope, scope.Scope())
			for range ofScope {
				g.span(scope.Spans().AppendEmpty())
			}
		}
	}
	return traces
}

func (g *Generator) span(span ptrace.Span) {
	span.SetStartTimestamp(g.time())
	span.SetEndTimestamp(span.StartTimestamp() + pcommon.Timestamp(Pick(g, 0, 1, g.Int64N(1e6), g.Int64N(1e10))))
	span.SetName(g.text())
	span.SetKind(ptrace.SpanKind(g.IntN(6)))
	span.Status().SetCode(ptrace.StatusCode(g.IntN(3)))
	span.Status().SetMessage(g.text())
	span.SetTraceID(g.traceID())
	span.SetSpanID(g.spanID())
	span.SetParentSpanID(g.spanID())
	span.TraceState().FromRaw(g.text())
	span.SetFlags(g.smallCount())
	span.SetDroppedAttributesCount(g.smallCount())
	span.SetDroppedEventsCount(g.smallCount())
	span.SetDroppedLinksCount(g.smallCount())
	g.attributes(span.Attributes())
	for range g.IntN(3) {
		event := span.Events().AppendEmpty()
		event.SetTimestamp(g.anyTime())
		event.SetName(g.text())
		event.SetDroppedAttributesCount(g.smallCount())
		g.oddAttributes(event.Attributes(), 0)
	}
	for range Pick(g, 0, 0, 2) {
		link := span.Links().AppendEmpty()
		link.SetTraceID(g.traceID())
		link.SetSpanID(g.spanID())
		link.TraceState().FromRaw(g.text())
		link.SetFlags(g.smallCount())
		link.SetDroppedAttributesCount(g.smallCount())
		g.oddAttributes(link.Attributes(), 0)
	}
}

func (g *Generator) logsOf(size int) plog.Logs {
	logs := plog.NewLogs()
	for _, ofResource := range g.shares(size) {
		resource := logs.ResourceLogs().AppendEmpty()
		g.resource(resource, resource.Resource())
		for _, ofScope := range g.shares(ofResource) {
			scope := resource.ScopeLogs().AppendEmpty()
			g.scope(scope, scope.Scope())
			for range ofScope {
				g.log(scope.LogRecords().AppendEmpty())
			}
		}
	}
	return logs
}

func (g *Generator) log(record plog.LogRecord) {
	record.SetTimestamp(g.time())
	record.SetObservedTimestamp(g.anyTime())
	record.SetSeverityNumber(plog.SeverityNumber(g.IntN(27) - 1))
	record.SetSeverityText(Pick(g, "Error", "WARN", g.text()))
	record.SetEventName(g.text())
	record.SetTraceID(g.traceID())
	record.SetSpanID(g.spanID())
	record.SetFlags(plog.LogRecordFlags(g.smallCount()))
	record.SetDroppedAttributesCount(g.smallCount())
	g.attributes(record.Attributes())
	g.value(record.Body(), 0)
}

func (g *Generator) metricsOf(size int) pmetric.Metrics {
	metrics := pmetric.NewMetrics()
	for _, ofResource := range g.shares(size) {
		resource := metrics.ResourceMetrics().AppendEmpty()
		g.resource(resource, resource.Resource())
		for _, ofScope := range g.shares(ofResource) {
			scope := resource.ScopeMetrics().AppendEmpty()
			g.scope(scope, scope.Scope())
			for _, points := range g.shares(ofScope) {
				g.metric(scope.Metrics().AppendEmpty(), points)
			}
		}
	}
	return metrics
}

func (g *Generator) metric(metric pmetric.Metric, points int) {
	metric.SetName(g.text())
	metric.SetUnit(g.text())
	metric.SetDescription(g.text())
	g.oddAttributes(metric.Metadata(), 0)
	temporality := pmetric.AggregationTemporality(g.IntN(3))
	var addPoint func()
	switch g.IntN(5) {
	case 0:
		gauge := metric.SetEmptyGauge()
		addPoint = func() { g.number(gauge.DataPoints().AppendEmpty()) }
	case 1:
		sum := metric.SetEmptySum()
		sum.SetAggregationTemporality(temporality)
		sum.SetIsMonotonic(g.IntN(2) == 0)
		addPoint = func() { g.number(sum.DataPoints().AppendEmpty()) }
	case 2:
		metric.SetEmptyHistogram().SetAggregationTemporality(temporality)
		addPoint = func() { g.histogram(metric.Histogram().DataPoints().AppendEmpty()) }
	case 3:
		metric.SetEmptyExponentialHistogram().SetAggregationTemporality(temporality)
		addPoint = func() { g.exponentialHistogram(metric.ExponentialHistogram().DataPoints().AppendEmpty()) }
	default:
		summary := metric.SetEmptySummary()
		addPoint = func() { g.summary(summary.DataPoints().AppendEmpty()) }
	}
	for range points {
		addPoint()
	}
}

type point interface {
	Attributes() pcommon.Map
	SetTimestamp(pcommon.Timestamp)
	SetStartTimestamp(pcommon.Timestamp)
	SetFlags(pmetric.DataPointFlags)
}

func (g *Generator) point(p point) {
	p.SetTimestamp(g.time())
	p.SetStartTimestamp(g.anyTime())
	p.SetFlags(pmetric.DataPointFlags(g.smallCount() &^ 1)) // the first bit would make it a repair
	g.attributes(p.Attributes())
}

type numeric interface {
	SetIntValue(int64)
	SetDoubleValue(float64)
}

func (g *Generator) numericValue(into numeric) {
	switch g.IntN(5) {
	case 0:
	case 1, 2:
		into.SetIntValue(g.integer())
	default:
		into.SetDoubleValue(g.double())
	}
}

func (g *Generator) number(p pmetric.NumberDataPoint) {
	g.point(p)
	g.numericValue(p)
	g.exemplars(p.Exemplars())
}

type distribution interface {
	point
	Exemplars() pmetric.ExemplarSlice
	SetCount(uint64)
	SetSum(float64)
	SetMin(float64)
	SetMax(float64)
}

func (g *Generator) distribution(p distribution) {
	g.point(p)
	g.exemplars(p.Exemplars())
	p.SetCount(g.count())
	for _, set := range []func(float64){p.SetSum, p.SetMin, p.SetMax} {
		if g.IntN(3) > 0 {
			set(g.double())
		}
	}
}

func (g *Generator) counts(into pcommon.UInt64Slice) {
	for range g.IntN(4) {
		into.Append(g.count())
	}
}

func (g *Generator) histogram(p pmetric.HistogramDataPoint) {
	g.distribution(p)
	g.counts(p.BucketCounts())
	for range g.IntN(4) {
		p.ExplicitBounds().Append(g.double())
	}
}

func (g *Generator) exponentialHistogram(p pmetric.ExponentialHistogramDataPoint) {
	g.distribution(p)
	p.SetScale(g.Int32N(30) - 10)
	p.SetZeroCount(g.count())
	p.SetZeroThreshold(g.double())
	for _, buckets := range []pmetric.ExponentialHistogramDataPointBuckets{p.Positive(), p.Negative()} {
		buckets.SetOffset(Pick[int32](g, 0, -3, 7, math.MinInt32, math.MaxInt32))
		g.counts(buckets.BucketCounts())
	}
}

func (g *Generator) summary(p pmetric.SummaryDataPoint) {
	g.point(p)
	p.SetCount(g.count())
	p.SetSum(g.double())
	for range g.IntN(3) {
		quantile := p.QuantileValues().AppendEmpty()
		quantile.SetQuantile(g.Float64())
		quantile.SetValue(g.double())
	}
}

func (g *Generator) exemplars(into pmetric.ExemplarSlice) {
	for range Pick(g, 0, 0, 2) {
		exemplar := into.AppendEmpty()
		exemplar.SetTimestamp(g.anyTime())
		exemplar.SetTraceID(g.traceID())
		exemplar.SetSpanID(g.spanID())
		g.oddAttributes(exemplar.FilteredAttributes(), 0)
		g.numericValue(exemplar)
	}
}
