package lake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync/atomic"
	"syscall"

	"github.com/cespare/xxhash/v2"

	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/storage/sidecar"
)

// UnreadableFileError is a data file that is missing or is not what was written.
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
	unreadable := func(cause error) error { return &UnreadableFileError{l.store.Root() + file.Key, cause} }
	switch size, checksum, err := l.copy(ctx, to, file); {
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

// ReadFile opens a data file for read. If that fails because the file is damaged, it says so.
func (l *Lake) ReadFile(ctx context.Context, file catalog.File, read func(*datafile.Reader) error) error {
	return l.ReadBytes(ctx, file, WholeFile, func(from io.ReaderAt) error { return readParquet(from, file.Size, read) })
}

// blame puts a file's damage in the place of the error that it caused.
func blame(ctx context.Context, err error, file catalog.File, check func(context.Context, catalog.File) error) error {
	if err != nil && ctx.Err() == nil && !errors.Is(err, blob.ErrUnavailable) {
		if damage, found := errors.AsType[*UnreadableFileError](check(ctx, file)); found {
			return damage
		}
	}
	return err
}

// ReadObject opens a Parquet file that the catalog may not know.
func ReadObject(ctx context.Context, store blob.Store, key string, read func(*datafile.Reader) error) error {
	object, err := store.Open(ctx, key)
	if err != nil {
		return err
	}
	defer object.Close()
	return readParquet(object, object.Size(), read)
}

func readParquet(from io.ReaderAt, size int64, read func(*datafile.Reader) error) error {
	watched := &watchedReader{from: from}
	reader, err := datafile.Open(watched, size)
	if err == nil {
		err = read(reader)
	}
	if outage := watched.outage.Load(); err != nil && outage != nil {
		return *outage
	}
	return err
}

// watchedReader remembers an outage, which the Parquet library may report as if the file were malformed.
type watchedReader struct {
	from   io.ReaderAt
	outage atomic.Pointer[error]
}

func (w *watchedReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := w.from.ReadAt(p, offset)
	if errors.Is(err, blob.ErrUnavailable) {
		w.outage.Store(new(err))
	}
	return n, err
}

// ReadSidecar opens a file's sidecar for read. After any error, the caller must take every row as a candidate.
func (l *Lake) ReadSidecar(ctx context.Context, file catalog.File, read func(*sidecar.Index) error) error {
	return l.ReadKnownSidecar(ctx, file, nil, read)
}

// ReadKnownSidecar is ReadSidecar with its directory from an earlier time, unless that is nil.
func (l *Lake) ReadKnownSidecar(ctx context.Context, file catalog.File, known *sidecar.Directory, read func(*sidecar.Index) error) error {
	checksum, err := catalog.ParseChecksum(file.Checksum)
	if err != nil {
		return err
	}
	object, err := l.openSidecar(ctx, file)
	if err != nil {
		return err
	}
	defer object.Close()
	var index *sidecar.Index
	if known != nil {
		index = known.Reopen(object)
	} else {
		index, err = sidecar.Open(object, object.Size(), checksum)
	}
	if err == nil {
		err = read(index)
	}
	if err != nil {
		l.forget(sidecar.KeyFor(file.Key))
	}
	return err
}
