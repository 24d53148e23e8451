package writer

import (
	"errors"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/meter"
	"github.com/tarnhq/tarn/internal/table/rows"
)

type metrics struct {
	rows, repairs, repeats, refusals, flushFailures *meter.Counter
	walAppend, flushes                              *meter.Timer
}

func newMetrics(registry *meter.Registry, w *Writer) *metrics {
	registry.Gauge("tarn_ingest_buffer_bytes", "Memory held by requests that no snapshot holds yet.", func() float64 { return float64(w.Backlog()) })
	registry.Gauge("tarn_wal_bytes", "Size of the write-ahead log's segments.", func() float64 { return float64(w.log.Size()) })
	buckets := meter.Buckets{First: 0.0005, Factor: 3, Count: 10}
	return &metrics{
		rows:          registry.Counter("tarn_ingest_rows_total", "Rows acknowledged.", "table"),
		repairs:       registry.Counter("tarn_ingest_repairs_total", "Rows acknowledged with each repair.", "table", "repair"),
		repeats:       registry.Counter("tarn_ingest_repeated_requests_total", "Requests that were acknowledged, and not stored again.", "table"),
		refusals:      registry.Counter("tarn_ingest_refused_requests_total", "Requests that were not stored.", "reason"),
		walAppend:     registry.Timer("tarn_wal_append_seconds", "Time to write and sync one group of requests.", buckets),
		flushes:       registry.Timer("tarn_flush_seconds", "Time to encode and commit a flush.", buckets),
		flushFailures: registry.Counter("tarn_flush_failures_total", "Flush attempts that failed."),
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

func (m *metrics) count(r *request, repairs rows.RepairCounts, result outcome) {
	if result.failure != nil {
		m.refusals.Add(1, refusalReason(result.failure))
		return
	}
	if result.repeat { // counted where it was found
		return
	}
	m.rows.Add(int64(r.rows), r.table.Name)
	for repair, n := range repairs {
		if n > 0 {
			m.repairs.Add(int64(n), r.table.Name, rows.Repair(repair).String())
		}
	}
}

func refusalReason(err error) string {
	kind := errs.KindOf(err)
	switch {
	case kind == errs.TooLarge:
		return "too_large"
	case kind == errs.Throttled:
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
