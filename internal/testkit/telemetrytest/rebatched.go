package telemetrytest

import (
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

// Rebatched is another request with the same records, as a gateway that batches makes of a retry. Tarn stores both.
// It differs by a resource that has no records.
func Rebatched(request otlpdata.Request) otlpdata.Request {
	other := request.Slice(0, request.Records())
	switch other.Signal {
	case otlpdata.Traces:
		other.Traces.ResourceSpans().AppendEmpty()
	case otlpdata.Logs:
		other.Logs.ResourceLogs().AppendEmpty()
	default:
		other.Metrics.ResourceMetrics().AppendEmpty()
	}
	return other
}
