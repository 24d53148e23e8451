package plan

import (
	"strings"

	"github.com/tarnhq/tarn/internal/query/filter"
	"github.com/tarnhq/tarn/internal/table/schema"
)

var (
	spans = schema.Spans
	logs  = schema.Logs
)

var builtIn = map[*schema.Table][]*schema.Column{
	spans.Table: {
		spans.Service, spans.Name, spans.Kind, spans.Status, spans.StatusMessage, spans.Duration,
		spans.TraceID, spans.SpanID, spans.ParentSpanID, spans.ScopeName,
	},
	logs.Table: {
		logs.Service, logs.Level, logs.Body, logs.BodyType, logs.SeverityNumber, logs.SeverityText, logs.EventName,
		logs.TraceID, logs.SpanID, logs.ScopeName,
	},
}

// BuiltIn lists the columns that a filter can name.
func BuiltIn(table *schema.Table) []*schema.Column { return builtIn[table] }

// NameOf is what a filter calls a column.
func NameOf(c *schema.Column) string { return strings.TrimSuffix(c.Name, "_ns") }

// Resolve says what a key means in a table.
func Resolve(table *schema.Table, key filter.Key) Value {
	if !key.Quoted {
		for _, column := range builtIn[table] {
			if NameOf(column) == key.Name {
				return Column{column}
			}
		}
	}
	return Attribute{Name: key.Name}
}

// AttributeKey is how a filter names an attribute: in quotes, if the bare name would mean something else.
func AttributeKey(table *schema.Table, name string) filter.Key {
	_, isAttribute := Resolve(table, filter.Key{Name: name}).(Attribute)
	return filter.Key{Name: name, Quoted: !isAttribute || filter.Spell(name) != name}
}
