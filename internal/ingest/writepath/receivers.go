package writepath

import (
	"slices"
	"strings"

	"go.opentelemetry.io/collector/component"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/table/pdatarows"
)

// StoreAtOnce reports that whatever the pipelines of a receiver and a signal keep reaches a writer within the same call.
func (p Pipelines) StoreAtOnce(receiver component.ID, signal string) (all bool) {
	for name, pipeline := range p {
		if name.Signal().String() != signal || !slices.Contains(pipeline.Receivers, receiver) {
			continue
		}
		if !pipeline.keepsContext() || !allOfType(pipeline.Exporters, "ducklake") {
			return false
		}
		all = true
	}
	return all
}

func (p Pipeline) keepsContext() bool {
	return !slices.ContainsFunc(p.Processors, func(id component.ID) bool { return !IsSynchronous(component.KindProcessor, id) })
}

// OtherReceivers names, by table, the receivers whose rows reach a writer with nothing in their context to say where
// they came from. The Collector does not tell, so where several feed one table, the name has them all.
func (p Pipelines) OtherReceivers() map[string]string {
	byTable := map[string]string{}
	for _, signal := range []otlpdata.Signal{otlpdata.Traces, otlpdata.Logs, otlpdata.Metrics} {
		var names []string
		for name, pipeline := range p {
			if name.Signal().String() == signal.String() {
				names = append(names, pipeline.otherReceivers()...)
			}
		}
		slices.Sort(names)
		byTable[pdatarows.TableOf(signal).Name] = strings.Join(slices.Compact(names), " or ")
	}
	return byTable
}

func (p Pipeline) otherReceivers() (types []string) {
	if !slices.ContainsFunc(p.Exporters, func(id component.ID) bool { return id.Type().String() == "ducklake" }) {
		return nil
	}
	for _, id := range p.Receivers {
		if id.Type().String() != "otlp" || !p.keepsContext() {
			types = append(types, id.Type().String())
		}
	}
	return types
}
