package receive

import (
	logspb "go.opentelemetry.io/proto/otlp/collector/logs/v1"
	metricspb "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	tracepb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/otlp/otlpdecode"
)

// exportResponse leaves partial_success out of a full success, as OTLP demands.
func exportResponse(signal otlpdata.Signal, outcome otlpdecode.Outcome) proto.Message {
	rejected, message := int64(outcome.Rejected), outcome.Message()
	switch {
	case message == "": // the same for every signal
		return &tracepb.ExportTraceServiceResponse{}
	case signal == otlpdata.Traces:
		return &tracepb.ExportTraceServiceResponse{PartialSuccess: &tracepb.ExportTracePartialSuccess{RejectedSpans: rejected, ErrorMessage: message}}
	case signal == otlpdata.Logs:
		return &logspb.ExportLogsServiceResponse{PartialSuccess: &logspb.ExportLogsPartialSuccess{RejectedLogRecords: rejected, ErrorMessage: message}}
	default:
		return &metricspb.ExportMetricsServiceResponse{PartialSuccess: &metricspb.ExportMetricsPartialSuccess{RejectedDataPoints: rejected, ErrorMessage: message}}
	}
}
