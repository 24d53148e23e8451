package lake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"syscall"

	"github.com/cespare/xxhash/v2"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/verified"
)

// UnreadableFileError is a data file that is missing or is not what was written. It comes wrapped as errs.Damaged.
type UnreadableFileError struct {
	Path  string
	Cause error
}

// UnreadableRemedy is what to do about one.
const UnreadableRemedy = "Copy it back from a backup, or run `tarn repair quarantine` to go on without its rows"

func (e *UnreadableFileError) Error() string {
	return fmt.Sprintf("the data file %s cannot be read: %v. %s", e.Path, e.Cause, UnreadableRemedy)
}

var errMissing = errors.New("it is missing")

// CheckFile reads a whole file, and compares it with its checksum. A fault that may pass,
// such as a lack of permission, is not an UnreadableFileError.
func (l *Lake) CheckFile(ctx context.Context, file catalog.File) error {
	return l.CopyFile(ctx, file, io.Discard)
}

// CopyFile is CheckFile that also writes the file's content.
func (l *Lake) CopyFile(ctx context.Context, file catalog.File, to io.Writer) error {
	size, checksum, err := l.copy(ctx, to, file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return l.unreadable(file, errMissing)
	case errors.Is(err, syscall.EIO) && to == io.Discard:
		return l.unreadable(file, err)
	case err != nil:
		return err
	case size != file.Size:
		return l.unreadable(file, fmt.Errorf("it has %d bytes, and had %d", size, file.Size))
	case catalog.FormatChecksum(checksum) != file.Checksum:
		return l.unreadable(file, verified.ErrMismatch)
	}
	return nil
}

// checkInPlace is CheckFile for a lake whose files are local. It reads none that has been hashed since it last changed.
func (l *Lake) checkInPlace(ctx context.Context, file catalog.File) error {
	checksum, err := catalog.ParseChecksum(file.Checksum)
	if err != nil {
		return err
	}
	err = l.verified.Check(ctx, l.store.Root()+file.Key, file.Size, checksum)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return l.unreadable(file, errMissing)
	case errors.Is(err, syscall.EIO), errs.KindOf(err) == errs.Damaged:
		return l.unreadable(file, err)
	}
	return err
}

// unreadable also ends any trust in the file, since rot can come without a sign of change.
func (l *Lake) unreadable(file catalog.File, cause error) error {
	path := l.store.Root() + file.Key
	l.verified.Distrust(path)
	return errs.Damaged.Wrap(&UnreadableFileError{Path: path, Cause: cause})
}

// trust spares a file that has just been written, or its copy in the cache, from being hashed again.
func (l *Lake) trust(key string, checksum uint64) {
	if l.IsRemote() {
		l.cache.Trust(key, checksum)
	} else {
		l.verified.Trust(l.store.Root()+key, checksum)
	}
}

// copy takes one request for a remote file.
func (l *Lake) copy(ctx context.Context, to io.Writer, file catalog.File) (size int64, checksum uint64, err error) {
	if !l.IsRemote() {
		return blob.Copy(ctx, to, l.store, file.Key)
	}
	digest := xxhash.New()
	size, err = l.remote.CopyRange(ctx, io.MultiWriter(to, digest), file.Key, 0, file.Size)
	return size, digest.Sum64(), err
}
