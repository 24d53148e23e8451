package promdir

import (
	"errors"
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

// mirrored is what a mirror is made of.
type mirrored struct {
	// targets are the files that it links to.
	targets []string
	// damage describes what was left out of those that it copies.
	damage []string
}

// check fails if a target is gone.
func (m *mirrored) check() error {
	for _, path := range m.targets {
		if _, err := os.Stat(path); err != nil {
			return err
		}
	}
	return nil
}

// mirror takes the logs first, since Prometheus cuts from them only what is in a block by then.
func mirror(source, into string) (linked *mirrored, err error) {
	linked = &mirrored{}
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
func (m *mirrored) mirrorFiles(source, into string) error {
	entries, err := os.ReadDir(source)
	if err != nil {
		return err
	}
	err = os.Mkdir(into, 0o700)
	for _, entry := range entries {
		if err == nil {
			err = m.link(filepath.Join(source, entry.Name()), filepath.Join(into, entry.Name()))
		}
	}
	return err
}

func (m *mirrored) link(source, at string) error {
	m.targets = append(m.targets, source)
	return os.Symlink(source, at)
}

// mirrorLog links the checkpoints and the closed segments, and copies the one that may be growing.
func (m *mirrored) mirrorLog(source, into string) error {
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
			err = m.mirrorFiles(from, to)
		case name == last:
			err = m.copyWholeRecords(from, to)
		default:
			err = m.link(from, to)
		}
	}
	return err
}
