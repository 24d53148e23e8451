package tenancy

import (
	"slices"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/pipeline"
)

// Mixing is a pipeline that forgets which token sent its data, so that an exporter's fixed tenant gets that of every tenant.
//
// Such tokens cannot be refused instead: an authenticator is not told which receiver asks, nor for which signal.
type Mixing struct {
	Pipeline pipeline.ID
	Exporter component.ID
	Tenant   string
}

// FindMixing lists them. The configuration must have its defaults filled in.
func FindMixing(effective *confmap.Conf) (found []Mixing, err error) {
	c, err := read(effective)
	if err != nil {
		return nil, err
	}
	for _, name := range c.pipelineNames() {
		for _, exporter := range c.Service.Pipelines[name].Exporters {
			tenant := text(c.Exporters[exporter], "tenant")
			if exporter.Type().String() == "ducklake" && tenant != "" && c.forgetsTokens(name, false) {
				found = append(found, Mixing{name, exporter, tenant})
			}
		}
	}
	return found, nil
}

// forgetsTokens reports that data which came with a token can lose its sender before a pipeline's end.
// With forgottenLater, all that leaves the pipeline does.
func (c *collector) forgetsTokens(name pipeline.ID, forgottenLater bool) bool {
	p := c.Service.Pipelines[name]
	forgets := forgottenLater || slices.ContainsFunc(p.Processors, func(id component.ID) bool {
		return !c.keepsSender(component.KindProcessor, id, c.Processors[id])
	})
	return slices.ContainsFunc(p.Receivers, func(id component.ID) bool {
		connector, isConnector := c.Connectors[id]
		if !isConnector {
			return forgets && takesTokens(c.Receivers[id])
		}
		forgotten := forgets || !c.keepsSender(component.KindConnector, id, connector)
		return slices.ContainsFunc(c.pipelineNames(), func(source pipeline.ID) bool {
			return slices.Contains(c.Service.Pipelines[source].Exporters, id) && c.forgetsTokens(source, forgotten)
		})
	})
}

// takesTokens looks for the control extension as an authenticator, at any depth of a receiver's settings.
func takesTokens(settings map[string]any) bool {
	for _, value := range settings {
		inner, _ := value.(map[string]any)
		if takesTokens(inner) {
			return true
		}
	}
	return isControl(text(settings, "auth::authenticator"))
}
