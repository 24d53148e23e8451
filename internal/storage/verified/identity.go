package verified

import (
	"errors"
	"io/fs"
	"time"

	"golang.org/x/sys/unix"
)

// A file's times come from a clock that ticks at least every 10 ms. Some file systems keep only whole seconds.
const (
	fineTick   = 20 * time.Millisecond
	coarseTick = 2 * time.Second
)

// identity changes whenever a file is written or replaced. A program can set Modified back, but not Changed.
// Both are in Unix nanoseconds.
type identity struct {
	Inode             uint64
	Size              int64
	Modified, Changed int64
}

func identify(path string) (identity, error) {
	var info unix.Stat_t
	err := unix.Stat(path, &info)
	for errors.Is(err, unix.EINTR) {
		err = unix.Stat(path, &info)
	}
	if err != nil {
		return identity{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return identity{Inode: info.Ino, Size: info.Size, Modified: info.Mtim.Nano(), Changed: info.Ctim.Nano()}, nil
}

// isSettled reports that a write from now on would change the identity. One within the tick of the last might not.
func (i identity) isSettled(now time.Time) bool {
	tick := fineTick
	if i.Changed%int64(time.Second) == 0 {
		tick = coarseTick
	}
	return now.Sub(time.Unix(0, i.Changed)).Abs() > tick
}
