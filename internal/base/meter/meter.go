// Package meter records Tarn's own metrics. Each goes to the Collector's MeterProvider, so that service.telemetry
// can export it, and under the same name to /metrics, which works when that telemetry is off.
package meter

import (
	"errors"
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"
)

// Registry makes instruments. A nil Registry makes ones that record nothing. It is safe for concurrent use.
//
// Names are constants, so one that is invalid or taken is a bug, and panics.
type Registry struct {
	exported metric.Meter
	scraped  *prometheus.Registry

	mu        sync.Mutex
	counters  map[string]*Counter
	callbacks []metric.Registration
}

// NewRegistry returns a registry whose /metrics also has Go's and the process's. With a nil provider it exports nothing.
func NewRegistry(provider metric.MeterProvider) *Registry {
	if provider == nil {
		provider = noop.NewMeterProvider()
	}
	r := &Registry{exported: provider.Meter("github.com/tarnhq/tarn"), scraped: prometheus.NewRegistry(), counters: map[string]*Counter{}}
	r.scraped.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return r
}

// Handler serves /metrics.
func (r *Registry) Handler() http.Handler {
	return promhttp.HandlerFor(r.scraped, promhttp.HandlerOpts{})
}

// Close stops the MeterProvider from reading gauges. It outlives the components whose state they read.
func (r *Registry) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var err error
	for _, callback := range r.callbacks {
		err = errors.Join(err, callback.Unregister())
	}
	r.callbacks = nil
	return err
}

// usable passes on a complaint of the MeterProvider, which returns an instrument that works even then.
func usable[Instrument any](instrument Instrument, err error) Instrument {
	if err != nil {
		otel.Handle(err)
	}
	return instrument
}

func withLabels(names, values []string) metric.MeasurementOption {
	attributes := make([]attribute.KeyValue, len(names))
	for i, name := range names {
		attributes[i] = attribute.String(name, values[i])
	}
	return metric.WithAttributes(attributes...)
}
