package writer

import (
	"context"
	"time"

	"github.com/tarnhq/tarn/internal/storage/catalog"
)

// openLogTimeout keeps a silent catalog from holding up a start or a stop.
const openLogTimeout = time.Second

// renewLog has the catalog keep the identities that this writer's log would be checked against, if it died now.
// Its caller holds flusher.running. What fails is tried at the next flush.
func (w *Writer) renewLog(ctx context.Context) {
	w.mu.Lock()
	isLogging := w.configured && w.settings.Ack == AckWAL
	w.mu.Unlock()
	if !isLogging || time.Since(w.flusher.logRenewed) < catalog.LogRenewal {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, openLogTimeout)
	defer cancel()
	began := time.Now()
	if w.lake.RenewLog(ctx, w.id, time.Since(w.FlushedUpTo())) == nil {
		w.flusher.logRenewed = began
	}
}

// closeLog follows a last flush that left nothing in the log.
func (w *Writer) closeLog(ctx context.Context) {
	w.flusher.running.Lock()
	defer w.flusher.running.Unlock()
	if w.flusher.logRenewed.IsZero() {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), openLogTimeout)
	defer cancel()
	_ = w.lake.CloseLog(ctx, w.id) // or else it is abandoned in time
}
