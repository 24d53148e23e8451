package vfs

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriting does not wait, since a wait would take an error that Sync must report.
func startWriting(file *os.File, offset, size int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, size, unix.SYNC_FILE_RANGE_WRITE)
}
