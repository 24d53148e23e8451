package meter

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/metric"
)

// Gauge names a value that is read when it is collected.
type Gauge struct {
	Name, Help string
	Labels     []string
}

// Report gives a gauge's present value, with a value for each of its labels. One that is not reported is absent.
type Report func(gauge *Gauge, value float64, labelValues ...string)

// Gauge registers one that has no labels and always has a value.
func (r *Registry) Gauge(name, help string, read func() float64) {
	gauge := &Gauge{Name: name, Help: help}
	r.Gauges([]*Gauge{gauge}, func(_ context.Context, report Report) { report(gauge, read()) })
}

// Gauges registers some that one call reads together. That call may run concurrently with itself.
func (r *Registry) Gauges(gauges []*Gauge, read func(context.Context, Report)) {
	if r == nil {
		return
	}
	scraped := scrapedGauges{descriptions: map[*Gauge]*prometheus.Desc{}, read: read}
	exported := map[*Gauge]metric.Float64ObservableGauge{}
	var observables []metric.Observable
	for _, g := range gauges {
		scraped.descriptions[g] = prometheus.NewDesc(g.Name, g.Help, g.Labels, nil)
		exported[g] = usable(r.exported.Float64ObservableGauge(g.Name, metric.WithDescription(g.Help)))
		observables = append(observables, exported[g])
	}
	r.scraped.MustRegister(scraped)
	callback := usable(r.exported.RegisterCallback(func(ctx context.Context, observer metric.Observer) error {
		read(ctx, func(g *Gauge, value float64, labelValues ...string) {
			observer.ObserveFloat64(exported[g], value, withLabels(g.Labels, labelValues))
		})
		return nil
	}, observables...))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.callbacks = append(r.callbacks, callback)
}

// scrapedGauges is a prometheus.Collector.
type scrapedGauges struct {
	descriptions map[*Gauge]*prometheus.Desc
	read         func(context.Context, Report)
}

func (s scrapedGauges) Describe(out chan<- *prometheus.Desc) {
	for _, description := range s.descriptions {
		out <- description
	}
}

func (s scrapedGauges) Collect(out chan<- prometheus.Metric) {
	s.read(context.Background(), func(g *Gauge, value float64, labelValues ...string) {
		out <- prometheus.MustNewConstMetric(s.descriptions[g], prometheus.GaugeValue, value, labelValues...)
	})
}
