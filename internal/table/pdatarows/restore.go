package pdatarows

import (
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/xpdata/entity"

	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// row is a stored row, with the methods that restore it.
type row struct{ rows.Row }

func rowAt(batch *rows.Batch, index int32) row { return row{rows.Row{Batch: batch, Index: index}} }

// agrees reports that another row of the same table has the same values in the columns.
func (r row) agrees(other row, columns ...*schema.Column) bool {
	return !slices.ContainsFunc(columns, func(c *schema.Column) bool {
		if r.Has(c) != other.Has(c) {
			return true
		}
		if c.HoldsBytes() {
			return r.View(c) != other.View(c)
		}
		return r.Word(c) != other.Word(c)
	})
}

// origin is the resource or scope level of a request of any signal.
type origin interface{ SetSchemaUrl(string) }

// grouper starts a new resource or scope when a row's differs from that of the row before.
type grouper struct {
	previous row
}

func (g *grouper) next(r row) (newResource, newScope bool) {
	t := r.Batch.Table
	newResource = g.previous.Batch == nil || !r.agrees(g.previous, t.Resource, t.ResourceSchemaURL, t.ResourceDropped, t.ResourceEntities)
	newScope = newResource || !r.agrees(g.previous, t.ScopeName, t.ScopeVersion, t.ScopeAttributes, t.ScopeDropped, t.ScopeSchemaURL)
	g.previous = r
	return newResource, newScope
}

func (r row) restoreResource(level origin, resource pcommon.Resource) {
	t := r.Batch.Table
	level.SetSchemaUrl(r.Text(t.ResourceSchemaURL))
	restoreMap(r.json(t.Resource), resource.Attributes())
	resource.SetDroppedAttributesCount(uint32(r.Word(t.ResourceDropped)))
	for _, stored := range r.json(t.ResourceEntities).Array() {
		ref := entity.ResourceEntityRefs(resource).AppendEmpty()
		ref.SetType(stored.Get("type").Str)
		ref.SetSchemaUrl(stored.Get("schema_url").Str)
		for _, key := range stored.Get("id_keys").Array() {
			ref.IdKeys().Append(key.Str)
		}
		for _, key := range stored.Get("description_keys").Array() {
			ref.DescriptionKeys().Append(key.Str)
		}
	}
}

func (r row) restoreScope(level origin, scope pcommon.InstrumentationScope) {
	t := r.Batch.Table
	level.SetSchemaUrl(r.Text(t.ScopeSchemaURL))
	scope.SetName(r.Text(t.ScopeName))
	scope.SetVersion(r.Text(t.ScopeVersion))
	restoreMap(r.json(t.ScopeAttributes), scope.Attributes())
	scope.SetDroppedAttributesCount(uint32(r.Word(t.ScopeDropped)))
}

func (r row) json(c *schema.Column) gjson.Result { return gjson.Parse(r.Text(c)) }

func (r row) timestamp(micros, nanos *schema.Column) pcommon.Timestamp {
	return pcommon.Timestamp(r.Word(micros))*1000 + pcommon.Timestamp(r.Word(nanos))
}

func restoreMap(object gjson.Result, into pcommon.Map) {
	object.ForEach(func(key, value gjson.Result) bool {
		RestoreValue(value, into.PutEmpty(key.Str))
		return true
	})
}

// RestoreValue turns a stored attribute value back into pdata.
func RestoreValue(stored gjson.Result, into pcommon.Value) {
	switch {
	case stored.Type == gjson.String:
		into.SetStr(stored.Str)
	case stored.IsBool():
		into.SetBool(stored.Bool())
	case isInteger(stored):
		into.SetInt(stored.Int())
	case stored.Type == gjson.Number:
		into.SetDouble(stored.Num)
	case stored.IsObject():
		restoreMap(stored, into.SetEmptyMap())
	case stored.IsArray():
		list := into.SetEmptySlice()
		for _, element := range stored.Array() {
			RestoreValue(element, list.AppendEmpty())
		}
	}
}

func isInteger(stored gjson.Result) bool {
	return stored.Type == gjson.Number && !strings.ContainsAny(stored.Raw, ".e")
}

// storedDouble also reads the strings that stand for NaN and the infinities.
func storedDouble(stored gjson.Result) float64 {
	if stored.Type == gjson.String {
		f, _ := strconv.ParseFloat(stored.Str, 64) // no other string is stored where a double belongs
		return f
	}
	return stored.Num
}

func parseTraceID(text string) (id pcommon.TraceID) {
	decodeID(id[:], text)
	return id
}

func parseSpanID(text string) (id pcommon.SpanID) {
	decodeID(id[:], text)
	return id
}

// decodeID leaves an absent id empty.
func decodeID(id []byte, text string) {
	if len(text) == 2*len(id) {
		_, _ = hex.Decode(id, []byte(text))
	}
}
