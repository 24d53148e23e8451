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
	if l.IsRemote() {
		return l.CopyFile(ctx, file, io.Discard)
	}
	path := l.store.Root() + file.Key
	l.verified.Distrust(path)
	return l.checkPath(ctx, file, path)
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

// Confirm checks again the files that Fetch gave, after a reader that checks nothing has read them.
// Its answer must not be used if one was damaged meanwhile.
func (l *Lake) Confirm(ctx context.Context, local LocalFiles, files ...catalog.File) error {
	for _, file := range files {
		if err := l.checkPath(ctx, file, local.Path(file.Key)); err != nil {
			return err
		}
	}
	return nil
}

// checkPath is CheckFile for a file, or its copy, on this machine. It reads none that has been hashed since it last changed.
func (l *Lake) checkPath(ctx context.Context, file catalog.File, path string) error {
	checksum, err := catalog.ParseChecksum(file.Checksum)
	if err != nil {
		return err
	}
	err = l.verified.Check(ctx, path, file.Size, checksum)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = errMissing
	case !errors.Is(err, syscall.EIO) && errs.KindOf(err) != errs.Damaged:
		return err
	}
	if l.IsRemote() {
		return errs.TryAgain.Errorf("the cached copy of the data file %s was damaged during the query, and will be fetched again: %w", l.store.Root()+file.Key, err)
	}
	return l.unreadable(file, err)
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
