package writer

import (
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/tarnhq/tarn/internal/table/rows"
)

type metrics struct {
	rows, repairs, refusals *prometheus.CounterVec
	walAppend, flushes      prometheus.Histogram
	flushFailures           prometheus.Counter
}

func newMetrics(registry prometheus.Registerer, w *Writer) *metrics {
	factory := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string) prometheus.Histogram {
		return factory.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.0005, 3, 10)})
	}
	factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "tarn_ingest_buffer_bytes", Help: "Memory held by requests that no snapshot holds yet."},
		func() float64 { return float64(w.Backlog()) })
	factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "tarn_wal_bytes", Help: "Size of the write-ahead log's segments."},
		func() float64 { return float64(w.log.Size()) })
	return &metrics{
		rows:          counter("tarn_ingest_rows_total", "Rows acknowledged.", "table"),
		repairs:       counter("tarn_ingest_repairs_total", "Rows acknowledged with each repair.", "table", "repair"),
		refusals:      counter("tarn_ingest_refused_requests_total", "Requests that were not stored.", "reason"),
		walAppend:     histogram("tarn_wal_append_seconds", "Time to write and sync one group of requests."),
		flushes:       histogram("tarn_flush_seconds", "Time to encode and commit a flush."),
		flushFailures: counter("tarn_flush_failures_total", "Flush attempts that failed.").WithLabelValues(),
	}
}

// Backlog is the size in bytes of the requests that no snapshot holds yet.
func (w *Writer) Backlog() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.buffered
}

// Pressed reports that flushes are falling behind, so that background work should wait.
func (w *Writer) Pressed() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.buffered > w.settings.MaxBufferBytes/2 && w.flushFailure == nil
}

// FlushedUpTo is when the oldest request arrived that no snapshot holds, or else the present.
func (w *Writer) FlushedUpTo() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case !w.flusher.oldest.IsZero():
		return w.flusher.oldest
	case len(w.pending) > 0:
		return time.UnixMicro(w.pending[0].arrival())
	}
	return time.Now()
}

// LogSize is the size in bytes of this run's write-ahead log.
func (w *Writer) LogSize() int64 { return w.log.Size() }

func (m *metrics) count(r *request, repairs rows.RepairCounts, outcome error) {
	if outcome != nil {
		m.refusals.WithLabelValues(refusalReason(outcome)).Inc()
		return
	}
	m.rows.WithLabelValues(r.table.Name).Add(float64(r.rows))
	for repair, n := range repairs {
		if n > 0 {
			m.repairs.WithLabelValues(r.table.Name, rows.Repair(repair).String()).Add(float64(n))
		}
	}
}

func refusalReason(err error) string {
	refusal, retryable := errors.AsType[*Refusal](err)
	switch {
	case !retryable:
		return "too_large"
	case refusal.Overloaded:
		return "buffer_full"
	case errors.Is(err, errStopping):
		return "stopping"
	default:
		return "storage"
	}
}

// Settings are those in use.
func (w *Writer) Settings() Settings {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.settings
}
