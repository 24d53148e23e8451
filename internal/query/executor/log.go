package executor

import (
	"cmp"

	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// LogPosition is a log's place in the one order of all logs. No flush or merge changes it.
type LogPosition struct{ Micros, Nanos, IngestID int64 }

func (p LogPosition) compare(other LogPosition) int {
	return cmp.Or(cmp.Compare(p.Micros, other.Micros), cmp.Compare(p.Nanos, other.Nanos), cmp.Compare(p.IngestID, other.IngestID))
}

// Log is a row of the table of logs, as both readers give it. Text that is NULL is empty, except for the body.
type Log struct {
	Position       LogPosition
	Service        string
	Level          string
	SeverityNumber int32
	SeverityText   string
	// Body is cut at maxBodyCharacters, and BodyTruncated says whether it had more.
	Body          *string
	BodyType      string
	BodyTruncated bool
	EventName     string
	TraceID       string
	SpanID        string
	ScopeName     string
	// Attributes and Resource are JSON.
	Attributes []byte
	Resource   []byte

	// size is what it counts for towards maxPageBytes.
	size int
}

const maxBodyCharacters = 65536

// logColumnsSQL is a Log in SQL, in the order of its targets.
const logColumnsSQL = `epoch_us(time) AS micros, time_nanos, ingest_id, service, coalesce(level, ''), severity_number, severity_text,
	left(body, 65536), coalesce(body_type, ''), coalesce(length(body) > 65536, false), event_name, coalesce(trace_id, ''), coalesce(span_id, ''),
	scope_name, attributes::VARCHAR, resource::VARCHAR,
	strlen(left(coalesce(body, ''), 65536)) + strlen(attributes::VARCHAR) + strlen(resource::VARCHAR) AS size`

func (l *Log) targets() []any {
	return []any{
		&l.Position.Micros, &l.Position.Nanos, &l.Position.IngestID, &l.Service, &l.Level, &l.SeverityNumber, &l.SeverityText,
		&l.Body, &l.BodyType, &l.BodyTruncated, &l.EventName, &l.TraceID, &l.SpanID,
		&l.ScopeName, &l.Attributes, &l.Resource,
		&l.size,
	}
}

var logs = schema.Logs

// logColumns are those that logOf reads.
var logColumns = []*schema.Column{
	logs.Time, logs.TimeNanos, logs.IngestID, logs.Service, logs.Level, logs.SeverityNumber, logs.SeverityText, logs.Body, logs.BodyType,
	logs.EventName, logs.TraceID, logs.SpanID, logs.ScopeName, logs.Attributes, logs.Resource,
}

// logOf is logColumnsSQL in Go.
func logOf(row rows.Row) Log {
	body, truncated := firstCharacters(row.View(logs.Body), maxBodyCharacters)
	log := Log{
		Position:       LogPosition{Micros: row.Word(logs.Time), Nanos: row.Word(logs.TimeNanos), IngestID: row.Word(logs.IngestID)},
		Service:        row.View(logs.Service),
		Level:          row.View(logs.Level),
		SeverityNumber: int32(row.Word(logs.SeverityNumber)),
		SeverityText:   row.View(logs.SeverityText),
		BodyType:       row.View(logs.BodyType),
		BodyTruncated:  truncated,
		EventName:      row.View(logs.EventName),
		TraceID:        row.View(logs.TraceID),
		SpanID:         row.View(logs.SpanID),
		ScopeName:      row.View(logs.ScopeName),
		Attributes:     []byte(row.View(logs.Attributes)),
		Resource:       []byte(row.View(logs.Resource)),
	}
	if row.Has(logs.Body) {
		log.Body = &body
	}
	log.size = len(body) + len(log.Attributes) + len(log.Resource)
	return log
}

func firstCharacters(text string, limit int) (first string, truncated bool) {
	if len(text) <= limit {
		return text, false
	}
	characters := 0
	for offset := range text {
		if characters == limit {
			return text[:offset], true
		}
		characters++
	}
	return text, false
}
