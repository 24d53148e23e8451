package rows

import (
	"math"
	"strconv"
	"strings"
)

// UnknownService is the service of a resource that names none.
const UnknownService = "unknown_service"

// Resource is what sent some records.
type Resource struct {
	Attributes        Values
	DroppedAttributes uint32
	SchemaURL         string
	Entities          []Entity
}

// Entity is a reference from a resource to one of its parts.
type Entity struct {
	Type, SchemaURL         string
	IDKeys, DescriptionKeys []string
}

func (r *Resource) release() { *r = Resource{Attributes: r.Attributes.released()} }

// NewResource returns an empty resource to fill, and pass to BeginResource.
func (b *Builder) NewResource() *Resource {
	b.resource = Resource{Attributes: b.resource.Attributes.emptied()}
	return &b.resource
}

// BeginResource sets the resource of the rows until EndResource.
func (b *Builder) BeginResource(resource *Resource) {
	t := b.batch.Table
	b.resourceGroup = b.beginGroup()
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

func (b *Builder) setService(resource Values) {
	name := ""
	for at := 0; at < len(resource.list); at = next(resource.list, at) {
		if resource.list[at].key == "service.name" {
			name = serviceName(&resource.list[at]) // of a repeated key, the last counts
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
func serviceName(v *value) string {
	switch v.kind {
	case StringValue:
		return v.text
	case IntValue:
		return strconv.FormatInt(v.word, 10)
	case BoolValue:
		return strconv.FormatBool(v.word != 0)
	case DoubleValue:
		return formatLikeJavaScript(WordFloat(v.word))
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

func (b *Builder) setEntities(entities []Entity) {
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

// Scope is the instrumentation that made some records. A protocol that has none passes an empty one.
type Scope struct {
	Name, Version     string
	Attributes        Values
	DroppedAttributes uint32
	SchemaURL         string
}

func (s *Scope) release() { *s = Scope{Attributes: s.Attributes.released()} }

// NewScope returns an empty scope to fill, and pass to BeginScope.
func (b *Builder) NewScope() *Scope {
	b.scope = Scope{Attributes: b.scope.Attributes.emptied()}
	return &b.scope
}

// BeginScope sets the scope of the rows until EndScope.
func (b *Builder) BeginScope(scope *Scope) {
	t := b.batch.Table
	b.scopeGroup = b.beginGroup()
	b.setText(t.ScopeName, scope.Name)
	b.setText(t.ScopeVersion, scope.Version)
	b.setMap(t.ScopeAttributes, scope.Attributes)
	b.setWord(t.ScopeDropped, int64(scope.DroppedAttributes))
	b.setText(t.ScopeSchemaURL, scope.SchemaURL)
	b.series.beginScope(b.batch)
	b.sharedNotes = b.notes.mark()
}

// EndScope follows the scope's last record or metric.
func (b *Builder) EndScope() {
	t := b.batch.Table
	b.endGroup(b.scopeGroup, t.ScopeName, t.ScopeVersion, t.ScopeAttributes, t.ScopeDropped, t.ScopeSchemaURL)
}
