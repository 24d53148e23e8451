package wal

import (
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
)

const (
	markSuffix = ".synced"
	// markSize is five numbers and a checksum.
	markSize = 5*8 + 4
)

// mark says how far a writer's log has been synced. The log cannot say so itself: one that is cut short looks
// like one that was never longer. It lies beside the log's directory, so that it also outlasts the loss of that.
//
// It is overwritten after each sync of the log, and is never synced itself, which would double the wait for each
// acknowledgement. So it is exact after the death of a process. After a loss of power it may be old, torn or absent,
// but it never names a record that was not durable.
type mark struct {
	// synced is the last durable sequence, and syncedAt its time in Unix microseconds.
	synced   uint64
	syncedAt int64
	// segment holds that sequence.
	segment segmentName
	// committed is the last sequence that the log no longer needs to hold.
	committed uint64
}

func markPath(dir, writer string) string { return dir + "." + writer + markSuffix }

func (m mark) encode(seed uint32) []byte {
	out := make([]byte, 0, markSize)
	for _, number := range []uint64{m.synced, uint64(m.syncedAt), m.segment.ordinal, m.segment.first, m.committed} {
		out = binary.LittleEndian.AppendUint64(out, number)
	}
	return binary.LittleEndian.AppendUint32(out, crc32.Update(seed, castagnoli, out))
}

// readMark returns the zero mark, which claims nothing, unless there is an intact one.
func readMark(dir, writer string) mark {
	const checksumAt = markSize - 4
	data, _ := os.ReadFile(markPath(dir, writer)) // a log of format 1 has none
	if len(data) != markSize || binary.LittleEndian.Uint32(data[checksumAt:]) != crc32.Update(headerSeed(writer), castagnoli, data[:checksumAt]) {
		return mark{}
	}
	number := func(i int) uint64 { return binary.LittleEndian.Uint64(data[8*i:]) }
	return mark{synced: number(0), syncedAt: int64(number(1)), segment: segmentName{writer, number(2), number(3)}, committed: number(4)}
}

// markedWriters lists those that have a mark beside dir.
func markedWriters(dir string) (writers []string, err error) {
	entries, err := os.ReadDir(filepath.Dir(dir))
	for _, entry := range entries {
		rest, hasPrefix := strings.CutPrefix(entry.Name(), filepath.Base(dir)+".")
		writer, hasSuffix := strings.CutSuffix(rest, markSuffix)
		if hasPrefix && hasSuffix {
			writers = append(writers, writer)
		}
	}
	return writers, err
}

// writeMark ignores failure, after which the mark only lags. Its caller holds mu.
func (l *Log) writeMark() {
	if l.markFile == nil {
		file, err := l.files.Create(markPath(l.dir, l.writer))
		if err != nil {
			return
		}
		l.markFile = file
	}
	_, _ = l.markFile.WriteAt(l.mark.encode(l.seed), 0)
}
