package lake

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/uuid"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/vfs"
	"github.com/tarnhq/tarn/internal/storage/catalog"
)

// Directory is the absolute path of a data directory.
type Directory string

func (d Directory) join(parts ...string) string {
	return filepath.Join(append([]string{string(d)}, parts...)...)
}

// Catalog is the SQLite file.
func (d Directory) Catalog() string { return d.join("telemetry", "ducklake.sqlite") }

// Parquet holds the data files.
func (d Directory) Parquet() string { return d.join("telemetry", "parquet") }

// WAL holds the write-ahead log.
func (d Directory) WAL() string { return d.join("telemetry", "wal") }

// Staging holds files being written.
func (d Directory) Staging() string { return d.join("telemetry", "staging") }

// Quarantine holds unreadable files.
func (d Directory) Quarantine() string { return d.join("telemetry", "quarantine") }

// Spill holds what does not fit DuckDB's memory.
func (d Directory) Spill() string { return d.join("query", "tmp") }

// Cache holds local copies of remote files.
func (d Directory) Cache() string { return d.join("query", "cache") }

// Rollups is the DuckDB file of what is derived from the lake.
func (d Directory) Rollups() string { return d.join("query", "catalog.duckdb") }

// Control is the SQLite file of application state.
func (d Directory) Control() string { return d.join("control", "control.sqlite") }

// OperatorKey holds the secret by which commands in this directory act as an administrator of the running Tarn.
func (d Directory) OperatorKey() string { return d.join("control", "operator.key") }

// RestoreMark exists while a restore is unfinished.
func (d Directory) RestoreMark() string { return d.join("restoring") }

// Exists reports that Tarn has used the directory.
func (d Directory) Exists() bool {
	_, err := os.Stat(d.join("telemetry"))
	return err == nil
}

// MakeDirectory creates the directory if need be, durably, and resolves its path.
func MakeDirectory(files vfs.FS, path string) (Directory, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	existing := path
	for ; existing != filepath.Dir(existing); existing = filepath.Dir(existing) {
		if _, err := os.Stat(existing); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	// A start that was killed may have made this one and not synced it. Otherwise its parent may be closed to us.
	_ = vfs.EnsureDir(files, filepath.Dir(existing), existing)
	if err := vfs.EnsureDir(files, existing, path); err != nil {
		return "", err
	}
	path, err = filepath.EvalSymlinks(path)
	return Directory(path), err
}

// ErrLocked means that another process has the directory.
var ErrLocked = errs.Conflict.Errorf("is in use by another Tarn process")

// lock admits one process. The kernel releases it however that process ends.
func (d Directory) lock() (*flock.Flock, error) {
	lock := flock.New(d.join("lock"), flock.SetPermissions(vfs.FileMode))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("locking the data directory: %w", err)
	}
	if !locked {
		holder := ""
		if pid, _, known := strings.Cut(d.LockToken(), " "); known {
			holder = " (pid " + pid + ")"
		}
		return nil, fmt.Errorf("the data directory %s %w%s; stop that one, or set TARN_DATA_DIR to another directory", d, ErrLocked, holder)
	}
	// The token is a convenience, and a full disk must not prevent a start.
	_ = os.WriteFile(lock.Path(), fmt.Appendln(nil, os.Getpid(), uuid.NewString()), vfs.FileMode)
	return lock, nil
}

// IsInUse reports that a process has the directory.
func (d Directory) IsInUse() bool {
	probe := flock.New(d.join("lock"), flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	return err == nil && !free
}

// LockToken names the process that took the lock last, if that is known.
func (d Directory) LockToken() string {
	token, _ := os.ReadFile(d.join("lock"))
	return strings.TrimSpace(string(token))
}

// format is that of the directory, or 0 if it is new. It fails if this release cannot read the directory.
func (d Directory) format() (int, error) {
	path := d.join("format")
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	format, err := strconv.Atoi(strings.TrimSpace(string(text)))
	switch {
	case err != nil || format < 1:
		return 0, errs.Damaged.Errorf("%s should hold a format version, but holds %.40q", path, text)
	case format > catalog.Format:
		return 0, fmt.Errorf("the data directory %s has format %d, and this Tarn reads up to format %d; upgrade Tarn", d, format, catalog.Format)
	}
	return format, nil
}

// raiseFormat makes earlier releases refuse the directory. It comes before anything that they would misread is
// written there, and after the catalog's upgrade, so that a node whose upgrade is refused can go back to its release.
func (d Directory) raiseFormat(files vfs.FS) error {
	format, err := d.format()
	if err != nil || format == catalog.Format {
		return err
	}
	return vfs.WriteFile(files, d.join("format"), fmt.Appendln(nil, catalog.Format))
}

// prepare refuses a format that this release cannot read before it changes anything, then lays out the directory.
func (d Directory) prepare(files vfs.FS) error {
	format, err := d.format()
	if err == nil && format == 0 {
		err = d.raiseFormat(files)
	}
	if err != nil {
		return err
	}
	for _, dir := range []string{d.Parquet(), d.WAL(), d.Staging(), d.Quarantine()} {
		if err := vfs.EnsureDir(files, string(d), dir); err != nil {
			return err
		}
	}
	return nil
}
