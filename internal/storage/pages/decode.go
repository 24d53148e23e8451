package pages

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"sync"

	"github.com/DataDog/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// decoder has the buffers of one open file. What it returns is valid until its next call.
type decoder struct {
	// stored is what was last read of the file, and plain the page last decompressed.
	stored, plain            []byte
	repetitions, definitions []byte
	bits, texts              []byte
	indexes, refs            []int32
	floats                   []float64
	values                   Values
	// vectorRefs serves AppendTo.
	vectorRefs []int32
	metadata   format.FileMetaData
	zstd       zstd.Ctx
}

var decoders = sync.Pool{New: func() any { return &decoder{zstd: zstd.NewCtx()} }}

func (d *decoder) dictionary(stored []byte, codec format.CompressionCodec, column leaf) (*Values, error) {
	encoded, err := d.unpack(stored, format.DictionaryPage, codec, column)
	if err != nil {
		return nil, err
	}
	return &d.values, d.decodeValues(&encoded, column.kind, encoded.count)
}

// measure gives the size and the rows of the first of some stored data pages.
func (d *decoder) measure(stored []byte, codec format.CompressionCodec, column leaf) (size, rowCount int, err error) {
	header, _, size, err := readHeader(stored)
	switch {
	case err != nil:
		return 0, 0, err
	case header.DataPageHeaderV2.Valid:
		return size, int(header.DataPageHeaderV2.V.NumRows), nil
	case !column.isList:
		return size, int(header.DataPageHeader.V.NumValues), nil
	}
	encoded, err := d.unpack(stored, format.DataPage, codec, column)
	if err != nil {
		return 0, 0, err
	}
	d.repetitions, err = encoded.decodeLevels(d.repetitions, encoded.repetitions, 1)
	return size, bytes.Count(d.repetitions, []byte{0}), err
}

// page decodes a data page. If that refers to the dictionary, setting its values is left to the caller.
func (d *decoder) page(stored []byte, codec format.CompressionCodec, column leaf, dictionary *Values, rowCount int) (Page, error) {
	encoded, err := d.unpack(stored, format.DataPage, codec, column)
	switch {
	case err != nil:
		return Page{}, err
	case column.isList:
		return d.listPage(&encoded, column, dictionary, rowCount)
	case encoded.count != rowCount:
		return Page{}, errMalformed
	}
	present, err := d.countPresent(&encoded, column)
	if err != nil {
		return Page{}, err
	}
	var page Page
	switch {
	case present == 0:
		return nullPage, nil
	case encoded.hasIndexes():
		if dictionary == nil || len(encoded.values) == 0 {
			return Page{}, errMalformed
		}
		only, isRun := onlyRun(encoded.values[1:], rowCount)
		if isRun && present == rowCount {
			return Page{Only: only, IsDictionary: true}, nil
		}
		if err := d.decodeIndexes(&encoded, present); err != nil {
			return Page{}, err
		}
		page = Page{Refs: d.indexes, IsDictionary: true}
	default:
		if err := d.decodeValues(&encoded, column.kind, present); err != nil {
			return Page{}, err
		}
		page = Page{Refs: FirstRows(present), Values: &d.values, IsBounded: column.isTime}
	}
	if present < rowCount {
		page.Refs = d.spread(page.Refs)
	}
	if page.IsBounded {
		page.Hull = hullOf(page.Words)
	}
	return page, nil
}

func hullOf(words []int64) intervals.Span {
	low, high := words[0], words[0]
	for _, word := range words {
		low, high = min(low, word), max(high, word)
	}
	return intervals.Span{From: low, To: high}
}

// countPresent counts the rows that are not NULL. It sets d.definitions, unless that is all of them or none.
func (d *decoder) countPresent(page *encodedPage, column leaf) (present int, err error) {
	if column.maxDefinition == 0 {
		return page.count, nil
	}
	if level, isRun := onlyRun(page.definitions, page.count); isRun {
		return int(level&1) * page.count, nil
	}
	d.definitions, err = page.decodeLevels(d.definitions, page.definitions, 1)
	if err != nil {
		return 0, err
	}
	return page.count - bytes.Count(d.definitions, []byte{0}), nil
}

