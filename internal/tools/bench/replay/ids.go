package replay

import (
	"encoding/binary"
	"encoding/hex"
	"regexp"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// An id is a value that each pass replaces. The replacement depends only on the original and the
// pass, so equal ids stay equal across requests, with no table of them.
type id struct {
	at, width int
	form      idForm
	original  uint64
}

type idForm int

const (
	binaryWord idForm = iota // a span id, or half a trace id
	hexWord                  // the same as text
	uuid
	decimal
	port
)

const (
	wordBytes = 8
	// The range from which Linux picks a client's port. All of it takes three bytes as a varint.
	firstPort, ports = 32768, 28232
	// freshDigits is how much of a long number changes: offsets and timestamps keep their beginnings.
	freshDigits = 6
	// manyValues is the most that a key can have and still be taken for a fixed set.
	manyValues = 100
)

func (i id) render(buffer []byte, key uint64) {
	out, fresh := buffer[i.at:i.at+i.width], scramble(i.original^key)
	switch i.form {
	case binaryWord:
		binary.BigEndian.PutUint64(out, fresh)
	case hexWord:
		writeHex(out, fresh)
	case uuid:
		// The digits of the version and the variant stay.
		second := scramble(fresh)
		writeHex(out[:8], fresh)
		writeHex(out[9:13], fresh>>32)
		writeHex(out[15:18], fresh>>48)
		writeHex(out[20:23], second>>48)
		writeHex(out[24:], second)
	case decimal:
		for at := range out {
			out[at], fresh = '0'+byte(fresh%10), fresh/10
		}
	case port:
		protowire.AppendVarint(out[:0], firstPort+fresh%ports)
	}
}

func writeHex(out []byte, value uint64) {
	for at := len(out) - 1; at >= 0; at-- {
		out[at], value = "0123456789abcdef"[value&15], value>>4
	}
}

func hashText(text []byte) (hash uint64) {
	for _, b := range text {
		hash = scramble(hash + uint64(b))
	}
	return hash
}

// valueCounts tells ids from the values that only look like them.
type valueCounts struct {
	idWords map[uint64]bool
	values  map[string]map[string]bool
}

func (c valueCounts) countAttribute(pair field) {
	key := string(pair.first(keyOfPair).bytes)
	if c.values[key] == nil {
		c.values[key] = map[string]bool{}
	}
	c.values[key][string(pair.first(valueOfPair).bytes)] = true
}

func binaryIDs(f field) (ids []id) {
	for at := 0; at+wordBytes <= len(f.bytes); at += wordBytes {
		ids = append(ids, id{f.at + at, wordBytes, binaryWord, binary.BigEndian.Uint64(f.bytes[at:])})
	}
	return ids
}

func (c valueCounts) idsInAttribute(pair field) []id {
	key, value := string(pair.first(keyOfPair).bytes), pair.first(valueOfPair)
	many := len(c.values[key]) > manyValues
	if many && strings.HasSuffix(key, "port") {
		integer := value.first(intOfValue)
		if number, _ := protowire.ConsumeVarint(integer.bytes); number >= firstPort && number < firstPort+ports {
			return []id{{integer.at, len(integer.bytes), port, number}}
		}
	}
	return c.idsInText(value.first(stringOfValue), many && strings.HasSuffix(strings.ToLower(key), "id"))
}

var idPattern = regexp.MustCompile(`\b(?:([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})|([0-9]{4,})|((?:[0-9a-f]{16}){1,2}))\b`)

// idsInText finds UUIDs, the input's own trace and span ids and, if asked, numbers of four digits or more.
func (c valueCounts) idsInText(text field, numbers bool) (ids []id) {
	// Most values have no such run, and the pattern is slow.
	if !hasHexRun(text.bytes, 4) {
		return nil
	}
	for _, match := range idPattern.FindAllSubmatchIndex(text.bytes, -1) {
		found, at := text.bytes[match[0]:match[1]], text.at+match[0]
		decoded, _ := hex.DecodeString(string(found))
		switch isUUID, isNumber := match[2] >= 0, match[4] >= 0; {
		case isUUID:
			ids = append(ids, id{at, len(found), uuid, hashText(found)})
		case len(found)%(2*wordBytes) == 0 && c.idWords[binary.BigEndian.Uint64(decoded)]:
			for _, word := range binaryIDs(field{bytes: decoded}) {
				ids = append(ids, id{at + 2*word.at, 2 * wordBytes, hexWord, word.original})
			}
		case isNumber && numbers:
			width := min(len(found)-1, freshDigits)
			ids = append(ids, id{at + len(found) - width, width, decimal, hashText(found)})
		}
	}
	return ids
}

func hasHexRun(text []byte, length int) bool {
	run := 0
	for _, b := range text {
		run++
		if (b < '0' || b > '9') && (b < 'a' || b > 'f') {
			run = 0
		} else if run == length {
			return true
		}
	}
	return false
}
