package pages

import (
	"slices"

	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// inlinedPageBytes is what a page of a slice takes besides its rows.
const inlinedPageBytes = 256

// Inlined returns the rows of a slice, which it loads unless the cache has those of the key.
func (c *Cache) Inlined(key string, allowance *Allowance, load func() (*rows.Batch, error)) (Group, error) {
	if known, cached := c.inlined.Get(key); cached {
		return known, nil
	}
	batch, err := load()
	if err != nil {
		return Group{}, err
	}
	g := Group{Rows: batch.Len, inlined: map[string]*Page{}}
	bytes := 0
	for _, column := range batch.Table.Columns {
		if page := pageOf(batch, column); page.Len() > 0 {
			g.inlined[column.Name] = page
			bytes += inlinedPageBytes + 4*batch.Len + page.Values.size()
		}
	}
	if c.admits(allowance, bytes) {
		c.inlined.Put(key, g, bytes)
	}
	return g, nil
}

// pageOf stores a run of rows that share a value as one entry of a dictionary.
func pageOf(batch *rows.Batch, column *schema.Column) *Page {
	page := &Page{Refs: slices.Repeat([]int32{rows.Null}, batch.Len), Values: &Values{Offsets: []uint32{0}}, IsDictionary: true}
	vector := batch.Vector(column)
	last := rows.Null
	for row := range int32(batch.Len) {
		ref := vector.Ref(row)
		switch {
		case ref == rows.Null:
			continue
		case ref == last:
		case column.HoldsBytes():
			page.Bytes = append(page.Bytes, vector.Bytes(ref)...)
			page.Offsets = append(page.Offsets, uint32(len(page.Bytes)))
		default:
			page.Words = append(page.Words, vector.Word(ref))
		}
		last = ref
		page.Refs[row] = int32(page.Len() - 1)
	}
	page.Values = page.Values.clone() // without the spare room
	return page
}
