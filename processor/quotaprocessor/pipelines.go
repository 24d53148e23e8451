package quotaprocessor

import (
	"fmt"
	"slices"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pipeline"

	"github.com/tarnhq/tarn/internal/ingest/writepath"
)

const lakeExporter = "ducklake"

// findObstacle says why rows that pass a quota processor may be kept without their ticket reaching a lake's writer.
// It is empty if they cannot. An instance is not told its pipeline, so all those of its signal that name it count.
func findObstacle(pipelines writepath.Pipelines, signal pipeline.Signal, id component.ID) string {
	found := false
	for name, p := range pipelines {
		at := slices.Index(p.Processors, id)
		if name.Signal() != signal || at < 0 {
			continue
		}
		found = true
		for _, later := range p.Processors[at+1:] {
			if !writepath.IsSynchronous(component.KindProcessor, later) {
				return fmt.Sprintf("%s follows it in the pipeline %s, and may forget the sender", later, name)
			}
		}
		if !slices.ContainsFunc(p.Exporters, isLakeExporter) {
			return fmt.Sprintf("the pipeline %s has no %s exporter", name, lakeExporter)
		}
		// The writer's refusal would come after another exporter had the request, and the sender's retry would repeat it there.
		for _, exporter := range p.Exporters {
			if !isLakeExporter(exporter) {
				return fmt.Sprintf("the pipeline %s also exports to %s", name, exporter)
			}
		}
	}
	if !found {
		return "its pipeline is not known"
	}
	return ""
}

func isLakeExporter(id component.ID) bool { return id.Type().String() == lakeExporter }
