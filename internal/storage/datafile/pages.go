package datafile

import (
	"errors"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// columnSink copies the pages of one column chunk into a vector.
type columnSink struct {
	column *schema.Column
	vector *rows.Vector
	row    int
	// known is the vector's reference for each entry of the dictionary, so that an entry is copied once.
	known  []int32
	values []parquet.Value
}

func (s *columnSink) read(chunk parquet.ColumnChunk, wanted intervals.Set) error {
	if wanted[0].From > 0 || len(wanted) > 1 {
		if _, err := chunk.OffsetIndex(); err != nil { // once loaded, it lets a seek skip pages
			return err
		}
	}
	pages := chunk.Pages()
	defer pages.Close()
	for _, span := range wanted {
		if span.From > 0 {
			if err := pages.SeekToRow(span.From); err != nil {
				return err
			}
		}
		for left := span.Len(); left > 0; {
			page, err := pages.ReadPage()
			if err != nil {
				return err
			}
			count := min(left, page.NumRows())
			err = s.addPage(page, int(count))
			parquet.Release(page)
			if err != nil {
				return err
			}
			left -= count
		}
	}
	return nil
}

// addPage takes the page's first count rows.
func (s *columnSink) addPage(page parquet.Page, count int) error {
	if page.NumNulls() == page.NumValues() && !s.column.Is(schema.List) {
		s.row += count
		return nil
	}
	if s.column.Is(schema.List) || s.column.Type == schema.Boolean {
		return s.addValues(page, count)
	}
	add, levels, next := s.adder(page), page.DefinitionLevels(), 0
	for i := range count {
		if len(levels) == 0 || levels[i] != 0 {
			add(s.row+i, next)
			next++
		}
	}
	s.row += count
	return nil
}

// adder returns what sets a row to the page's i'th value that is not NULL.
func (s *columnSink) adder(page parquet.Page) func(row, i int) {
	v, data := s.vector, page.Data()
	if dictionary := page.Dictionary(); dictionary != nil {
		if s.known == nil {
			s.known = slices.Repeat([]int32{rows.Null}, dictionary.Len())
		}
		indexes := data.Int32()
		return func(row, i int) {
			if ref := s.known[indexes[i]]; ref != rows.Null {
				v.SetRef(row, ref)
				return
			}
			s.set(row, dictionary.Index(indexes[i]))
			s.known[indexes[i]] = v.Ref(int32(row))
		}
	}
	switch page.Type().Kind() {
	case parquet.ByteArray:
		bytes, offsets := data.ByteArray()
		return func(row, i int) { v.SetBytes(row, bytes[offsets[i]:offsets[i+1]]) }
	case parquet.Int32:
		words := data.Int32()
		return func(row, i int) { v.SetWord(row, int64(words[i])) }
	case parquet.Double:
		floats := data.Double()
		return func(row, i int) { v.SetFloat(row, floats[i]) }
	default:
		words := data.Int64()
		return func(row, i int) { v.SetWord(row, words[i]) }
	}
}

func (s *columnSink) set(row int, value parquet.Value) {
	if s.column.HoldsBytes() {
		s.vector.SetBytes(row, value.ByteArray())
	} else {
		s.vector.SetWord(row, valueWord(s.column.Type, value))
	}
}

// addValues is the general, slower way. The writer ends its pages between rows.
func (s *columnSink) addValues(page parquet.Page, count int) error {
	s.values = slices.Grow(s.values[:0], int(page.NumValues()))[:page.NumValues()]
	for reader, rest := page.Values(), s.values; len(rest) > 0; {
		n, err := reader.ReadValues(rest)
		rest = rest[n:]
		if err != nil && (!errors.Is(err, io.EOF) || len(rest) > 0) {
			return err
		}
	}
	var list []byte
	for values, end := s.values, s.row+count; s.row < end; s.row++ {
		n := 1
		for n < len(values) && values[n].RepetitionLevel() != 0 {
			n++
		}
		switch first := values[0]; {
		case !s.column.Is(schema.List):
			if !first.IsNull() {
				s.set(s.row, first)
			}
		case first.DefinitionLevel() == emptyList:
			s.vector.SetBytes(s.row, nil)
		case first.DefinitionLevel() == listElement:
			list = list[:0]
			for _, element := range values[:n] {
				list = rows.AppendElement(list, valueWord(s.column.Type, element))
			}
			s.vector.SetBytes(s.row, list)
		}
		values = values[n:]
	}
	return nil
}
