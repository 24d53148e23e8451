package pages

import (
	"fmt"
	"slices"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/base/panics"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// Group is a row group of an open file, or an inlined slice. Its rows are counted from 0, and are selected in ascending order.
type Group struct {
	// First is the place of its first row in its file.
	First int64
	Rows  int

	file   *File
	chunks []chunk
	// inlined has one page for each column that is not all NULL.
	inlined map[string]*Page
}

// Inlined returns the rows of a slice, which it loads unless the cache has those of the key.
func (c *Cache) Inlined(key string, allowance *Allowance, load func() (*rows.Batch, error)) (Group, error) {
	if known, cached := c.contents.get(place{key: key}).(Group); cached {
		return known, nil
	}
	batch, err := load()
	if err != nil {
		return Group{}, err
	}
	g, bytes := Group{Rows: batch.Len, inlined: map[string]*Page{}}, 0
	for _, column := range batch.Table.Columns {
		if page := pageOf(batch, column); page.Len() > 0 {
			g.inlined[column.Name], bytes = page, bytes+entryBytes+4*batch.Len+page.Values.size()
		}
	}
	if allowance.spend(bytes) {
		c.contents.put(place{key: key}, g, bytes)
	}
	return g, nil
}

// pageOf stores a run of rows that share a value as one entry of a dictionary.
func pageOf(batch *rows.Batch, column *schema.Column) *Page {
	page, vector := &Page{Refs: slices.Repeat([]int32{rows.Null}, batch.Len), Values: &Values{Offsets: []uint32{0}}, IsDictionary: true}, batch.Vector(column)
	last := rows.Null
	for row := range int32(batch.Len) {
		switch ref := vector.Ref(row); {
		case ref == rows.Null:
			continue
		case ref == last:
		case column.HoldsBytes():
			page.Bytes = append(page.Bytes, vector.Bytes(ref)...)
			page.Offsets, last = append(page.Offsets, uint32(len(page.Bytes))), ref
		default:
			page.Words, last = append(page.Words, vector.Word(ref)), ref
		}
		page.Refs[row] = int32(page.Len() - 1)
	}
	page.Values = page.Values.clone()
	return page
}

// Each visits, in order, the pages of a column that hold selected rows, each with those rows. The visit must not read the file.
func (g Group) Each(column string, selected []int32, visit func(*Page, []int32)) (err error) {
	if len(selected) == 0 {
		return nil
	}
	defer panics.Contain(&err, errMalformed)
	switch {
	case !g.Has(column):
		visit(&Page{Only: rows.Null, Values: noValues}, selected)
	case g.file == nil:
		visit(g.inlined[column], selected)
	default:
		l := g.file.footer.columns[column]
		if err := g.file.eachPage(&g.chunks[l.index], l, g.Rows, selected, visit); err != nil {
			return fmt.Errorf("column %s: %w", column, err)
		}
	}
	return nil
}

// ReadWords fills words with those of the selected rows, or null.
func (g Group) ReadWords(column *schema.Column, selected []int32, words []int64, null int64) error {
	return g.Each(column.Name, selected, func(page *Page, part []int32) {
		page.ReadWords(part, words, null)
		words = words[len(part):]
	})
}

// ReadWords is the group's for some of the page's rows.
func (p *Page) ReadWords(part []int32, words []int64, null int64) {
	if p.Refs != nil && !p.ownsRefs() && int(part[len(part)-1]-part[0]) == len(part)-1 {
		copy(words[:len(part)], p.Words[part[0]-p.First:])
		return
	}
	page, values := *p, p.Words // in registers
	for i, row := range part {
		if ref := page.Ref(row); ref == rows.Null {
			words[i] = null
		} else {
			words[i] = values[ref]
		}
	}
}

// Has is false only if the column is NULL in every row. An older file lacks the columns that were added since.
func (g Group) Has(column string) bool {
	if g.file == nil {
		return g.inlined[column] != nil
	}
	l, exists := g.file.footer.columns[column]
	return exists && !g.chunks[l.index].allNull
}

// Bounds holds every value of a column of signed 64-bit words, if it is known.
func (g Group) Bounds(column *schema.Column) (bounds intervals.Span, known bool) {
	if !g.Has(column.Name) || !column.Is(schema.Bounded) {
		return bounds, false
	}
	if g.file == nil {
		words := g.inlined[column.Name].Words
		return intervals.Span{From: slices.Min(words), To: slices.Max(words)}, true
	}
	c := &g.chunks[g.file.footer.columns[column.Name].index]
	return c.bounds, c.isBounded
}

// AppendTo adds some columns of the selected rows to a batch. After an error the batch must be reset.
func (g Group) AppendTo(batch *rows.Batch, columns []*schema.Column, selected []int32) error {
	for _, column := range columns {
		if !g.Has(column.Name) {
			if column.Is(schema.Nullable) || len(selected) == 0 {
				continue
			}
			return fmt.Errorf("it lacks the column %s", column.Name)
		}
		// copied has the vector's reference for entries of the dictionary, so that each is copied once.
		vector, next, copied := batch.Vector(column), batch.Len, map[int32]int32{}
		err := g.Each(column.Name, selected, func(page *Page, part []int32) {
			for _, row := range part {
				switch ref := page.Ref(row); {
				case ref == rows.Null:
				case !column.HoldsBytes():
					vector.SetWord(next, page.Words[ref])
				case !page.IsDictionary:
					vector.SetString(next, page.View(ref))
				default:
					if own, known := copied[ref]; known {
						vector.SetRef(next, own)
					} else {
						vector.SetString(next, page.View(ref))
						copied[ref] = vector.Ref(int32(next))
					}
				}
				next++
			}
		})
		if err != nil {
			return err
		}
	}
	batch.Len += len(selected)
	return nil
}
