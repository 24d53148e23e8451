package pages

import (
	"encoding/binary"
	"hash/crc32"

	purezstd "github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

const (
	// slack lets the library's decoders read past the end of their input, which spares them a copy.
	slack = 64
	// maxTrustedBytes is the most that is allocated on the word of a page's header, which in some files no checksum covers.
	maxTrustedBytes = 4 << 20
)

// encodedPage is a page that has been decompressed, and not yet decoded.
type encodedPage struct {
	// count includes NULLs and empty lists.
	count    int
	encoding format.Encoding
	// repetitions and definitions are run-length encoded levels, if the column has them.
	repetitions, definitions []byte
	values                   []byte
	// isVerified says that it matched a checksum, as each page that Tarn writes has. The counts inside any other may be damaged.
	isVerified bool
}

// readHeader splits the first of some stored pages, and gives its whole size.
func readHeader(stored []byte) (header format.PageHeader, body []byte, size int, err error) {
	headerSize, err := decodeThrift(stored, &header)
	if err != nil {
		return header, nil, 0, err
	}
	size = headerSize + int(header.CompressedPageSize)
	if header.CompressedPageSize < 0 || size > len(stored) {
		return header, nil, 0, errMalformed
	}
	return header, stored[headerSize:size], size, nil
}

// unpack checks and decompresses a page of the given type. Data pages of both versions count as format.DataPage.
func (d *decoder) unpack(stored []byte, pageType format.PageType, codec format.CompressionCodec, column leaf) (page encodedPage, err error) {
	header, body, _, err := readHeader(stored)
	if err != nil {
		return page, err
	}
	page.isVerified = header.CRC != 0
	if page.isVerified && uint32(header.CRC) != crc32.ChecksumIEEE(body) {
		return page, errPageChecksum
	}
	size := int(header.UncompressedPageSize)
	switch {
	case pageType == format.DictionaryPage && header.DictionaryPageHeader.Valid:
		page.count = int(header.DictionaryPageHeader.V.NumValues)
		page.encoding = format.Plain
		page.values, err = d.decompress(body, codec, size)
	case pageType == format.DataPage && header.DataPageHeader.Valid:
		page.count = int(header.DataPageHeader.V.NumValues)
		page.encoding = header.DataPageHeader.V.Encoding
		page.values, err = d.decompress(body, codec, size)
		if err == nil && column.isList {
			page.repetitions, page.values, err = cutLevels(page.values)
		}
		if err == nil && column.maxDefinition > 0 {
			page.definitions, page.values, err = cutLevels(page.values)
		}
	case pageType == format.DataPage && header.DataPageHeaderV2.Valid:
		err = d.unpackV2(&page, &header.DataPageHeaderV2.V, body, codec, size)
	default:
		err = errMalformed
	}
	return page, err
}

// unpackV2 is for a page of the second version, whose levels are not compressed. Only other programs write those.
func (d *decoder) unpackV2(page *encodedPage, header *format.DataPageHeaderV2, body []byte, codec format.CompressionCodec, size int) (err error) {
	repetitionsEnd := int(header.RepetitionLevelsByteLength)
	levelsEnd := repetitionsEnd + int(header.DefinitionLevelsByteLength)
	if repetitionsEnd < 0 || levelsEnd < repetitionsEnd || levelsEnd > len(body) {
		return errMalformed
	}
	if levelsEnd == len(body) || header.IsCompressed.Valid && !header.IsCompressed.V {
		codec = format.Uncompressed
	}
	page.count = int(header.NumValues)
	page.encoding = header.Encoding
	page.repetitions = body[:repetitionsEnd]
	page.definitions = body[repetitionsEnd:levelsEnd]
	page.values, err = d.decompress(body[levelsEnd:], codec, size-levelsEnd)
	return err
}

// cutLevels takes the levels, which follow their length, from the front of a page of the first version.
func cutLevels(body []byte) (levels, rest []byte, err error) {
	const lengthBytes = 4
	if len(body) < lengthBytes {
		return nil, nil, errMalformed
	}
	end := lengthBytes + int(binary.LittleEndian.Uint32(body))
	if end > len(body) {
		return nil, nil, errMalformed
	}
	return body[lengthBytes:end], body[end:], nil
}

// decompress requires that the result has the size which the page's header gives.
func (d *decoder) decompress(body []byte, codec format.CompressionCodec, size int) (_ []byte, err error) {
	switch {
	case codec == format.Uncompressed:
		d.plain = append(d.plain[:0], body...)
	case 0 < size && size <= maxTrustedBytes && len(body) > 0:
		// The C library is the faster, but needs its room beforehand.
		var written int
		d.plain = resized(d.plain, size+slack)
		written, err = d.zstd.DecompressInto(d.plain, body)
		d.plain = d.plain[:max(written, 0)]
	default:
		// The Go library allocates what the frame announces, so that must be the same number.
		var frame purezstd.Header
		if err := frame.Decode(body); err != nil {
			return nil, err
		}
		if frame.HasFCS && frame.FrameContentSize != uint64(size) {
			return nil, errMalformed
		}
		d.plain, err = parquet.Zstd.Decode(d.plain, body)
	}
	if err == nil && len(d.plain) != size {
		err = errMalformed
	}
	return d.plain, err
}
