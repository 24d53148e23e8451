package rows

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"math"
	"strconv"
)

// The spellings here feed series ids, so they never change.

const hexDigits = "0123456789abcdef"

// AppendJSONString appends valid UTF-8 as a JSON string, escaping only what JSON requires.
func AppendJSONString(out []byte, s string) []byte {
	out = append(out, '"')
	start := 0
	for i := range len(s) {
		c := s[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		out = append(out, s[start:i]...)
		start = i + 1
		switch c {
		case '"', '\\':
			out = append(out, '\\', c)
		case '\n':
			out = append(out, '\\', 'n')
		case '\r':
			out = append(out, '\\', 'r')
		case '\t':
			out = append(out, '\\', 't')
		default:
			out = append(out, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&15])
		}
	}
	return append(append(out, s[start:]...), '"')
}

// EscapeJSON is text as it stands between the quotes of a stored key or string.
func EscapeJSON(text string) string {
	quoted := AppendJSONString(nil, text)
	return string(quoted[1 : len(quoted)-1])
}

// isPlain reports that s is ASCII with nothing to escape, as nearly all telemetry is.
// It tests eight bytes at a time.
func isPlain(s string) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; len(s) >= 8; s = s[8:] {
		w := uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
			uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
		// A byte below a space, or one that the XOR made zero, borrows into its high bit.
		if (w|(w-ones*' ')|((w^(ones*'"'))-ones)|((w^(ones*'\\'))-ones))&highs != 0 {
			return false
		}
	}
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > 0x7f || c == '"' || c == '\\' {
			return false
		}
	}
	return true
}

// appendJSONDouble keeps a fraction or an exponent, so that a double never reads back as an integer.
func appendJSONDouble(out []byte, f float64) []byte {
	size := math.Abs(f)
	switch {
	case math.IsNaN(f):
		return append(out, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(out, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(out, `"-Infinity"`...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(out, f, 'e', -1, 64)
	}
	start := len(out)
	out = strconv.AppendFloat(out, f, 'f', -1, 64)
	if bytes.IndexByte(out[start:], '.') < 0 {
		out = append(out, ".0"...)
	}
	return out
}

func appendJSONBytes(out, b []byte) []byte {
	out = append(out, '"')
	out = base64.StdEncoding.AppendEncode(out, b)
	return append(out, '"')
}

// appendHex spells an id, whose length is a multiple of four. It takes four bytes a step, where encoding/hex takes one.
func appendHex(out, id []byte) []byte {
	const ones = 0x0101010101010101
	for ; len(id) >= 4; id = id[4:] {
		// Give each half of a byte a byte of its own.
		w := uint64(binary.BigEndian.Uint32(id))
		w = (w | w<<16) & 0x0000ffff0000ffff
		w = (w | w<<8) & 0x00ff00ff00ff00ff
		w = (w | w<<4) & 0x0f0f0f0f0f0f0f0f
		// Adding six carries out of those that are ten or more.
		letters := (w + 6*ones) >> 4 & ones
		out = binary.BigEndian.AppendUint64(out, w+'0'*ones+letters*('a'-'0'-10))
	}
	return out
}

// appendNonZero appends a member such as `,"flags":` with its number, unless that is zero.
func appendNonZero(out []byte, member string, n uint32) []byte {
	if n == 0 {
		return out
	}
	return strconv.AppendUint(append(out, member...), uint64(n), 10)
}

// appendComma separates an element from the one before it, if there is one.
func appendComma(out []byte, index int) []byte {
	if index > 0 {
		return append(out, ',')
	}
	return out
}
