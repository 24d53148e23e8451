package promdir

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/prometheus/prometheus/tsdb/wlog"
)

// A segment of a log is pages. A record is one or more fragments, none of which crosses a page.
// A fragment's header is a byte with its type, two with its length and four with its checksum.
const (
	pageSize, headerSize = 32 << 10, 7
	typeMask             = 7

	paddingType, firstType, middleType, lastType = 0, 2, 3, 4
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// copyWholeRecords copies a segment up to its first record that cannot be read. That is damage, unless it is still being written.
func (m *mirrored) copyWholeRecords(source, to string) error {
	original, err := os.Open(source)
	if err != nil {
		return err
	}
	defer original.Close()
	copied, err := os.Create(to)
	if err != nil {
		return err
	}
	defer copied.Close()
	size, err := io.Copy(copied, original)
	if err != nil {
		return err
	}
	records := wlog.NewReader(bufio.NewReader(io.NewSectionReader(copied, 0, size)))
	var whole int64
	for records.Next() {
		whole = records.Offset()
	}
	fault, err := faultOfRest(copied, whole, size)
	if err != nil {
		return err
	}
	if fault != "" {
		name := filepath.Join(filepath.Base(filepath.Dir(source)), filepath.Base(source))
		m.damage = append(m.damage, fmt.Sprintf("the log cannot be read past byte %d of %s: %s", whole, name, fault))
	}
	return copied.Truncate(whole)
}

// faultOfRest says why what follows the last whole record is neither padding nor the start of another, if so.
func faultOfRest(segment io.ReaderAt, at, size int64) (string, error) {
	buffer := make([]byte, pageSize)
	expected := byte(firstType)
	for at < size {
		room := pageSize - int(at%pageSize)
		n, err := segment.ReadAt(buffer[:room], at)
		if err != nil && !errors.Is(err, io.EOF) {
			return "", err
		}
		if fault := faultOfPage(buffer[:n], room, expected); fault != "" {
			return fault, nil
		}
		if buffer[0]&typeMask != paddingType {
			expected = middleType
		}
		at += int64(room)
	}
	return "", nil
}

// faultOfPage takes what has been written of the room that is left in a page. The only whole fragment
// that an unfinished record can have there is of the expected type, and fills it.
func faultOfPage(written []byte, room int, expected byte) string {
	kind := written[0] & typeMask
	switch {
	case kind == paddingType && slices.Max(written) == 0:
		return ""
	case kind == paddingType || kind > lastType || room < headerSize:
		return "a record's header is not valid"
	case len(written) < headerSize:
		return ""
	}
	length, checksum := int(binary.BigEndian.Uint16(written[1:])), binary.BigEndian.Uint32(written[3:])
	body := written[headerSize:]
	switch {
	case headerSize+length > room, length > len(body) && hasPrefixWith(body, checksum):
		return "a record's length is wrong"
	case length > len(body):
		return ""
	case crc32.Checksum(body[:length], castagnoli) != checksum:
		return "a record's checksum is wrong"
	case kind != expected || headerSize+length < room:
		return "a record is not valid"
	default:
		return ""
	}
}

// hasPrefixWith finds a fragment that is all there, although its length says otherwise.
func hasPrefixWith(body []byte, checksum uint32) bool {
	var sum uint32
	for i := range body {
		sum = crc32.Update(sum, castagnoli, body[i:i+1])
		if sum == checksum {
			return true
		}
	}
	return false
}
