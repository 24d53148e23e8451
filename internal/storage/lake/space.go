package lake

import (
	"crypto/rand"
	"errors"
	"os"
	"syscall"

	"github.com/tarnhq/tarn/internal/base/vfs"
	"github.com/tarnhq/tarn/internal/db/sqlite"
)

// Removing data takes a commit, so a disk that something else has filled would stay full. The reserve
// is ballast that makes room for that commit. It goes piece by piece, and only when needed,
// since whatever filled the disk may take each piece too.
const (
	ReserveBytes = 4 << 20
	reservePiece = 512 << 10
)

// Space is the size of the directory's file system, and how much of it Tarn can still use.
func (d Directory) Space() (free, total int64, err error) {
	var stat syscall.Statfs_t
	err = syscall.Statfs(string(d), &stat)
	return int64(stat.Bavail) * int64(stat.Bsize), int64(stat.Blocks) * int64(stat.Bsize), err //nolint:unconvert // its type differs among systems
}

func (d Directory) reserve() string { return d.join("telemetry", "reserve") }

// FillReserve makes the reserve whole, if there is room to spare.
func (d Directory) FillReserve() error {
	info, err := os.Stat(d.reserve())
	if err == nil && info.Size() == ReserveBytes {
		return nil
	}
	free, _, err := d.Space()
	if err != nil || free < 3*ReserveBytes {
		return err
	}
	content := make([]byte, ReserveBytes)
	_, _ = rand.Read(content) // a file system may compress anything else
	return os.WriteFile(d.reserve(), content, vfs.FileMode)
}

// WithReserve runs work, and again with another piece of the reserve freed whenever it fails for lack of room.
func (d Directory) WithReserve(work func() error) error {
	for {
		err := work()
		if !errors.Is(err, syscall.ENOSPC) && !sqlite.IsStorageFault(err) {
			return err
		}
		if !d.freeReservePiece() {
			return err
		}
	}
}

// freeReservePiece reports whether it made room. It keeps the reserve if the disk is not in fact full.
func (d Directory) freeReservePiece() bool {
	free, _, err := d.Space()
	if err != nil || free > ReserveBytes {
		return false
	}
	info, err := os.Stat(d.reserve())
	if err != nil || info.Size() == 0 {
		return false
	}
	return os.Truncate(d.reserve(), max(0, info.Size()-reservePiece)) == nil
}
