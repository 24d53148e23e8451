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

// CheckFile reads a whole file, and compares it with its checksum. A fault that may pass,
// such as a lack of permission, is not an UnreadableFileError.
func (l *Lake) CheckFile(ctx context.Context, file catalog.File) error {
	return l.CopyFile(ctx, file, io.Discard)
}

// CopyFile is CheckFile that also writes the file's content.
func (l *Lake) CopyFile(ctx context.Context, file catalog.File, to io.Writer) error {
	unreadable := func(cause error) error {
		return errs.Damaged.Wrap(&UnreadableFileError{Path: l.store.Root() + file.Key, Cause: cause})
	}
	size, checksum, err := l.copy(ctx, to, file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return unreadable(errors.New("it is missing"))
	case errors.Is(err, syscall.EIO) && to == io.Discard:
		return unreadable(err)
	case err != nil:
		return err
	case size != file.Size:
		return unreadable(fmt.Errorf("it has %d bytes, and had %d", size, file.Size))
	case catalog.FormatChecksum(checksum) != file.Checksum:
		return unreadable(errors.New("its content does not match its checksum"))
	}
	return nil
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
