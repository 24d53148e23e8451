package pages

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/DataDog/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// decoder has the buffers of one goroutine. What it returns is valid until its next call.
type decoder struct {
	compressed, plain, levels, bits, texts []byte
	indexes, refs                          []int32
	floats                                 []float64
	values                                 Values
	zstd                                   zstd.Ctx
	footers                                format.FooterDecoder
}

// slack lets the library's decoders read past the end of their input, which spares them a copy.
const slack = 64

func readHeader(encoded []byte) (header format.PageHeader, size int, err error) {
	in := new(thrift.CompactProtocol).NewReaderFromBytes(encoded)
	if err := thrift.NewDecoder(in).Decode(&header); err != nil {
		return header, 0, err
	}
	size = in.BytesRead()
	if header.CompressedPageSize < 0 || size+int(header.CompressedPageSize) > len(encoded) {
		return header, 0, errMalformed
	}
	return header, size, nil
}

func (d *decoder) decompress(encoded []byte, codec format.CompressionCodec) (header format.PageHeader, body []byte, err error) {
	header, size, err := readHeader(encoded)
	if err != nil {
		return header, nil, err
	}
	encoded = encoded[size:][:header.CompressedPageSize]
	if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(encoded) {
		return header, nil, errors.New("a page does not match its checksum")
	}
	// A damaged header must not decide how much is allocated. The C library is the faster, but needs to know.
	const likelyMost = 4 << 20
	size = int(header.UncompressedPageSize)
	if codec == format.Zstd && 0 < size && size <= likelyMost {
		d.plain = resized(d.plain, size+slack)
		size, err = d.zstd.DecompressInto(d.plain, encoded)
		d.plain = d.plain[:max(size, 0)]
	} else {
		d.plain, err = parquet.LookupCompressionCodec(codec).Decode(d.plain, encoded)
	}
	if err == nil && len(d.plain) != int(header.UncompressedPageSize) {
		err = errMalformed
	}
	return header, d.plain, err
}

func (d *decoder) dictionary(encoded []byte, c *chunk, column leaf) (*Values, error) {
	header, body, err := d.decompress(encoded, c.codec)
	if err != nil {
		return nil, err
	}
	if !header.DictionaryPageHeader.Valid {
		return nil, errMalformed
	}
	return &d.values, d.decodeValues(&parquet.Plain, body, column.kind, int(header.DictionaryPageHeader.V.NumValues))
}

// page leaves the values of a dictionary's page to the caller.
func (d *decoder) page(encoded []byte, c *chunk, column leaf, rowCount int) (page Page, err error) {
	header, body, err := d.decompress(encoded, c.codec)
	if err != nil {
		return page, err
	}
	data := header.DataPageHeader.V
	if !header.DataPageHeader.Valid || int(data.NumValues) != rowCount {
		return page, errMalformed
	}
	present := rowCount
	if column.optional {
		if body, present, err = d.decodeLevels(body, rowCount); err != nil {
			return page, err
		}
	}
	switch {
	case present == 0:
		return Page{Only: rows.Null, Values: noValues}, nil
	case data.Encoding == format.RLEDictionary:
		page.IsDictionary = true
		if only, isRun := onlyRun(body[1:], rowCount); isRun && present == rowCount {
			page.Only = only
			return page, nil
		}
		d.indexes, err = parquet.RLEDictionary.DecodeInt32(d.indexes, body)
		if err == nil && len(d.indexes) < present {
			err = errMalformed
		}
		page.Refs = d.indexes
	default:
		page.Refs, page.Values, err = FirstRows(present), &d.values, d.decodeValues(parquet.LookupEncoding(data.Encoding), body, column.kind, present)
	}
	if err != nil {
		return page, err
	}
	page.Refs = page.Refs[:present]
	if present < rowCount {
		page.Refs = d.spread(page.Refs, rowCount)
	}
	page.IsBounded = column.isTime && !page.IsDictionary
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

var definitionLevels = rle.Encoding{BitWidth: 1}

// decodeLevels may leave d.levels as it was if all rows or none have a value.
func (d *decoder) decodeLevels(body []byte, rowCount int) (rest []byte, present int, err error) {
	end := 4 + int(binary.LittleEndian.Uint32(body))
	if level, isRun := onlyRun(body[4:end], rowCount); isRun {
		return body[end:], int(level&1) * rowCount, nil
	}
	if d.levels, err = definitionLevels.DecodeLevels(d.levels, body[4:end]); err != nil {
		return nil, 0, err
	}
	if len(d.levels) < rowCount {
		return nil, 0, errMalformed
	}
	return body[end:], rowCount - bytes.Count(d.levels[:rowCount], []byte{0}), nil
}

// spread puts NULLs between the references, as the levels say.
func (d *decoder) spread(dense []int32, rowCount int) []int32 {
	d.refs = resized(d.refs, rowCount)
	next := 0
	for row, level := range d.levels[:rowCount] {
		if level == 0 {
			d.refs[row] = rows.Null
		} else {
			d.refs[row] = dense[next]
			next++
		}
	}
	return d.refs
}

func (d *decoder) decodeValues(how encoding.Encoding, body []byte, kind format.Type, count int) (err error) {
	v := &d.values
	v.Words, v.Bytes, v.Offsets = v.Words[:0], nil, v.Offsets[:0]
	switch kind {
	case format.ByteArray:
		if how.Encoding() == format.DeltaLengthByteArray {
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
	if d.indexes, err = parquet.DeltaBinaryPacked.DecodeInt32(d.indexes, body); err != nil {
		return err
	}
	offsets, total := resized(d.values.Offsets, len(d.indexes)+1), 0
	offsets[0] = 0
	for i, length := range d.indexes {
		total += int(uint32(length))
		offsets[i+1] = uint32(total)
	}
	if total > len(body) {
		return errMalformed
	}
	d.values.Bytes, d.values.Offsets = body[len(body)-total:], offsets
	return nil
}

func (v *Values) clone() *Values {
	return &Values{append([]int64(nil), v.Words...), append([]byte(nil), v.Bytes...), append([]uint32(nil), v.Offsets...)}
}

// clone is the page in memory of its own, but for what is shared anyway.
func (p Page) clone() *Page {
	if p.ownsRefs() {
		p.Refs = slices.Clone(p.Refs)
	}
	if !p.IsDictionary {
		p.Values = p.Values.clone()
	}
	return &p
}
