// Package pdatarows converts the Collector's pdata to rows, and back. It only copies fields: every repair is the row builder's.
package pdatarows

import (
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/xpdata/entity"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/otlp/record"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// Payload is a request in pdata, as the write path takes it.
type Payload struct {
	otlpdata.Request
	// Budget is that of the receiver which made the pdata, if it still waits for the answer.
	Budget rows.Budget
}

// TableOf is the table that stores a signal.
func TableOf(signal otlpdata.Signal) *schema.Table { return schema.Tables()[signal-otlpdata.Traces] }

// Build implements writer.Payload, and fails only for the budget.
func (p Payload) Build(b *rows.Builder, arrival time.Time) (*rows.Batch, error) {
	b.Charge(p.Budget)
	batch := Convert(b, p.Request, arrival)
	return batch, b.EndCharge()
}

// Convert makes rows of a request that arrived at the given time.
func Convert(b *rows.Builder, request otlpdata.Request, arrival time.Time) *rows.Batch {
	switch request.Signal {
	case otlpdata.Traces:
		return buildTraces(b, request.Traces, arrival)
	case otlpdata.Logs:
		return buildLogs(b, request.Logs, arrival)
	default:
		return buildMetrics(b, request.Metrics, arrival)
	}
}

func beginResource(b *rows.Builder, from pcommon.Resource, schemaURL string) {
	resource := b.NewResource()
	copyMap(&resource.Attributes, from.Attributes())
	resource.DroppedAttributes = from.DroppedAttributesCount()
	resource.SchemaURL = schemaURL
	for _, ref := range entity.ResourceEntityRefs(from).All() {
		resource.Entities = append(resource.Entities, record.Entity{
			Type:            ref.Type(),
			SchemaURL:       ref.SchemaUrl(),
			IDKeys:          ref.IdKeys().AsRaw(),
			DescriptionKeys: ref.DescriptionKeys().AsRaw(),
		})
	}
	b.BeginResource(resource)
}

func beginScope(b *rows.Builder, from pcommon.InstrumentationScope, schemaURL string) {
	scope := b.NewScope()
	scope.Name = from.Name()
	scope.Version = from.Version()
	copyMap(&scope.Attributes, from.Attributes())
	scope.DroppedAttributes = from.DroppedAttributesCount()
	scope.SchemaURL = schemaURL
	b.BeginScope(scope)
}

func copyMap(to *record.Values, from pcommon.Map) {
	for key, value := range from.All() {
		// Most values are strings, and Str is empty for any other, which spares asking for the type.
		if text := value.Str(); text != "" {
			to.AddString(key, text)
		} else {
			copyValue(to, key, value)
		}
	}
}

func copyValue(to *record.Values, key string, from pcommon.Value) {
	switch from.Type() {
	case pcommon.ValueTypeStr:
		to.AddString(key, from.Str())
	case pcommon.ValueTypeInt:
		to.AddInt(key, from.Int())
	case pcommon.ValueTypeDouble:
		to.AddDouble(key, from.Double())
	case pcommon.ValueTypeBool:
		to.AddBool(key, from.Bool())
	case pcommon.ValueTypeBytes:
		to.AddBytes(key, from.Bytes().AsRaw())
	case pcommon.ValueTypeMap:
		nested := to.BeginMap(key)
		copyMap(to, from.Map())
		to.End(nested)
	case pcommon.ValueTypeSlice:
		nested := to.BeginArray(key)
		for _, element := range from.Slice().All() {
			copyValue(to, "", element)
		}
		to.End(nested)
	default:
		to.AddEmpty(key)
	}
}
