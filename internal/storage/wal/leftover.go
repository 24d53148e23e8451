package wal

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/vfs"
)

// Leftover is the log of an earlier writer.
type Leftover struct {
	Writer   string
	dir      string
	segments []segmentName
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
}

func (d Damage) Error() string {
	return fmt.Sprintf("the write-ahead log %s is damaged at byte %d: %d acknowledged request(s) cannot be read",
		d.Path, d.Offset, d.Last-d.First+1)
}

// Contents is what a leftover log holds past a committed position.
type Contents struct {
	Records []Record // in order, with gaps only where there is damage
	Damage  []Damage
	// TornBytes were being written when the writer stopped, and had not been acknowledged.
	TornBytes int
}

var segmentPattern = regexp.MustCompile(`^([0-9a-f-]+)\.(\d{10})\.(\d{1,18})\.wal$`)

// Leftovers lists the logs in dir by writer id, which is by age.
func Leftovers(dir string) ([]*Leftover, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var logs []*Leftover
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".wal" {
			continue
		}
		parts := segmentPattern.FindStringSubmatch(entry.Name())
		if parts == nil {
			return nil, errs.Damaged.Errorf("%s is not named like a write-ahead log segment; restore its name or move it away", filepath.Join(dir, entry.Name()))
		}
		name := segmentName{writer: parts[1]}
		name.ordinal, _ = strconv.ParseUint(parts[2], 10, 64)
		name.first, _ = strconv.ParseUint(parts[3], 10, 64)
		if len(logs) == 0 || logs[len(logs)-1].Writer != name.writer {
			logs = append(logs, &Leftover{Writer: name.writer, dir: dir})
		}
		last := logs[len(logs)-1]
		last.segments = append(last.segments, name)
	}
	return logs, nil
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
func (l *Leftover) ReadAll() (Contents, error) { return l.Read(max(l.segments[0].first, 1) - 1) }

// Read returns the records after the committed position.
func (l *Leftover) Read(committed uint64) (Contents, error) {
	r := reader{seed: headerSeed(l.Writer), next: committed + 1}
	for i, path := range l.Paths() {
		end := uint64(math.MaxUint64)
		if i+1 < len(l.segments) {
			end = l.segments[i+1].first
		}
		if end <= r.next {
			continue
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return Contents{}, err
		}
		r.noteMissing(l.segments[i].first, path, 0)
		r.readSegment(path, data, end)
	}
	return r.Contents, nil
}

// Remove deletes the log, once all that it holds is committed.
func (l *Leftover) Remove(files vfs.FS) error {
	var err error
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
}

// readSegment takes the records before end, where the following segment starts.
func (r *reader) readSegment(path string, data []byte, end uint64) {
	frames, offsets := r.intactFrames(data)
	isLast := end == math.MaxUint64
	syncedBefore := end
	if isLast {
		syncedBefore = 0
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
	if isLast {
		r.TornBytes = len(data) - readTo
	} else {
		r.noteMissing(end, path, readTo)
	}
}

// noteMissing records as damage any sequence before upTo that has not been read.
func (r *reader) noteMissing(upTo uint64, path string, offset int) {
	if r.next < upTo {
		r.Damage = append(r.Damage, Damage{path, offset, r.next, upTo - 1})
		r.next = upTo
	}
}

func (r *reader) intactFrames(data []byte) (frames []frame, offsets []int) {
	for at := 0; ; {
		skip := bytes.Index(data[at:], []byte(frameMagic))
		if skip < 0 {
			return frames, offsets
		}
		at += skip
		f, ok := parseFrame(data[at:], r.seed)
		if !ok {
			at++
			continue
		}
		frames = append(frames, f)
		offsets = append(offsets, at)
		at += frameHeaderSize + len(f.payload)
	}
}
