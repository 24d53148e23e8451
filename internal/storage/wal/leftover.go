package wal

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/vfs"
)

// Leftover is the log of an earlier writer.
type Leftover struct {
	Writer string
	dir    string
	// segments are oldest first. The last may be missing, and known only from the mark.
	segments []segmentName
	// mark is zero if there is none, or if all that it speaks of was committed.
	mark mark
	// trimmed is the sequence before the oldest that the log should still have.
	trimmed uint64
}

// Record is one request.
type Record struct {
	Sequence uint64
	Payload  []byte
}

// Damage is a run of records that had been synced and can no longer be read.
type Damage struct {
	Path        string
	Offset      int
	First, Last uint64
	// IsMissing says that there is no file at Path.
	IsMissing bool
	// Until is when the last of them was acknowledged, if that is known.
	Until time.Time
}

func (d Damage) Error() string {
	fault := fmt.Sprintf("is damaged at byte %d", d.Offset)
	if d.IsMissing {
		fault = "is missing"
	}
	lost := fmt.Sprintf("numbers %d to %d", d.First, d.Last)
	if !d.Until.IsZero() {
		lost += ", the last at " + d.Until.UTC().Format(time.RFC3339)
	}
	return fmt.Sprintf("the write-ahead log %s %s: %d acknowledged request(s) cannot be read (%s)", d.Path, fault, d.Last-d.First+1, lost)
}

// Contents is what a leftover log holds past a committed position.
type Contents struct {
	Records []Record // in order, with gaps only where there is damage
	Damage  []Damage
	// TornBytes lie past all that is known to have been synced. They were being written when the writer stopped.
	TornBytes int
}

// Leftovers lists the logs in dir by writer id, which is by age. Of some, only the mark may be left.
func Leftovers(dir string) ([]*Leftover, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	marked, err := markedWriters(dir)
	if err != nil {
		return nil, err
	}
	segments := map[string][]segmentName{}
	for _, writer := range marked {
		segments[writer] = nil
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".wal" {
			continue
		}
		name, isSegment := parseSegmentName(entry.Name())
		if !isSegment {
			return nil, errs.Damaged.Errorf("%s is not named like a write-ahead log segment; restore its name or move it away", filepath.Join(dir, entry.Name()))
		}
		segments[name.writer] = append(segments[name.writer], name)
	}
	var logs []*Leftover
	for _, writer := range slices.Sorted(maps.Keys(segments)) {
		logs = append(logs, newLeftover(dir, writer, segments[writer]))
	}
	return logs, nil
}

func newLeftover(dir, writer string, segments []segmentName) *Leftover {
	m := readMark(dir, writer)
	l := &Leftover{Writer: writer, dir: dir, segments: segments, trimmed: m.committed}
	if len(segments) > 0 {
		l.trimmed = max(segments[0].first, 1) - 1
	}
	if m.synced <= m.committed {
		return l
	}
	l.mark = m
	if len(segments) == 0 || segments[len(segments)-1].ordinal < m.segment.ordinal {
		l.segments = append(l.segments, m.segment)
	}
	return l
}

// Paths lists the segment files, oldest first.
func (l *Leftover) Paths() []string {
	paths := make([]string, len(l.segments))
	for i, name := range l.segments {
		paths[i] = filepath.Join(l.dir, name.String())
	}
	return paths
}

// ReadAll returns every record that is still on disk, for when the committed position is unknown.
func (l *Leftover) ReadAll() (Contents, error) { return l.Read(l.trimmed) }

// Read returns the records after the committed position.
func (l *Leftover) Read(committed uint64) (Contents, error) {
	r := reader{seed: headerSeed(l.Writer), next: committed + 1, synced: l.mark.synced}
	for i, path := range l.Paths() {
		end := uint64(math.MaxUint64)
		if i+1 < len(l.segments) {
			end = l.segments[i+1].first
		}
		if end <= r.next {
			continue
		}
		data, err := os.ReadFile(path)
		isMissing := errors.Is(err, fs.ErrNotExist)
		if err != nil && !isMissing {
			return Contents{}, err
		}
		known := len(r.Damage)
		r.noteMissing(l.segments[i].first, path, 0)
		r.readSegment(path, data, end)
		for d := known; d < len(r.Damage); d++ {
			r.Damage[d].IsMissing = isMissing
			if r.Damage[d].Last == l.mark.synced {
				r.Damage[d].Until = time.UnixMicro(l.mark.syncedAt)
			}
		}
	}
	return r.Contents, nil
}

// Remove deletes the log, once all that it holds is committed.
func (l *Leftover) Remove(files vfs.FS) error {
	err := vfs.RemoveIfExists(files, markPath(l.dir, l.Writer))
	for _, path := range l.Paths() {
		err = errors.Join(err, vfs.RemoveIfExists(files, path))
	}
	return err
}

// reader goes through one writer's segments in order.
type reader struct {
	Contents
	seed uint32
	// next is the first sequence that is neither read nor noted as damage.
	next uint64
	// synced is a sequence that is known to have been durable, or 0.
	synced uint64
}

// readSegment takes the records before end, where the following segment starts.
func (r *reader) readSegment(path string, data []byte, end uint64) {
	frames, offsets := findFrames(data, r.seed)
	isLast := end == math.MaxUint64
	syncedBefore := end
	if isLast {
		syncedBefore = r.synced + 1
		for _, f := range frames {
			syncedBefore = max(syncedBefore, f.groupStart)
		}
	}
	readTo := 0
	for i, f := range frames {
		if f.sequence >= end {
			break
		}
		r.noteMissing(min(f.sequence, syncedBefore), path, readTo)
		if f.sequence > r.next {
			break // a hole in the last group, which the writer did not finish syncing
		}
		if f.sequence == r.next {
			if record, readable := f.record(); readable {
				r.Records = append(r.Records, Record{f.sequence, record})
				r.next++
			} else { // its checksums hold, so it was not torn
				r.noteMissing(f.sequence+1, path, offsets[i])
			}
		}
		readTo = offsets[i] + frameHeaderSize + len(f.payload)
	}
	if isLast && r.next >= syncedBefore {
		r.TornBytes = len(data) - readTo
	}
	r.noteMissing(syncedBefore, path, readTo)
}

// noteMissing records as damage any sequence before upTo that has not been read.
func (r *reader) noteMissing(upTo uint64, path string, offset int) {
	if r.next < upTo {
		r.Damage = append(r.Damage, Damage{Path: path, Offset: offset, First: r.next, Last: upTo - 1})
		r.next = upTo
	}
}
