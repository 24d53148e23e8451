package telemetrytest

import (
	"fmt"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/table/pdatarows"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// TableOf is the table that stores a signal.
func TableOf(signal otlpdata.Signal) *schema.Table { return pdatarows.TableOf(signal) }

// Convert is the request as the write path takes it.
func Convert(request otlpdata.Request) pdatarows.Payload { return pdatarows.Payload{Request: request} }

// BatchOf converts a request that arrives now. Logs get ingest ids from 1.
func BatchOf(request otlpdata.Request) *rows.Batch {
	batch := pdatarows.Convert(new(rows.Builder), request, time.Now())
	if request.Signal == otlpdata.Logs {
		batch.NumberLogs(1)
	}
	return batch
}

// Restore turns rows back into a request.
func Restore(selection rows.Selection) otlpdata.Request {
	switch selection.Table {
	case schema.Spans.Table:
		return otlpdata.FromTraces(pdatarows.RestoreTraces(selection))
	case schema.Logs.Table:
		return otlpdata.FromLogs(pdatarows.RestoreLogs(selection))
	default:
		return otlpdata.FromMetrics(pdatarows.RestoreMetrics(selection))
	}
}

// RecordsIn lists the records of a batch.
func RecordsIn(t testing.TB, batch *rows.Batch) Records { return RecordsOf(t, Restore(batch.All())) }

// NamedLogs is a request of count logs from the service name, with the bodies "name 0", "name 1" and so on.
func NamedLogs(name string, count int, at time.Time) otlpdata.Request {
	logs := plog.NewLogs()
	resource := logs.ResourceLogs().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.name", name)
	records := resource.ScopeLogs().AppendEmpty().LogRecords()
	for i := range count {
		record := records.AppendEmpty()
		record.SetTimestamp(pcommon.NewTimestampFromTime(at))
		record.Body().SetStr(fmt.Sprint(name, " ", i))
	}
	return otlpdata.FromLogs(logs)
}

// SetService names the service of every resource in a request.
func SetService(request otlpdata.Request, name string) {
	const key = "service.name"
	switch request.Signal {
	case otlpdata.Traces:
		for _, group := range request.Traces.ResourceSpans().All() {
			group.Resource().Attributes().PutStr(key, name)
		}
	case otlpdata.Logs:
		for _, group := range request.Logs.ResourceLogs().All() {
			group.Resource().Attributes().PutStr(key, name)
		}
	default:
		for _, group := range request.Metrics.ResourceMetrics().All() {
			group.Resource().Attributes().PutStr(key, name)
		}
	}
}
