package rows

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tarnhq/tarn/internal/otlp/record"
	"github.com/tarnhq/tarn/internal/table/schema"
)

var bodyTypes = []string{
	record.StringValue: "string",
	record.IntValue:    "int",
	record.DoubleValue: "double",
	record.BoolValue:   "bool",
	record.MapValue:    "map",
	record.ArrayValue:  "array",
	record.BytesValue:  "bytes",
}

// AddLog repairs a log record and makes it a row. The order of the steps is that of the row's notes, which are stored.
// It leaves ingest_id to NumberLogs.
func (b *Builder) AddLog(log *record.Log) {
	t := schema.Logs
	b.takeNotes(&log.Attributes)
	b.mendTime(&log.Time, t.Time)
	b.mendOtherTime(&log.ObservedTime, log.Time, t.ObservedTime)
	b.logTimes.add(log)
	b.setTime(log.Time, log.ObservedTime)
	if level := levelOf(log.SeverityNumber, log.SeverityText); level != "" {
		b.setConstant(t.Level, level)
	}
	b.setBody(log.Body.List)
	b.setMap(t.Attributes, log.Attributes)
	b.setTraceID(t.TraceID, &log.TraceID)
	b.setSpanID(t.SpanID, &log.SpanID)
	b.setWord(t.SeverityNumber, int64(log.SeverityNumber))
	b.setText(t.SeverityText, log.SeverityText)
	b.setText(t.EventName, log.EventName)
	b.setTimestamp(t.ObservedTime, t.ObservedTimeNanos, log.ObservedTime)
	b.setWord(t.Flags, int64(log.Flags))
	b.setWord(t.DroppedAttributes, int64(log.DroppedAttributes))
	b.endRow()
}

func (b *Builder) setBody(body []record.Value) {
	if len(body) == 0 || body[0].Kind == record.EmptyValue {
		return
	}
	t := schema.Logs
	if body[0].Kind == record.StringValue {
		b.setText(t.Body, body[0].Text)
	} else {
		b.at.field = t.Body.Name
		b.scratch = b.appendValue(b.scratch[:0], body, 0, 0)
		b.setBytes(t.Body, b.scratch)
	}
	b.setConstant(t.BodyType, bodyTypes[body[0].Kind])
}

// BodyKind is the type that a log's body was sent as.
func (r Row) BodyKind() record.ValueKind {
	return record.ValueKind(r.enum(schema.Logs.BodyType, bodyTypes))
}

// NumberLogs gives consecutive ingest ids to the rows that have none yet.
func (b *Batch) NumberLogs(firstID int64) {
	ids := b.Vector(schema.Logs.IngestID)
	for row := len(ids.refs); row < b.Len; row++ {
		ids.SetWord(row, firstID)
		firstID++
	}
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

func levelOf(number int32, text string) string {
	if number >= 1 && int(number) <= 4*len(levels) {
		return levels[(number-1)/4]
	}
	// OpenTelemetry's short names run from ERROR to ERROR4.
	text = strings.TrimRight(strings.TrimSpace(text), "234")

	// strings.ToLower would allocate for each record.
	const longerThanAnyName = 32
	if len(text) > longerThanAnyName {
		return ""
	}
	lower := make([]byte, 0, longerThanAnyName)
	for _, r := range text {
		lower = utf8.AppendRune(lower, unicode.ToLower(r))
	}
	return levelsByText[string(lower)]
}
