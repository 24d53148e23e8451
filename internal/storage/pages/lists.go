package pages

import (
	"bytes"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnhq/tarn/internal/table/rows"
)

// listPage decodes a page of lists. Each becomes one byte string of little-endian words, as in a rows.Vector.
//
// A page has two levels for each element, and for each row that has none. A repetition level of 0 begins a row,
// and the definition level tells an element from an empty list and from a NULL. A page begins with a row.
func (d *decoder) listPage(page *encodedPage, column leaf, dictionary *Values, rowCount int) (_ Page, err error) {
	level, isRun := onlyRun(page.definitions, rowCount)
	if isRun && page.count == rowCount && level < int32(column.emptyDefinition) {
		return nullPage, nil
	}
	d.repetitions, err = page.decodeLevels(d.repetitions, page.repetitions, 1)
	if err != nil {
		return Page{}, err
	}
	d.definitions, err = page.decodeLevels(d.definitions, page.definitions, column.maxDefinition)
	if err != nil {
		return Page{}, err
	}
	if bytes.Count(d.repetitions, []byte{0}) != rowCount || d.repetitions[0] != 0 {
		return Page{}, errMalformed
	}
	elements, err := d.decodeElements(page, column, dictionary)
	if err != nil {
		return Page{}, err
	}

	refs, lists, offsets := d.refs[:0], d.texts[:0], d.values.Offsets[:0]
	for i, definition := range d.definitions {
		beginsRow := d.repetitions[i] == 0
		switch {
		case beginsRow && definition < column.emptyDefinition:
			refs = append(refs, rows.Null)
		case beginsRow && definition == column.emptyDefinition:
			refs = append(refs, int32(len(offsets)))
			offsets = append(offsets, uint32(len(lists)))
		case definition != column.maxDefinition: // no list of Tarn's holds a NULL
			return Page{}, errMalformed
		default:
			if beginsRow {
				refs = append(refs, int32(len(offsets)))
				offsets = append(offsets, uint32(len(lists)))
			}
			lists = rows.AppendElement(lists, elements[0])
			elements = elements[1:]
		}
	}
	d.refs, d.texts = refs, lists
	d.values = Values{Words: d.values.Words[:0], Bytes: lists, Offsets: append(offsets, uint32(len(lists)))}
	if d.values.Len() == rowCount {
		refs = FirstRows(rowCount) // as Page.ownsRefs expects
	}
	return Page{Refs: refs, Values: &d.values}, nil
}

// decodeElements returns as many words as d.definitions calls for.
func (d *decoder) decodeElements(page *encodedPage, column leaf, dictionary *Values) ([]int64, error) {
	count := bytes.Count(d.definitions, []byte{column.maxDefinition})
	switch {
	case count == 0:
		return nil, nil
	case column.kind == format.ByteArray:
		return nil, errMalformed
	case !page.hasIndexes():
		err := d.decodeValues(page, column.kind, count)
		return d.values.Words, err
	case dictionary == nil:
		return nil, errMalformed
	}
	if err := d.decodeIndexes(page, count); err != nil {
		return nil, err
	}
	d.values.Words = d.values.Words[:0]
	for _, index := range d.indexes {
		d.values.Words = append(d.values.Words, dictionary.Words[index])
	}
	return d.values.Words, nil
}
