package rows

import (
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/tarnhq/tarn/internal/table/schema"
)

// seriesHasher computes series_id as docs/schema.md defines it, from the stored
// text of the row being built. It keeps the state after each shared part, so
// that a point hashes only its own attributes.
type seriesHasher struct {
	resource, scope, metric xxhash.Digest
}

// seriesSeparator never occurs in UTF-8.
const seriesSeparator = "\xff"

func (h *seriesHasher) beginResource(b *Batch) {
	if b.Table != schema.Metrics.Table {
		return
	}
	h.resource.Reset()
	hashColumns(&h.resource, b, b.Table.Resource)
}

func (h *seriesHasher) beginScope(b *Batch) {
	if b.Table != schema.Metrics.Table {
		return
	}
	h.scope = h.resource
	hashColumns(&h.scope, b, b.Table.ScopeName, b.Table.ScopeVersion, b.Table.ScopeAttributes)
}

func (h *seriesHasher) beginMetric(b *Batch) {
	t := schema.Metrics
	h.metric = h.scope
	hashColumns(&h.metric, b, t.Name, t.Type, t.Unit, t.Temporality, t.Monotonic)
}

func (h *seriesHasher) id(b *Batch) uint64 {
	point := h.metric
	hashColumns(&point, b, b.Table.Attributes)
	return point.Sum64()
}

func hashColumns(digest *xxhash.Digest, b *Batch, columns ...*schema.Column) {
	for _, c := range columns {
		v := b.Vector(c)
		ref := v.Ref(int32(b.Len))
		switch {
		case ref == Null:
		case c.Type == schema.Boolean:
			_, _ = digest.WriteString(strconv.FormatBool(v.Word(ref) != 0))
		default:
			_, _ = digest.Write(v.Bytes(ref))
		}
		_, _ = digest.WriteString(seriesSeparator)
	}
}
