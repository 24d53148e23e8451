package rows

import (
	"slices"

	"github.com/tarnhq/tarn/internal/table/schema"
)

// Row reads one row of a batch. NULL reads as the zero value.
type Row struct {
	Batch *Batch
	Index int32
}

// Has reports that the column is not NULL.
func (r Row) Has(c *schema.Column) bool { return r.Batch.Vector(c).Ref(r.Index) != Null }

// Word returns an integer, a boolean or a timestamp.
func (r Row) Word(c *schema.Column) int64 {
	v := r.Batch.Vector(c)
	if ref := v.Ref(r.Index); ref != Null {
		return v.Word(ref)
	}
	return 0
}

// Float returns a float.
func (r Row) Float(c *schema.Column) float64 { return WordFloat(r.Word(c)) }

// View returns text or JSON without copying it. It is valid until the batch is reset.
func (r Row) View(c *schema.Column) string {
	v := r.Batch.Vector(c)
	if ref := v.Ref(r.Index); ref != Null {
		return v.texts[ref]
	}
	return ""
}

// Text returns a copy of text or JSON.
func (r Row) Text(c *schema.Column) string { return string(r.bytes(c)) }

// Floats returns a list of floats.
func (r Row) Floats(c *schema.Column) []float64 {
	var list []float64
	for word := range Elements(r.bytes(c)) {
		list = append(list, WordFloat(word))
	}
	return list
}

// Counts returns a list of unsigned integers.
func (r Row) Counts(c *schema.Column) []uint64 {
	var list []uint64
	for word := range Elements(r.bytes(c)) {
		list = append(list, uint64(word))
	}
	return list
}

func (r Row) bytes(c *schema.Column) []byte {
	v := r.Batch.Vector(c)
	if ref := v.Ref(r.Index); ref != Null {
		return v.Bytes(ref)
	}
	return nil
}

// enum returns the number of a stored name.
func (r Row) enum(c *schema.Column, names []string) int32 {
	return int32(max(slices.Index(names, r.View(c)), 0))
}
