package demo

import (
	"math"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

const (
	mib = 1 << 20
	gib = 1 << 30

	hostCores  = 2
	hostMemory = 8 * gib
	hostDisk   = 100 * gib

	scraperScope = "github.com/open-telemetry/opentelemetry-collector-contrib/receiver/hostmetricsreceiver/internal/scraper/"
)

var loadAverages = [...]struct {
	name   string
	period time.Duration
}{{"1m", time.Minute}, {"5m", 5 * time.Minute}, {"15m", 15 * time.Minute}}

// A host reports what the host_metrics receiver would, from the load of the instances on it.
type host struct {
	resource pcommon.Resource

	// What the instances have carried in since the last collection.
	cores    float64
	resident int64
	activity int

	busySeconds, idleSeconds float64
	load                     [len(loadAverages)]float64
	received, transmitted    int64
	diskWritten              int64
}

func newHost(attributes fields) *host {
	h := &host{resource: pcommon.NewResource()}
	attributes.putInto(h.resource.Attributes())
	return h
}

func (h *host) carry(cores float64, resident int64, activity int) {
	h.cores += cores
	h.resident += resident
	h.activity += activity
}

func (h *host) collect(into pmetric.ResourceMetrics, w window, r random) {
	h.resource.CopyTo(into.Resource())
	into.Resource().Attributes().PutStr("service.name", "node-agent")
	name, _ := h.resource.Attributes().Get("host.name")
	into.Resource().Attributes().PutStr("service.instance.id", name.Str())

	busyCores := min(hostCores, h.cores+r.logNormal(0.06, 0.2))
	h.collectCPU(appendScope(into, scraperScope+"cpuscraper"), w, busyCores)
	h.collectLoad(appendScope(into, scraperScope+"loadscraper"), w, busyCores)
	h.collectMemory(appendScope(into, scraperScope+"memoryscraper"), w, r)
	h.collectNetwork(appendScope(into, scraperScope+"networkscraper"), w, r)
	h.collectFilesystem(appendScope(into, scraperScope+"filesystemscraper"), w)
	h.cores, h.resident, h.activity = 0, 0, 0
}

func (h *host) collectCPU(into pmetric.MetricSlice, w window, busyCores float64) {
	const userShare = 0.8
	h.busySeconds += busyCores / hostCores * metricInterval.Seconds()
	h.idleSeconds += (1 - busyCores/hostCores) * metricInterval.Seconds()
	seconds := appendSum(into, "system.cpu.time", "s", "Total seconds each logical CPU spent on each mode.", monotonic)
	for _, cpu := range [hostCores]string{"cpu0", "cpu1"} {
		seconds.point(w, "cpu", cpu, "state", "user").SetDoubleValue(h.busySeconds * userShare)
		seconds.point(w, "cpu", cpu, "state", "system").SetDoubleValue(h.busySeconds * (1 - userShare))
		seconds.point(w, "cpu", cpu, "state", "idle").SetDoubleValue(h.idleSeconds)
	}
	appendSum(into, "system.cpu.logical.count", "{cpu}", "Number of available logical CPUs.", upAndDown).point(w).SetIntValue(hostCores)
}

func (h *host) collectLoad(into pmetric.MetricSlice, w window, busyCores float64) {
	for i, average := range loadAverages {
		kept := math.Exp(-metricInterval.Seconds() / average.period.Seconds())
		if w.previous == w.origin {
			kept = 0
		}
		h.load[i] = kept*h.load[i] + (1-kept)*busyCores
		appendGauge(into, "system.cpu.load_average."+average.name, "{thread}", "Average CPU load over "+average.name+".", w).SetDoubleValue(h.load[i])
	}
}

func (h *host) collectMemory(into pmetric.MetricSlice, w window, r random) {
	used := 600*mib + h.resident
	cached := int64(r.logNormal(1.5*gib, 0.005))
	usage := appendSum(into, "system.memory.usage", "By", "Bytes of memory in use.", upAndDown)
	usage.point(w, "state", "used").SetIntValue(used)
	usage.point(w, "state", "cached").SetIntValue(cached)
	usage.point(w, "state", "free").SetIntValue(hostMemory - used - cached)
}

func (h *host) collectNetwork(into pmetric.MetricSlice, w window, r random) {
	h.received += int64(r.logNormal(float64(20_000+1500*h.activity), 0.1))
	h.transmitted += int64(r.logNormal(float64(30_000+4000*h.activity), 0.1))
	bytes := appendSum(into, "system.network.io", "By", "The number of bytes transmitted and received.", monotonic)
	bytes.point(w, "device", "eth0", "direction", "receive").SetIntValue(h.received)
	bytes.point(w, "device", "eth0", "direction", "transmit").SetIntValue(h.transmitted)
}

func (h *host) collectFilesystem(into pmetric.MetricSlice, w window) {
	const installed, logRotation = 31 * gib, 4 * gib
	h.diskWritten += int64(600 * h.activity)
	used := installed + h.diskWritten%logRotation
	usage := appendSum(into, "system.filesystem.usage", "By", "Filesystem bytes used.", upAndDown)
	point := func(state string) pmetric.NumberDataPoint {
		return usage.point(w, "device", "/dev/nvme0n1p1", "mode", "rw", "mountpoint", "/", "type", "ext4", "state", state)
	}
	point("used").SetIntValue(used)
	point("free").SetIntValue(hostDisk - used)
}
