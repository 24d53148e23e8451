// Package wal is the write-ahead log: acknowledged requests that no snapshot holds yet.
//
// Each run of Tarn is a new writer with segments of its own, so no segment is ever
// reopened, and a (writer, sequence) pair never names two stored requests.
package wal

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/tarnhq/tarn/internal/base/vfs"
)

const (
	// segmentBytes trades the cost of a new file against that of removing one, during which a sync may have to wait.
	segmentBytes = 4 << 20
	// segmentAge keeps a quiet log from holding rows that retention has removed elsewhere.
	segmentAge = time.Minute
	// smallPayload is the size up to which a copy costs less than a second system call.
	smallPayload = 16 << 10
	// maxKeptBuffer is enough for ordinary requests.
	maxKeptBuffer = 8 << 20
)

// Log appends records for one writer. A record is durable once Append returns, and stays
// until Trim is told that a snapshot holds it. It is safe for concurrent use.
type Log struct {
	files  vfs.FS
	dir    string
	writer string
	seed   uint32

	// mu guards the fields below. Append holds it through its sync. Trim does not hold it while it removes a trimmed segment.
	mu      sync.Mutex
	ordinal uint64
	active  *segment
	// closed is oldest first.
	closed []*segment
	// markFile is nil until mark has been written to it.
	mark     mark
	markFile vfs.File
	// coalesce and packed are buffers that each append reuses.
	coalesce []byte
	packed   []byte
}

type segment struct {
	name    segmentName
	path    string
	file    vfs.File
	created time.Time
	size    int64
	last    uint64 // the last synced sequence; 0 if none
}

// New returns a log in dir, which exists. It makes no file until the first append.
func New(files vfs.FS, dir, writer string) *Log {
	return &Log{files: files, dir: dir, writer: writer, seed: headerSeed(writer)}
}

// Append makes the records durable, with one sync, as the sequences from first on.
// Sequences start at 1 and have no gaps. After an error the caller reuses first: a
// failed sync cannot be retried, so the segment is abandoned, and the next one's name
// tells readers to ignore whatever of this group reached the disk.
func (l *Log) Append(first uint64, records [][]byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.append(first, records)
	if cap(l.packed) > maxKeptBuffer {
		l.packed = nil
	}
	if err != nil {
		l.closeActive()
		return fmt.Errorf("writing the write-ahead log: %w", err)
	}
	l.mark.synced = l.active.last
	l.mark.syncedAt = time.Now().UnixMicro()
	l.mark.segment = l.active.name
	l.writeMark()
	if l.active.size >= segmentBytes {
		l.closeActive()
	}
	return nil
}

func (l *Log) append(first uint64, records [][]byte) error {
	if l.active == nil {
		if err := l.createSegment(first); err != nil {
			return err
		}
	}
	pending := l.coalesce[:0]
	for i, record := range records {
		form, payload := pack(record, &l.packed)
		pending = frame{first + uint64(i), first, form, payload}.appendHeader(pending, l.seed)
		if len(payload) <= smallPayload && len(pending) < 16*smallPayload {
			pending = append(pending, payload...)
			continue
		}
		if err := l.active.write(pending, payload); err != nil {
			return err
		}
		pending = pending[:0]
	}
	l.coalesce = pending
	if err := l.active.write(pending); err != nil {
		return err
	}
	if err := l.active.file.Sync(); err != nil {
		return err
	}
	l.active.last = first + uint64(len(records)) - 1
	return nil
}

func (s *segment) write(parts ...[]byte) error {
	for _, part := range parts {
		if len(part) == 0 {
			continue
		}
		n, err := s.file.Write(part)
		s.size += int64(n)
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *Log) createSegment(first uint64) error {
	l.ordinal++
	name := segmentName{l.writer, l.ordinal, first}
	path := filepath.Join(l.dir, name.String())
	file, err := l.files.Create(path)
	if err != nil {
		return err
	}
	l.active = &segment{name: name, path: path, file: file, created: time.Now()}
	return l.files.SyncDir(l.dir)
}

func (l *Log) closeActive() {
	s := l.active
	if s == nil {
		return
	}
	l.active = nil
	_ = s.file.Close() // all that matters in it has been synced
	// A full disk would otherwise collect an empty segment for every refused request.
	if s.last != 0 || l.files.Remove(s.path) != nil {
		l.closed = append(l.closed, s)
	}
}

// Trim removes the segments whose records are all committed. What fails is tried again next time.
func (l *Log) Trim(committed uint64) error {
	l.mu.Lock()
	if l.active != nil && time.Since(l.active.created) > segmentAge {
		l.closeActive()
	}
	if l.markFile != nil && committed > l.mark.committed {
		l.mark.committed = committed
		l.writeMark()
	}
	l.mu.Unlock()
	for {
		oldest := l.oldest()
		if oldest == nil || oldest.last > committed {
			return nil
		}
		// Unlinking a large file is slow, and appends must not wait for it.
		if err := vfs.RemoveIfExists(l.files, oldest.path); err != nil {
			return err
		}
		l.mu.Lock()
		if len(l.closed) > 0 && l.closed[0] == oldest {
			l.closed = l.closed[1:]
		}
		l.mu.Unlock()
	}
}

func (l *Log) oldest() *segment {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.closed) == 0 {
		return nil
	}
	return l.closed[0]
}

// Size is the number of bytes in the log's segments.
func (l *Log) Size() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	var size int64
	for _, s := range l.closed {
		size += s.size
	}
	if l.active != nil {
		size += l.active.size
	}
	return size
}

// Close closes the open segment and trims, so that a drained log leaves no file.
func (l *Log) Close(committed uint64) error {
	l.mu.Lock()
	l.closeActive()
	l.mu.Unlock()
	err := l.Trim(committed)

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.markFile == nil {
		return err
	}
	_ = l.markFile.Close() // it may lag
	l.markFile = nil
	if committed >= l.mark.synced {
		err = errors.Join(err, vfs.RemoveIfExists(l.files, markPath(l.dir, l.writer)))
	}
	return err
}

// segmentName is a segment's file name. It holds the first sequence, so that this
// survives any damage to the content.
type segmentName struct {
	writer         string
	ordinal, first uint64
}

func (n segmentName) String() string {
	return fmt.Sprintf("%s.%010d.%d.wal", n.writer, n.ordinal, n.first)
}

var segmentPattern = regexp.MustCompile(`^([0-9a-f-]+)\.(\d{10})\.(\d{1,18})\.wal$`)

func parseSegmentName(text string) (name segmentName, ok bool) {
	parts := segmentPattern.FindStringSubmatch(text)
	if parts == nil {
		return name, false
	}
	name.writer = parts[1]
	name.ordinal, _ = strconv.ParseUint(parts[2], 10, 64)
	name.first, _ = strconv.ParseUint(parts[3], 10, 64)
	return name, true
}
