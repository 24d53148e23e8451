package datafile

import (
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// ColumnStats describes one column of a file.
type ColumnStats struct {
	Column *schema.Column
	Size   int64
	Nulls  int64
	// Min and Max are nil where they are unknown.
	Min, Max *Bound
}

// Bound is a value of a column: Text for a text column, Word for any other.
type Bound struct {
	Word int64
	Text string
}

// columnStats gathers the statistics of the bounded columns from a footer.
func columnStats(table *schema.Table, metadata *format.FileMetaData) []ColumnStats {
	var all []ColumnStats
	for i, c := range table.Columns {
		if !keepsBounds(c) {
			continue
		}
		stats := ColumnStats{Column: c}
		leaf := leafOf(c.Type).Type()
		known := true
		var lowest, highest parquet.Value
		for g := range metadata.RowGroups {
			chunk := &metadata.RowGroups[g].Columns[i].MetaData
			stats.Size += chunk.TotalCompressedSize
			stats.Nulls += chunk.Statistics.NullCount
			if chunk.Statistics.NullCount == chunk.NumValues {
				continue
			}
			if len(chunk.Statistics.MinValue) == 0 || len(chunk.Statistics.MaxValue) == 0 {
				known = false
				continue
			}
			low, high := leaf.Kind().Value(chunk.Statistics.MinValue), leaf.Kind().Value(chunk.Statistics.MaxValue)
			if lowest.IsNull() || leaf.Compare(low, lowest) < 0 {
				lowest = low
			}
			if highest.IsNull() || leaf.Compare(high, highest) > 0 {
				highest = high
			}
		}
		if known && !lowest.IsNull() {
			stats.Min, stats.Max = boundOf(c, lowest), boundOf(c, highest)
		}
		all = append(all, stats)
	}
	return all
}

func boundOf(c *schema.Column, value parquet.Value) *Bound {
	switch {
	case c.HoldsBytes():
		return &Bound{Text: string(value.ByteArray())}
	case c.Type == schema.Boolean:
		return &Bound{Word: rows.BoolWord(value.Boolean())}
	case isNarrow(c):
		return &Bound{Word: int64(value.Int32())}
	default:
		return &Bound{Word: value.Int64()}
	}
}

// maxBoundBytes keeps a huge value out of the footer and the catalog.
const maxBoundBytes = 256

// setBounds puts the least and greatest of some values in the chunk's statistics. No bounded column is unsigned.
func (e *encoder) setBounds(refs []int32) {
	v := e.vector
	lowest, highest := rows.Null, rows.Null
	less := func(a, b int32) bool { return v.Word(a) < v.Word(b) }
	if e.column.HoldsBytes() {
		less = func(a, b int32) bool { return v.Texts()[a] < v.Texts()[b] }
	}
	for _, ref := range refs {
		switch {
		case ref == rows.Null:
		case lowest == rows.Null:
			lowest, highest = ref, ref
		case less(highest, ref):
			highest = ref
		case less(ref, lowest):
			lowest = ref
		}
	}
	if lowest == rows.Null {
		return
	}
	// An empty bound cannot be told from an absent one.
	low, high := e.appendRaw(nil, lowest), e.appendRaw(nil, highest)
	if len(low) > 0 && max(len(low), len(high)) <= maxBoundBytes {
		e.to.Metadata.Statistics.MinValue, e.to.Metadata.Statistics.MaxValue = low, high
	}
}
