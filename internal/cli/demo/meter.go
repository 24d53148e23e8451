package demo

import (
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// A meter holds an instance's series. There are few, and slices keep them in a repeatable order.
type meter struct {
	families []*family
	// activity counts the measurements since the last collection, and stands in for load.
	activity int
}

type family struct {
	instrument *instrument
	series     []series
}

type series struct {
	attributes fields
	aggregate  aggregate
}

func (m *meter) record(measured measurement) {
	m.activity++
	m.family(measured.instrument).aggregateFor(measured.attributes).add(measured)
}

func (m *meter) family(instrument *instrument) *family {
	for _, f := range m.families {
		if f.instrument == instrument {
			return f
		}
	}
	f := &family{instrument: instrument}
	m.families = append(m.families, f)
	return f
}

func (f *family) aggregateFor(attributes fields) aggregate {
	for _, s := range f.series {
		if slices.Equal(s.attributes, attributes) {
			return s.aggregate
		}
	}
	s := series{attributes, f.instrument.newAggregate()}
	f.series = append(f.series, s)
	return s.aggregate
}

// A window gives a collection's times: cumulative points begin at origin, deltas at previous.
type window struct{ origin, previous, now pcommon.Timestamp }

func newWindow(origin, now time.Time) window {
	w := window{origin: pcommon.NewTimestampFromTime(origin), now: pcommon.NewTimestampFromTime(now)}
	w.previous = max(w.origin, pcommon.NewTimestampFromTime(now.Add(-metricInterval)))
	return w
}

func (g *Generator) collectMetrics(into pmetric.Metrics) {
	for _, instance := range g.fleet.instances {
		// A replaced instance still reports the requests that it was finishing.
		if instance.runsAt(g.now) || instance.meter.activity > 0 {
			instance.collect(into.ResourceMetrics().AppendEmpty(), newWindow(instance.from, g.now), g.random)
		}
	}
	for _, host := range g.fleet.hosts {
		host.collect(into.ResourceMetrics().AppendEmpty(), newWindow(g.start, g.now), g.random)
	}
}

// The CPU that an instance uses when idle, and for each measurement that it makes a second.
const idleCores, coresPerActivity = 0.004, 0.035

func (i *instance) collect(into pmetric.ResourceMetrics, w window, r random) {
	i.resource.CopyTo(into.Resource())
	metrics := appendScope(into, i.service.scope(manual))
	for _, f := range i.meter.families {
		metric := appendMetric(metrics, f.instrument.name, f.instrument.unit, f.instrument.description)
		for _, s := range f.series {
			s.attributes.putInto(s.aggregate.collect(metric, w))
		}
	}

	activity := float64(i.meter.activity)
	cores := r.logNormal(idleCores+coresPerActivity*activity/metricInterval.Seconds(), 0.08)
	resident := int64(r.logNormal(i.service.language.residentMiB+activity/20, 0.01) * mib)
	appendGauge(metrics, "process.cpu.utilization", "1", "Share of the host's CPUs that the process used.", w).SetDoubleValue(cores / hostCores)
	appendSum(metrics, "process.memory.usage", "By", "Physical memory in use.", upAndDown).point(w).SetIntValue(resident)
	i.host.carry(cores, resident, i.meter.activity)
	i.meter.activity = 0
}
