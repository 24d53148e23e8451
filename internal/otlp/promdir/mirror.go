package promdir

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/tsdb/wlog"
)

var (
	// blockName is a ULID. A block that is being written or deleted has a suffix.
	blockName   = regexp.MustCompile(`^[0-7][0-9A-HJKMNP-TV-Z]{25}$`)
	segmentName = regexp.MustCompile(`^[0-9]+$`)
)

// logNames are the logs of all samples, and of those that were out of order.
var logNames = []string{"wal", wlog.WblDirName}

// Is reports a directory that has Prometheus's blocks or its log.
func Is(path string) bool {
	entries, _ := os.ReadDir(path) // what cannot be listed is not one
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return blockName.MatchString(e.Name()) }) {
		return true
	}
	entries, _ = os.ReadDir(filepath.Join(path, "wal"))
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return segmentName.MatchString(e.Name()) })
}

// targets are the files that a mirror links to.
type targets []string

// check fails if one of them is gone.
func (t targets) check() error {
	for _, path := range t {
		if _, err := os.Stat(path); err != nil {
			return err
		}
	}
	return nil
}

// mirror takes the logs first, since Prometheus cuts from them only what is in a block by then.
func mirror(source, into string) (linked targets, err error) {
	source, err = filepath.Abs(source)
	if err != nil {
		return nil, err
	}
	for _, name := range logNames {
		if err := linked.mirrorLog(filepath.Join(source, name), filepath.Join(into, name)); err != nil {
			return nil, err
		}
	}
	entries, err := os.ReadDir(source)
	for _, entry := range entries {
		if err == nil && blockName.MatchString(entry.Name()) {
			err = linked.mirrorFiles(filepath.Join(source, entry.Name()), filepath.Join(into, entry.Name()))
		}
	}
	return linked, err
}

// mirrorFiles makes a directory with a link to each entry of another.
func (t *targets) mirrorFiles(source, into string) error {
	entries, err := os.ReadDir(source)
	if err != nil {
		return err
	}
	err = os.Mkdir(into, 0o700)
	for _, entry := range entries {
		if err == nil {
			err = t.link(filepath.Join(source, entry.Name()), filepath.Join(into, entry.Name()))
		}
	}
	return err
}

func (t *targets) link(source, at string) error {
	*t = append(*t, source)
	return os.Symlink(source, at)
}

// mirrorLog links the checkpoints and the closed segments, and copies the one that may be growing.
func (t *targets) mirrorLog(source, into string) error {
	entries, err := os.ReadDir(source)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	var last string
	for _, entry := range entries { // in order, since the numbers are padded
		if segmentName.MatchString(entry.Name()) {
			last = entry.Name()
		}
	}
	err = os.Mkdir(into, 0o700)
	for _, entry := range entries {
		name := entry.Name()
		from, to := filepath.Join(source, name), filepath.Join(into, name)
		switch number, isCheckpoint := strings.CutPrefix(name, "checkpoint."); {
		case err != nil || !segmentName.MatchString(number):
		case isCheckpoint:
			err = t.mirrorFiles(from, to)
		case name == last:
			err = copyWholeRecords(from, to)
		default:
			err = t.link(from, to)
		}
	}
	return err
}

// copyWholeRecords leaves out a last record that has not been written to its end. Damage before that stays, to be reported.
func copyWholeRecords(source, to string) error {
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
	buffered := bufio.NewReader(io.NewSectionReader(copied, 0, size))
	records := wlog.NewReader(buffered)
	var whole int64
	for records.Next() {
		whole = records.Offset()
	}
	if _, err := buffered.Peek(1); !errors.Is(err, io.EOF) {
		return err
	}
	return copied.Truncate(whole)
}
