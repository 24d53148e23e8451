package vfs

// paceBytes is about a millisecond of a disk's work.
const paceBytes = 1 << 20

// pacedFile gives the disk a large file in pieces. All at once, at its sync, it would keep the log's syncs waiting.
type pacedFile struct {
	File
	descriptor       uintptr
	written, started int64
}

func (f *pacedFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	f.written += int64(n)
	if whole := f.written - f.written%paceBytes; whole > f.started {
		startWriting(f.descriptor, f.started, whole-f.started)
		f.started = whole
	}
	return n, err
}
