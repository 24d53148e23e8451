package meter

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/metric"
)

// Counter is a total that only rises.
type Counter struct {
	labels   []string
	exported metric.Int64Counter
	scraped  *prometheus.CounterVec
}

// Counter returns the same one each time for a name, so that the instances of a component can share it.
func (r *Registry) Counter(name, help string, labels ...string) *Counter {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if made := r.counters[name]; made != nil {
		return made
	}
	c := &Counter{
		labels:   labels,
		exported: usable(r.exported.Int64Counter(name, metric.WithDescription(help))),
		scraped:  prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels),
	}
	r.scraped.MustRegister(c.scraped)
	r.counters[name] = c
	if len(labels) == 0 {
		c.Add(0) // a series that starts at zero shows its first rise
	}
	return c
}

// Add takes a value for each of the counter's labels, in their order.
func (c *Counter) Add(n int64, labelValues ...string) {
	if c == nil {
		return
	}
	c.scraped.WithLabelValues(labelValues...).Add(float64(n))
	if ctx := context.Background(); c.exported.Enabled(ctx) {
		c.exported.Add(ctx, n, withLabels(c.labels, labelValues))
	}
}

// Buckets are Count upper bounds in seconds, each Factor times the one before.
type Buckets struct {
	First, Factor float64
	Count         int
}

// Timer is a histogram of durations, in seconds.
type Timer struct {
	labels   []string
	exported metric.Float64Histogram
	scraped  *prometheus.HistogramVec
}

// Timer makes one.
func (r *Registry) Timer(name, help string, buckets Buckets, labels ...string) *Timer {
	if r == nil {
		return nil
	}
	bounds := prometheus.ExponentialBuckets(buckets.First, buckets.Factor, buckets.Count)
	t := &Timer{
		labels:   labels,
		exported: usable(r.exported.Float64Histogram(name, metric.WithDescription(help), metric.WithUnit("s"), metric.WithExplicitBucketBoundaries(bounds...))),
		scraped:  prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: bounds}, labels),
	}
	r.scraped.MustRegister(t.scraped)
	if len(labels) == 0 {
		t.scraped.WithLabelValues() // so that /metrics lists it before its first use
	}
	return t
}

// Observe takes a value for each of the timer's labels, in their order.
func (t *Timer) Observe(took time.Duration, labelValues ...string) {
	if t == nil {
		return
	}
	t.scraped.WithLabelValues(labelValues...).Observe(took.Seconds())
	if ctx := context.Background(); t.exported.Enabled(ctx) {
		t.exported.Record(ctx, took.Seconds(), withLabels(t.labels, labelValues))
	}
}
