package wal

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"github.com/klauspost/compress/s2"
)

// A segment is a run of frames; docs/format.md specifies both.
const (
	frameMagic      = "TRN"
	frameHeaderSize = 32

	// The byte after the magic says how the payload holds the record.
	plain      = '1'
	compressed = 'S'
	// leastCompressed is a page, below which a sync writes as much anyway.
	leastCompressed = 4 << 10
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type frame struct {
	sequence uint64
	// groupStart is the first sequence that was synced together with this one. It
	// proves that all before it had been synced, which tells damage from a torn tail.
	groupStart uint64
	form       byte
	payload    []byte
}

func isKnownForm(form byte) bool { return form == plain || form == compressed }

// pack compresses a large record over scratch, which takes less time than the kernel would on the bytes saved.
func pack(record []byte, scratch *[]byte) (form byte, payload []byte) {
	if len(record) < leastCompressed {
		return plain, record
	}
	*scratch = s2.Encode((*scratch)[:cap(*scratch)], record)
	if len(*scratch) >= len(record) {
		return plain, record
	}
	return compressed, *scratch
}

func (f frame) record() (record []byte, readable bool) {
	if f.form != compressed {
		return f.payload, f.form == plain
	}
	record, err := s2.Decode(nil, f.payload)
	return record, err == nil
}

// headerSeed ties frames to their writer, so that a payload cannot pose as a frame.
func headerSeed(writer string) uint32 { return crc32.Checksum([]byte(writer), castagnoli) }

func (f frame) appendHeader(out []byte, seed uint32) []byte {
	start := len(out)
	out = append(append(out, frameMagic...), f.form)
	out = binary.LittleEndian.AppendUint32(out, uint32(len(f.payload)))
	out = binary.LittleEndian.AppendUint64(out, f.sequence)
	out = binary.LittleEndian.AppendUint64(out, f.groupStart)
	out = binary.LittleEndian.AppendUint32(out, crc32.Checksum(f.payload, castagnoli))
	return binary.LittleEndian.AppendUint32(out, crc32.Update(seed, castagnoli, out[start:]))
}

// parseFrame reads the intact frame at the start of data, if there is one.
// Of a form that it does not know, it can read no more than that form and the header's checksum.
func parseFrame(data []byte, seed uint32) (frame, bool) {
	if len(data) < frameHeaderSize || string(data[:3]) != frameMagic ||
		binary.LittleEndian.Uint32(data[28:]) != crc32.Update(seed, castagnoli, data[:28]) {
		return frame{}, false
	}
	if !isKnownForm(data[3]) {
		return frame{form: data[3]}, true
	}
	size, rest := binary.LittleEndian.Uint32(data[4:]), data[frameHeaderSize:]
	if uint64(size) > uint64(len(rest)) || binary.LittleEndian.Uint32(data[24:]) != crc32.Checksum(rest[:size], castagnoli) {
		return frame{}, false
	}
	return frame{binary.LittleEndian.Uint64(data[8:]), binary.LittleEndian.Uint64(data[16:]), data[3], rest[:size:size]}, true
}

// findFrames returns the intact frames of a segment, and where each starts.
func findFrames(data []byte, seed uint32) (frames []frame, offsets []int) {
	for at := 0; ; {
		skip := bytes.Index(data[at:], []byte(frameMagic))
		if skip < 0 {
			return frames, offsets
		}
		at += skip
		f, ok := parseFrame(data[at:], seed)
		if !ok {
			at++
			continue
		}
		frames = append(frames, f)
		offsets = append(offsets, at)
		at += frameHeaderSize + len(f.payload)
	}
}