// decodeLevels returns one level for each of the page's count, over the memory of out.
func (p *encodedPage) decodeLevels(out, encoded []byte, highest byte) ([]byte, error) {
	width := bits.Len8(highest)
	if !p.isVerified && !runsFit(encoded, width, p.count) {
		return nil, errMalformed
	}
	levels := rle.Encoding{BitWidth: width}
	out, err := levels.DecodeLevels(out, encoded)
	if err != nil {
		return nil, err
	}
	if p.count < 0 || len(out) < p.count {
		return nil, errMalformed
	}
	return out[:p.count], nil
}

// spread puts NULLs between the references, as d.definitions says.
func (d *decoder) spread(dense []int32) []int32 {
	d.refs = resized(d.refs, len(d.definitions))
	next := 0
	for row, level := range d.definitions {
		if level == 0 {
			d.refs[row] = rows.Null
		} else {
			d.refs[row] = dense[next]
			next++
		}
	}
	return d.refs
}

// hasIndexes reports that the page refers to the dictionary. The format has an older name for that encoding.
func (p *encodedPage) hasIndexes() bool {
	return p.encoding == format.RLEDictionary || p.encoding == format.PlainDictionary //nolint:staticcheck // other writers still use it
}

// decodeIndexes sets d.indexes. They are run-length encoded, after a byte that gives their width.
func (d *decoder) decodeIndexes(page *encodedPage, count int) (err error) {
	if len(page.values) == 0 || !page.isVerified && !runsFit(page.values[1:], int(page.values[0]), count) {
		return errMalformed
	}
	d.indexes, err = parquet.RLEDictionary.DecodeInt32(d.indexes, page.values)
	if err != nil {
		return err
	}
	if len(d.indexes) < count {
		return errMalformed
	}
	d.indexes = d.indexes[:count]
	return nil
}

// decodeValues sets d.values.
func (d *decoder) decodeValues(page *encodedPage, kind format.Type, count int) (err error) {
	if !page.isVerified && !page.valuesFit(count) {
		return errMalformed
	}
	how, body := parquet.LookupEncoding(page.encoding), page.values
	v := &d.values
	*v = Values{Words: v.Words[:0], Offsets: v.Offsets[:0]}
	switch kind {
	case format.ByteArray:
		if page.encoding == format.DeltaLengthByteArray {
			err = d.decodeLengths(body)
		} else {
			d.texts, v.Offsets, err = how.DecodeByteArray(d.texts, body, v.Offsets)
			v.Bytes = d.texts
		}
	case format.Int64:
		v.Words, err = how.DecodeInt64(v.Words, body)
	case format.Int32:
		d.indexes, err = how.DecodeInt32(d.indexes, body)
		for _, n := range d.indexes {
			v.Words = append(v.Words, int64(n))
		}
	case format.Double:
		d.floats, err = how.DecodeDouble(d.floats, body)
		for _, f := range d.floats {
			v.Words = append(v.Words, rows.FloatWord(f))
		}
	case format.Boolean:
		d.bits, err = how.DecodeBoolean(d.bits, body)
		for i := range min(count, 8*len(d.bits)) {
			v.Words = append(v.Words, int64(d.bits[i/8]>>(i%8)&1))
		}
	default:
		err = fmt.Errorf("it has a column of the type %s", kind)
	}
	if err == nil && v.Len() != count {
		err = errMalformed
	}
	return err
}

// decodeLengths leaves the strings at the end of the page, where the library would copy them.
func (d *decoder) decodeLengths(body []byte) (err error) {
	d.indexes, err = parquet.DeltaBinaryPacked.DecodeInt32(d.indexes, body)
	if err != nil {
		return err
	}
	offsets := resized(d.values.Offsets, len(d.indexes)+1)
	offsets[0] = 0
	total := 0
	for i, length := range d.indexes {
		total += int(uint32(length))
		offsets[i+1] = uint32(total)
	}
	if total > len(body) {
		return errMalformed
	}
	d.values.Bytes = body[len(body)-total:]
	d.values.Offsets = offsets
	return nil
}

// onlyRun reports that run-length encoded numbers are one number, repeated count times, and nothing else.
func onlyRun(encoded []byte, count int) (number int32, isRun bool) {
	header, size := binary.Uvarint(encoded)
	if size <= 0 || header != uint64(count)<<1 || len(encoded) > size+4 {
		return 0, false
	}
	for i, b := range encoded[size:] {
		number |= int32(b) << (8 * i)
	}
	return number, true
}
