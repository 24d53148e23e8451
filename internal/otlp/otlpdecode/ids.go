package otlpdecode

import (
	"encoding/base64"
	"encoding/hex"
	"strings"

	"github.com/tarnhq/tarn/internal/base/printable"
	"github.com/tarnhq/tarn/internal/otlp/record"
)

// id sets an id that a record can do without.
func (d *decoder) id(id []byte, field, sent string) {
	if len(sent) == len(id) {
		copy(id, sent)
	} else if !d.mendID(id, field, sent) {
		d.note(record.InvalidID, field, spellBytes(sent))
	}
}

// ownID sets a span's own id. With a wrong one it would be in no trace, and is more likely no span at all.
func (d *decoder) ownID(id []byte, field, sent string) {
	if len(sent) == len(id) {
		copy(id, sent)
	} else if !d.mendID(id, field, sent) {
		d.reject(0, "its %s must be %d bytes, and is %d: %s", field, len(id), len(sent), excerpt(spellBytes(sent[:min(len(sent), maxNotedBytes)])))
	}
}

// mendID takes an id of the wrong length. It reports false, and leaves none, unless that is empty or spells one.
func (d *decoder) mendID(id []byte, field, sent string) bool {
	clear(id)
	switch {
	case sent == "":
		return true
	case 2*len(sent) == len(id) && len(id) == len(record.TraceID{}): // as Jaeger's and Zipkin's once were
		copy(id[len(sent):], sent)
	case len(sent) < len(id) || !parseID(id, sent):
		return false
	}
	d.note(record.IDSpelling, field, doubtfulID(id, sent))
	return true
}

// doubtfulID is the original that a note keeps: text as long as base64 with no padding, which a word can be by chance.
func doubtfulID(id []byte, text string) string {
	if len(text) == base64.RawStdEncoding.EncodedLen(len(id)) {
		return text
	}
	return ""
}

// parseID reads hex, with or without leading zeros and the hyphens of a UUID, or base64.
func parseID(id []byte, text string) bool {
	const longest = len("00000000-0000-0000-0000-000000000000")
	if len(text) > longest {
		return false
	}
	digits := strings.TrimPrefix(text, "0x")
	if len(text) == longest {
		digits = strings.ReplaceAll(text, "-", "")
	}
	if digits != "" && len(digits) <= 2*len(id) {
		_, err := hex.Decode(id, asBytes(strings.Repeat("0", 2*len(id)-len(digits))+digits))
		if err == nil {
			return true
		}
	}
	clear(id)
	raw, valid := appendBase64(nil, text)
	switch {
	case !valid, !endsAsEncoded(raw, text):
		return false
	case len(raw) == len(id) || 2*len(raw) == len(id) && strings.HasSuffix(text, "="):
		copy(id[len(id)-len(raw):], raw)
		return true
	default:
		return false
	}
}

// endsAsEncoded reports that the spare bits of the last digit are zero, as every encoder leaves them, and few words do.
func endsAsEncoded(raw []byte, text string) bool {
	encoded := base64.RawStdEncoding.EncodeToString(raw)
	return encoded != "" && strings.HasSuffix(strings.TrimRight(text, "="), encoded[len(encoded)-1:])
}

// appendBase64 takes both alphabets, with or without padding, as protobuf's JSON does.
func appendBase64(out []byte, text string) (decoded []byte, valid bool) {
	encoding := base64.RawStdEncoding
	if strings.ContainsAny(text, "-_") {
		encoding = base64.RawURLEncoding
	}
	decoded, err := encoding.AppendDecode(out, asBytes(strings.TrimRight(text, "=")))
	return decoded, err == nil
}

// spellBytes is text as it is, and anything else in hex.
func spellBytes(sent string) string {
	switch {
	case len(sent) > maxNotedBytes:
		return ""
	case printable.String(sent) == sent:
		return sent
	default:
		return hex.EncodeToString(asBytes(sent))
	}
}

func excerpt(text string) string {
	const enough = 48
	return printable.Excerpt(text, enough)
}
