package replay

import (
	"fmt"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

// batchLogs joins requests into even batches of batchRows or somewhat more. Within one, the logs of
// a resource and scope are together, as their SDK would send them at RowsPerSecond.
func batchLogs(requests []otlpdata.Request) (batches []otlpdata.Request) {
	total := 0
	for _, request := range requests {
		total += request.Records()
	}
	count, done := max(1, total/batchRows), 0
	var batch plog.Logs
	var groups map[string]plog.LogRecordSlice
	for _, request := range requests {
		if done*count >= len(batches)*total && done < total {
			batch, groups = plog.NewLogs(), map[string]plog.LogRecordSlice{}
			batches = append(batches, otlpdata.FromLogs(batch))
		}
		done += request.Records()
		for _, resource := range request.Logs.ResourceLogs().All() {
			for _, scope := range resource.ScopeLogs().All() {
				sender := senderOf(resource.Resource(), scope.Scope())
				for _, log := range scope.LogRecords().All() {
					if _, known := groups[sender]; !known {
						groups[sender] = appendGroup(batch, resource, scope)
					}
					log.CopyTo(groups[sender].AppendEmpty())
				}
			}
		}
	}
	return batches
}

func appendGroup(batch plog.Logs, resource plog.ResourceLogs, scope plog.ScopeLogs) plog.LogRecordSlice {
	newResource := batch.ResourceLogs().AppendEmpty()
	resource.Resource().CopyTo(newResource.Resource())
	newResource.SetSchemaUrl(resource.SchemaUrl())
	newScope := newResource.ScopeLogs().AppendEmpty()
	scope.Scope().CopyTo(newScope.Scope())
	newScope.SetSchemaUrl(scope.SchemaUrl())
	return newScope.LogRecords()
}

func senderOf(resource pcommon.Resource, scope pcommon.InstrumentationScope) string {
	return fmt.Sprint(resource.Attributes().AsRaw(), scope.Name(), scope.Version())
}
