// Package writepath is how a receiver, a processor or an exporter finds a lake to write to,
// without linking all that reads and maintains it.
package writepath

import (
	"context"
	"fmt"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/pipeline"

	"github.com/tarnhq/tarn/internal/base/meter"
	"github.com/tarnhq/tarn/internal/ingest/admission"
	"github.com/tarnhq/tarn/internal/ingest/quota"
	"github.com/tarnhq/tarn/internal/ingest/senders"
	"github.com/tarnhq/tarn/internal/ingest/writer"
)

// DefaultLake is the lake extension of a component that names no other.
var DefaultLake = component.MustNewID("lake")

// Path is what the components of a pipeline need of an open lake.
type Path struct {
	Writer  *writer.Writer
	Intake  *admission.Limiter
	Quotas  *quota.Registry
	Senders *senders.Registry
	Metrics *meter.Registry
	// TenantSizes measures what each tenant stores.
	TenantSizes func(context.Context) (map[string]int64, error)
	// Epoch tells the lake from every other, and from a restored copy of it.
	Epoch func(context.Context) (string, error)
	// Login is set if callers must say who they are.
	Login bool
	// Pipelines is empty if the host has not told its extensions the configuration.
	Pipelines Pipelines
}

// Provider is the lake extension.
type Provider interface {
	// WritePath reports false unless the lake is open. Its answer is settled before any pipeline starts.
	WritePath() (Path, bool)
}

// Find returns the write path of a lake extension that has started.
func Find(host component.Host, id component.ID) (Path, error) {
	if provider, found := host.GetExtensions()[id].(Provider); found {
		if path, open := provider.WritePath(); open {
			return path, nil
		}
	}
	return Path{}, NoLake(id)
}

// NoLake is the error for a lake extension that is missing or has not started.
func NoLake(id component.ID) error {
	return fmt.Errorf("there is no lake extension %q; define it under extensions, and list it in service::extensions", id)
}

// Pipelines is the section service::pipelines. A component is not told what follows it, so it looks here.
type Pipelines map[pipeline.ID]Pipeline

// Pipeline lists components in their configured order.
type Pipeline struct {
	Receivers  []component.ID `mapstructure:"receivers"`
	Processors []component.ID `mapstructure:"processors"`
	Exporters  []component.ID `mapstructure:"exporters"`

	targets []Target
}

// ReadPipelines takes the pipelines from a Collector's whole configuration.
func ReadPipelines(config *confmap.Conf) (Pipelines, error) {
	if config == nil {
		return nil, nil
	}
	section, err := config.Sub("service::pipelines")
	if err != nil {
		return nil, err
	}
	var pipelines Pipelines
	if err := section.Unmarshal(&pipelines, confmap.WithIgnoreUnused()); err != nil {
		return nil, err
	}
	for name, pipeline := range pipelines {
		pipeline.targets, err = readTargets(config, pipeline.Exporters)
		if err != nil {
			return nil, err
		}
		pipelines[name] = pipeline
	}
	return pipelines, nil
}
