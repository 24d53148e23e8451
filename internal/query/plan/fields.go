package plan

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/tarnhq/tarn/internal/query/duckdb"
	"github.com/tarnhq/tarn/internal/query/filter"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// Literal writes any valid UTF-8 as SQL. A NUL would end the statement, so that goes as hex.
func Literal(text string) string {
	if strings.ContainsRune(text, 0) {
		return "decode(from_hex('" + hex.EncodeToString([]byte(text)) + "'))"
	}
	return duckdb.QuoteText(text)
}

var (
	spans, logs = schema.Spans, schema.Logs
	builtIn     = map[*schema.Table][]*schema.Column{
		spans.Table: {spans.Service, spans.Name, spans.Kind, spans.Status, spans.StatusMessage, spans.Duration, spans.TraceID, spans.SpanID, spans.ParentSpanID, spans.ScopeName},
		logs.Table: {
			logs.Service, logs.Level, logs.Body, logs.BodyType, logs.SeverityNumber, logs.SeverityText, logs.EventName, logs.TraceID, logs.SpanID, logs.ScopeName,
		},
	}
	// choices are the values of the columns that have few. Levels are in their order.
	choices = map[*schema.Column][]string{
		spans.Kind:   {"server", "client", "producer", "consumer", "internal", "unspecified"},
		spans.Status: {"unset", "ok", "error"},
		logs.Level:   {"trace", "debug", "info", "warn", "error", "fatal"},
	}
)

// BuiltIn lists the columns that a filter can name.
func BuiltIn(table *schema.Table) []*schema.Column { return builtIn[table] }

// NameOf is what a filter calls a column.
func NameOf(c *schema.Column) string { return strings.TrimSuffix(c.Name, "_ns") }

// ColumnOf is the column that a key names, or nil for an attribute.
func ColumnOf(table *schema.Table, key filter.Key) *schema.Column {
	at := slices.IndexFunc(builtIn[table], func(c *schema.Column) bool { return NameOf(c) == key.Name })
	if key.Quoted || at < 0 {
		return nil
	}
	return builtIn[table][at]
}

// AttributeKey is how a filter names an attribute.
func AttributeKey(table *schema.Table, name string) filter.Key {
	return filter.Key{Name: name, Quoted: filter.Spell(name) != name || ColumnOf(table, filter.Key{Name: name}) != nil}
}

// Field is the SQL for a key's value in some files. Each form is NULL where it does not apply,
// and gives the same whether it reads a promoted column or JSON.
type Field struct {
	// Exists is never NULL.
	Exists string
	// Text is a string as it is, and anything else as JSON.
	Text string
	// Number is a DOUBLE, and Integer an exact BIGINT. Text that spells a number counts as one.
	Number, Integer string
	// IsNumber tells a number from text that spells one.
	IsNumber string
}

var absent = Field{"false", "NULL::VARCHAR", "NULL::DOUBLE", "NULL::BIGINT", "false"}

// NumberPattern matches the text that counts as a number.
const NumberPattern = `-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?`

func textField(exists, text, isNumber string) Field {
	cast := func(pattern, to string) string {
		return fmt.Sprintf("CASE WHEN regexp_full_match(%s, '%s') THEN try_cast(%[1]s AS %[3]s) END", text, pattern, to)
	}
	return Field{exists, text, cast(NumberPattern, "DOUBLE"), cast("-?[0-9]+", "BIGINT"), isNumber}
}

func typedField(column, sqlType string) Field {
	f := absent
	f.Exists, f.Text = column+" IS NOT NULL", column+"::VARCHAR"
	switch sqlType {
	case "VARCHAR":
		return textField(f.Exists, column, "false")
	case "DOUBLE":
		f.Text, f.Number, f.IsNumber = "to_json("+column+")::VARCHAR", column, "true"
	case "BIGINT", "INTEGER":
		f.Number, f.Integer, f.IsNumber = column+"::DOUBLE", column, "true"
	}
	return f
}

// Source writes SQL for the files that have one layout.
type Source struct {
	table *schema.Table
	// layout is fetched only if a query has an attribute.
	layout func() datafile.Layout
}

// Field looks a key up among the columns, then on the record, then on its resource.
func (s Source) Field(key filter.Key) Field {
	if c := ColumnOf(s.table, key); c != nil {
		f := typedField(c.Name, c.SQLType())
		if c.Type == schema.Text && !c.Is(schema.Nullable) { // OTLP cannot tell empty from absent here
			f.Exists = c.Name + " <> ''"
		}
		return f
	}
	own, inherited := s.member(s.table.Attributes, key.Name), s.member(s.table.Resource, key.Name)
	switch {
	case own == absent:
		return inherited
	case inherited == absent:
		return own
	}
	either := func(a, b string) string { return fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", own.Exists, a, b) }
	return Field{
		"(" + own.Exists + " OR " + inherited.Exists + ")", either(own.Text, inherited.Text),
		either(own.Number, inherited.Number), either(own.Integer, inherited.Integer), either(own.IsNumber, inherited.IsNumber),
	}
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

func (s Source) member(object *schema.Column, key string) Field {
	switch promoted, mayHave := s.layout().Find(object, key); {
	case promoted != nil:
		return typedField(duckdb.QuoteName(promoted.Column), promoted.Type)
	case !mayHave:
		return absent
	}
	arguments := "(" + object.Name + ", " + Literal("/"+pointerEscaper.Replace(key)) + ")"
	return textField("json_exists"+arguments, "json_extract_string"+arguments, "json_type"+arguments+" IN ('BIGINT', 'UBIGINT', 'DOUBLE')")
}
