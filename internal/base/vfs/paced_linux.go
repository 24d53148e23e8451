package vfs

import "golang.org/x/sys/unix"

// startWriting does not wait, since a wait would take an error that Sync must report.
func startWriting(descriptor uintptr, offset, size int64) {
	_ = unix.SyncFileRange(int(descriptor), offset, size, unix.SYNC_FILE_RANGE_WRITE)
}
