package wal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tarnhq/tarn/internal/base/errs"
)

// RecordVersion is the newest version of a record, which is its first byte. The oldest is 1.
const RecordVersion = 2

// CheckVersions fails if any segment in dir has a frame or a record of a version that this release does not know.
// Their checksums hold, so they are neither damage nor a torn tail, wherever they lie. Nothing may read or change a log
// that has not passed this.
func CheckVersions(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name, isSegment := parseSegmentName(entry.Name())
		if !isSegment {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		frames, offsets := findFrames(data, headerSeed(name.writer))
		for i, f := range frames {
			if unknown := f.unknownVersion(); unknown != "" {
				return errs.Conflict.Errorf("the write-ahead log %s has %s at byte %d, which needs a newer Tarn. Start the release that wrote it", path, unknown, offsets[i])
			}
		}
	}
	return nil
}

// unknownVersion describes what this release cannot read, or is empty.
func (f frame) unknownVersion() string {
	if !isKnownForm(f.form) {
		return fmt.Sprintf("a frame of version %q", f.form)
	}
	record, readable := f.record()
	if readable && len(record) > 0 && (record[0] == 0 || record[0] > RecordVersion) {
		return fmt.Sprintf("a record of version %d", record[0])
	}
	return ""
}
