package rows

import (
	"math"
	"strconv"
	"strings"

	"github.com/tarnhq/tarn/internal/otlp/record"
)

// UnknownService is the service of a resource that names none.
const UnknownService = "unknown_service"

// BeginResource sets the resource of the rows until EndResource.
func (b *Builder) BeginResource(resource *record.Resource) {
	t := b.batch.Table
	b.resourceGroup = b.beginGroup()
	b.takeNotes(&resource.Attributes)
	b.setMap(t.Resource, resource.Attributes)
	b.setService(resource.Attributes)
	b.setText(t.ResourceSchemaURL, resource.SchemaURL)
	b.setWord(t.ResourceDropped, int64(resource.DroppedAttributes))
	b.setEntities(resource.Entities)
	b.series.beginResource(b.batch)
}

// EndResource follows the resource's last scope.
func (b *Builder) EndResource() {
	t := b.batch.Table
	b.endGroup(b.resourceGroup, t.Resource, t.Service, t.ResourceSchemaURL, t.ResourceDropped, t.ResourceEntities)
}

func (b *Builder) setService(resource record.Values) {
	name := ""
	for at := 0; at < len(resource.List); at = record.Next(resource.List, at) {
		if resource.List[at].Key == "service.name" {
			name = serviceName(&resource.List[at]) // of a repeated key, the last counts
		}
	}
	service := b.batch.Table.Service
	if name == "" {
		b.notes.add(MissingService, place{field: service.Name}, nil)
		name = UnknownService
	}
	b.setText(service, name)
}

// serviceName spells a scalar as the Collector's other components do, and is empty for anything else.
func serviceName(v *record.Value) string {
	switch v.Kind {
	case record.StringValue:
		return v.Text
	case record.IntValue:
		return strconv.FormatInt(v.Word, 10)
	case record.BoolValue:
		return strconv.FormatBool(v.Word != 0)
	case record.DoubleValue:
		return formatLikeJavaScript(WordFloat(v.Word))
	default:
		return ""
	}
}

// formatLikeJavaScript differs from stored JSON in having no quotes, no ".0" and no zero before an exponent's digit.
func formatLikeJavaScript(f float64) string {
	text := string(appendJSONDouble(nil, f))
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return strings.Trim(text, `"`)
	}
	text = strings.TrimSuffix(text, ".0")
	return strings.Replace(text, "e-0", "e-", 1)
}

func (b *Builder) setEntities(entities []record.Entity) {
	if len(entities) == 0 {
		return
	}
	column := b.batch.Table.ResourceEntities
	out := b.beginArray(column)
	for i, entity := range entities {
		out = appendComma(out, i)
		out = b.appendString(append(out, `{"type":`...), entity.Type)
		out = b.appendString(append(out, `,"schema_url":`...), entity.SchemaURL)
		out = b.appendStrings(append(out, `,"id_keys":`...), entity.IDKeys)
		out = b.appendStrings(append(out, `,"description_keys":`...), entity.DescriptionKeys)
		out = append(out, '}')
	}
	b.endArray(column, out)
}

func (b *Builder) appendStrings(out []byte, list []string) []byte {
	out = append(out, '[')
	for i, s := range list {
		out = appendComma(out, i)
		out = b.appendString(out, s)
	}
	return append(out, ']')
}

// BeginScope sets the scope of the rows until EndScope.
func (b *Builder) BeginScope(scope *record.Scope) {
	t := b.batch.Table
	b.scopeGroup = b.beginGroup()
	b.takeNotes(&scope.Attributes)
	b.verbatim = scope.IsVerbatim()
	b.setText(t.ScopeName, scope.Name)
	b.setText(t.ScopeVersion, scope.Version)
	b.setMap(t.ScopeAttributes, scope.Attributes)
	b.setWord(t.ScopeDropped, int64(scope.DroppedAttributes))
	b.setText(t.ScopeSchemaURL, scope.SchemaURL)
	b.series.beginScope(b.batch)
	b.beginRows()
}

// EndScope follows the scope's last record or metric.
func (b *Builder) EndScope() {
	t := b.batch.Table
	b.endGroup(b.scopeGroup, t.ScopeName, t.ScopeVersion, t.ScopeAttributes, t.ScopeDropped, t.ScopeSchemaURL)
}
