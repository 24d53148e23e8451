package admission

import (
	"net/http"

	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/otlp/otlpsend"
)

// reportRepeat tells a sender that asks, as `tarn import` does, that its request was stored already. OTLP's own reply is the same either way.
func reportRepeat(w http.ResponseWriter, r *http.Request) (http.ResponseWriter, *http.Request) {
	if r.Header.Get(otlpsend.RepeatHeader) == "" {
		return w, r
	}
	ctx, receipt := writer.WithReceipt(r.Context())
	return repeatReporter{w, receipt}, r.WithContext(ctx)
}

type repeatReporter struct {
	http.ResponseWriter
	receipt *writer.Receipt
}

func (r repeatReporter) WriteHeader(status int) {
	if status == http.StatusOK && r.receipt.IsRepeat() {
		r.Header().Set(otlpsend.RepeatHeader, "true")
	}
	r.ResponseWriter.WriteHeader(status)
}
