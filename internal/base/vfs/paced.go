package vfs

// paceBytes is about a millisecond of a disk's work.
const paceBytes = 1 << 20

// pacedFile gives the disk a large file in pieces. All at once, at its sync, it would keep the log's syncs waiting.
type pacedFile struct {
	File
	descriptor uintptr
	written    int64
}

func (f *pacedFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	started := f.written - f.written%paceBytes
	f.written += int64(n)
	if whole := f.written - f.written%paceBytes; whole > started {
		startWriting(f.descriptor, started, whole-started)
	}
	return n, err
}
