package rows

import (
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/tarnhq/tarn/internal/table/schema"
)

var bodyTypes = [...]string{
	pcommon.ValueTypeStr:    "string",
	pcommon.ValueTypeInt:    "int",
	pcommon.ValueTypeDouble: "double",
	pcommon.ValueTypeBool:   "bool",
	pcommon.ValueTypeMap:    "map",
	pcommon.ValueTypeSlice:  "array",
	pcommon.ValueTypeBytes:  "bytes",
}

// Logs converts a request that arrived at the given time. It leaves ingest_id to NumberLogs.
func (b *Builder) Logs(logs plog.Logs, arrival time.Time) *Batch {
	b.begin(schema.Logs.Table, arrival)
	for _, resourceLogs := range logs.ResourceLogs().All() {
		resource := b.beginResource(resourceLogs.Resource(), resourceLogs.SchemaUrl())
		for _, scopeLogs := range resourceLogs.ScopeLogs().All() {
			scope := b.beginScope(scopeLogs.Scope(), scopeLogs.SchemaUrl())
			groupNotes := b.notes.mark()
			for _, record := range scopeLogs.LogRecords().All() {
				b.setLog(record)
				b.endRow(groupNotes)
			}
			b.endScope(scope)
		}
		b.endResource(resource)
	}
	return b.batch
}

// NumberLogs gives consecutive ingest ids to the rows that have none yet.
func (b *Batch) NumberLogs(firstID int64) {
	ids := b.Vector(schema.Logs.IngestID)
	for row := len(ids.refs); row < b.Len; row++ {
		ids.SetWord(row, firstID)
		firstID++
	}
}

func (b *Builder) setLog(record plog.LogRecord) {
	t := schema.Logs
	b.setTime(record.Timestamp(), record.ObservedTimestamp())
	if level := levelOf(record.SeverityNumber(), record.SeverityText()); level != "" {
		b.setConstant(t.Level, level)
	}
	b.setBody(record.Body())
	b.setMap(t.Attributes, record.Attributes())
	b.setTraceID(t.TraceID, record.TraceID())
	b.setSpanID(t.SpanID, record.SpanID())
	b.setWord(t.SeverityNumber, int64(record.SeverityNumber()))
	b.setText(t.SeverityText, record.SeverityText())
	b.setText(t.EventName, record.EventName())
	b.setTimestamp(t.ObservedTime, t.ObservedTimeNanos, record.ObservedTimestamp())
	b.setWord(t.Flags, int64(record.Flags()))
	b.setWord(t.DroppedAttributes, int64(record.DroppedAttributesCount()))
}

func (b *Builder) setBody(body pcommon.Value) {
	t := schema.Logs
	switch body.Type() {
	case pcommon.ValueTypeEmpty:
		return
	case pcommon.ValueTypeStr:
		b.setText(t.Body, body.Str())
	default:
		b.at = place{field: t.Body.Name}
		b.scratch = b.appendValue(b.scratch[:0], body, 0)
		b.setBytes(t.Body, b.scratch)
	}
	b.setConstant(t.BodyType, bodyTypes[body.Type()])
}

// levels each span four severity numbers, from 1.
var levels = [...]string{"trace", "debug", "info", "warn", "error", "fatal"}

// levelsByText covers OpenTelemetry, syslog, java.util.logging, .NET and Serilog.
var levelsByText = map[string]string{
	"trace": "trace", "trc": "trace", "finest": "trace", "verbose": "trace",
	"debug": "debug", "dbg": "debug", "fine": "debug", "finer": "debug",
	"info": "info", "inf": "info", "information": "info", "informational": "info", "notice": "info",
	"warn": "warn", "wrn": "warn", "warning": "warn",
	"error": "error", "err": "error", "severe": "error",
	"fatal": "fatal", "ftl": "fatal", "critical": "fatal", "crit": "fatal", "alert": "fatal",
	"emerg": "fatal", "emergency": "fatal", "panic": "fatal",
}

func levelOf(number plog.SeverityNumber, text string) string {
	if number >= plog.SeverityNumberTrace && number <= plog.SeverityNumberFatal4 {
		return levels[(number-1)/4]
	}
	// OpenTelemetry's short names run from ERROR to ERROR4.
	return levelsByText[strings.ToLower(strings.TrimRight(strings.TrimSpace(text), "234"))]
}
