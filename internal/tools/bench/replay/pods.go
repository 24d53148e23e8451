package replay

import (
	"fmt"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

const (
	podsOfService = 12
	// podBatchRows is the most in a request of one pod.
	podBatchRows = 25
)

// NewOfPods makes a load of logs as Kubernetes sends them. Each service of the input runs in several pods, and each
// pod sends its own small requests, with the resource that the Collector's k8s_attributes processor would give it.
func NewOfPods(input Input) (*Load, error) {
	var requests []otlpdata.Request
	for _, batch := range batchLogs(input.Requests) {
		for pod := range podsOfService {
			for _, resource := range batch.Logs.ResourceLogs().All() {
				requests = append(requests, requestsOfPod(resource, pod)...)
			}
		}
	}
	input.Name += ", from pods"
	return newFrom(input, recordTemplates, requests)
}

func requestsOfPod(resource plog.ResourceLogs, pod int) (requests []otlpdata.Request) {
	scope := resource.ScopeLogs().At(0)
	var logs []plog.LogRecord
	for _, log := range scope.LogRecords().All() {
		logs = append(logs, log)
	}
	for some := range slices.Chunk(logs, podBatchRows) {
		request := plog.NewLogs()
		records := appendGroup(request, resource, scope)
		describePod(request.ResourceLogs().At(0).Resource().Attributes(), pod)
		for _, log := range some {
			copied := records.AppendEmpty()
			log.CopyTo(copied)
			if id := copied.TraceID(); !id.IsEmpty() { // each pod has traces of its own
				id[0] ^= byte(pod)
				id[8] ^= byte(pod)
				copied.SetTraceID(id)
			}
		}
		requests = append(requests, otlpdata.FromLogs(request))
	}
	return requests
}

func describePod(attributes pcommon.Map, pod int) {
	service := "app"
	if name, found := attributes.Get("service.name"); found {
		service = name.AsString()
	}
	ofService := hashText([]byte(service))
	id := scramble(ofService + uint64(pod))
	replicaSet := fmt.Sprintf("%s-%09x", service, ofService>>28)
	name := fmt.Sprintf("%s-%05x", replicaSet, id>>44)
	for _, pair := range [][2]string{
		{"host.name", name},
		{"k8s.cluster.name", "shop-production"},
		{"k8s.namespace.name", "shop"},
		{"k8s.node.name", fmt.Sprintf("node-%d.eu-west-1.compute.internal", id%8)},
		{"k8s.deployment.name", service},
		{"k8s.replicaset.name", replicaSet},
		{"k8s.pod.name", name},
		{"k8s.pod.uid", fmt.Sprintf("%08x-%04x-4%03x-8%03x-%012x", id>>32, id&0xffff, id>>20&0xfff, id>>8&0xfff, scramble(id)>>16)},
		{"k8s.pod.ip", fmt.Sprintf("10.2.%d.%d", id%8, id>>8&0xff)},
		{"k8s.pod.start_time", fmt.Sprintf("2026-01-01T00:%02d:%02dZ", id%60, id>>8%60)},
		{"k8s.container.name", service},
		{"k8s.container.restart_count", "0"},
		{"container.id", fmt.Sprintf("%016x%016x%016x%016x", id, scramble(id), scramble(id+1), scramble(id+2))},
		{"container.image.name", "registry.example/shop/" + service},
		{"container.image.tag", "2.4.1"},
	} {
		attributes.PutStr(pair[0], pair[1])
	}
}
