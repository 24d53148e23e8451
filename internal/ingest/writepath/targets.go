package writepath

import (
	"slices"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
)

// Target is where a ducklake exporter writes.
type Target struct {
	Lake component.ID `mapstructure:"lake"`
	// Tenant, if set, gets the data that came with no token.
	Tenant string `mapstructure:"tenant"`
}

func readTargets(config *confmap.Conf, exporters []component.ID) (targets []Target, err error) {
	for _, id := range exporters {
		if id.Type().String() != "ducklake" {
			continue
		}
		section, err := config.Sub("exporters::" + id.String())
		if err != nil {
			return nil, err
		}
		target := Target{Lake: DefaultLake}
		if err := section.Unmarshal(&target, confmap.WithIgnoreUnused()); err != nil {
			return nil, err
		}
		targets = append(targets, target)
	}
	return targets, nil
}

// Targets lists those that a receiver's data of one signal can reach, also through connectors.
func (p Pipelines) Targets(receiver component.ID, signal string) (targets []Target) {
	sources := []component.ID{receiver}
	for i := 0; i < len(sources); i++ {
		for name, pipeline := range p {
			if name.Signal().String() != signal || !slices.Contains(pipeline.Receivers, sources[i]) {
				continue
			}
			targets = append(targets, pipeline.targets...)
			for _, exporter := range pipeline.Exporters {
				if !slices.Contains(sources, exporter) {
					sources = append(sources, exporter)
				}
			}
		}
	}
	return targets
}
