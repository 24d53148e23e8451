package demo

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

func appendScope(into pmetric.ResourceMetrics, name string) pmetric.MetricSlice {
	scope := into.ScopeMetrics().AppendEmpty()
	scope.Scope().SetName(name)
	return scope.Metrics()
}

func appendMetric(into pmetric.MetricSlice, name, unit, description string) pmetric.Metric {
	metric := into.AppendEmpty()
	metric.SetName(name)
	metric.SetUnit(unit)
	metric.SetDescription(description)
	return metric
}

func appendGauge(into pmetric.MetricSlice, name, unit, description string, w window) pmetric.NumberDataPoint {
	point := appendMetric(into, name, unit, description).SetEmptyGauge().DataPoints().AppendEmpty()
	point.SetTimestamp(w.now)
	return point
}

const monotonic, upAndDown = true, false

type cumulativeSum struct{ points pmetric.NumberDataPointSlice }

func appendSum(into pmetric.MetricSlice, name, unit, description string, isMonotonic bool) cumulativeSum {
	sum := appendMetric(into, name, unit, description).SetEmptySum()
	sum.SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
	sum.SetIsMonotonic(isMonotonic)
	return cumulativeSum{sum.DataPoints()}
}

func (s cumulativeSum) point(w window, attributes ...any) pmetric.NumberDataPoint {
	point := s.points.AppendEmpty()
	setTimes(point, w.origin, w.now)
	fields(attributes).putInto(point.Attributes())
	return point
}

type timedPoint interface {
	SetStartTimestamp(pcommon.Timestamp)
	SetTimestamp(pcommon.Timestamp)
}

func setTimes(point timedPoint, start, end pcommon.Timestamp) {
	point.SetStartTimestamp(start)
	point.SetTimestamp(end)
}
