package pages

import (
	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// AppendAll adds every row, with all the columns of the batch's table. After an error the batch must be reset.
func (g Group) AppendAll(batch *rows.Batch) error {
	return g.AppendTo(batch, batch.Table.Columns, FirstRows(g.Rows))
}

// AppendTo adds some columns of the selected rows to a batch. After an error the batch must be reset.
func (g Group) AppendTo(batch *rows.Batch, columns []*schema.Column, selected []int32) error {
	if len(selected) == 0 {
		return nil
	}
	var sink vectorSink
	if g.file != nil {
		sink.vectorRefs = g.file.decoder.vectorRefs
		defer func() { g.file.decoder.vectorRefs = sink.vectorRefs }()
	}
	for _, column := range columns {
		if !g.hasTableColumn(column) {
			if column.Is(schema.Nullable) {
				continue
			}
			return errs.Damaged.Errorf("it lacks the column %s", column.Name)
		}
		sink = vectorSink{vector: batch.Vector(column), holdsBytes: column.HoldsBytes(), next: batch.Len, vectorRefs: sink.vectorRefs[:0]}
		if err := g.Each(column.Name, selected, sink.add); err != nil {
			return err
		}
		if sink.sawNull && !column.Is(schema.Nullable) {
			return errs.Damaged.Errorf("it has a NULL in the column %s", column.Name)
		}
	}
	batch.Len += len(selected)
	return nil
}

// hasTableColumn is Has, but also requires the column's place and its field id, by which DuckLake finds it.
// Columns are only ever added at the end, and are nullable, so an older file has a prefix of them.
func (g Group) hasTableColumn(column *schema.Column) bool {
	if !g.Has(column.Name) {
		return false
	}
	if g.file == nil {
		return true
	}
	stored := g.file.outline.leaves[column.Name]
	return stored.index == column.Index && stored.fieldID == column.FieldID && stored.isList == column.Is(schema.List)
}

// vectorSink copies the pages of one column chunk into a vector.
type vectorSink struct {
	vector     *rows.Vector
	holdsBytes bool
	// next is the vector's row to set.
	next    int
	sawNull bool
	// vectorRefs has the vector's reference for each entry of the dictionary, or rows.Null until a row has used it.
	// So an entry is copied once, and rows that shared a value in the file share it in the vector.
	vectorRefs []int32
}

func (s *vectorSink) add(page *Page, part []int32) {
	first := s.next
	s.next += len(part)
	if page.Refs == nil && page.Only == rows.Null {
		s.sawNull = true
		return
	}
	if page.IsDictionary && len(s.vectorRefs) == 0 {
		s.vectorRefs = rows.Nulls(s.vectorRefs, page.Len())
	}
	if page.Refs == nil { // all the rows share one value, so only the first needs a look
		s.addRows(first, page, part[:1])
		shared := s.vector.Ref(int32(first))
		for row := first + 1; row < s.next; row++ {
			s.vector.SetRef(row, shared)
		}
		return
	}
	s.addRows(first, page, part)
}

func (s *vectorSink) addRows(first int, page *Page, part []int32) {
	for i, row := range part {
		switch ref := page.Ref(row); {
		case ref == rows.Null:
			s.sawNull = true
		case !page.IsDictionary:
			s.set(first+i, page.Values, ref)
		case s.vectorRefs[ref] != rows.Null:
			s.vector.SetRef(first+i, s.vectorRefs[ref])
		default:
			s.set(first+i, page.Values, ref)
			s.vectorRefs[ref] = s.vector.Ref(int32(first + i))
		}
	}
}

func (s *vectorSink) set(row int, values *Values, ref int32) {
	if s.holdsBytes {
		s.vector.SetString(row, values.View(ref))
	} else {
		s.vector.SetWord(row, values.Words[ref])
	}
}
