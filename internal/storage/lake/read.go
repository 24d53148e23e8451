package lake

import (
	"context"
	"errors"
	"fmt"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/storage/sidecar"
)

// Fetching says how to read a remote file that has no local copy.
type Fetching int

// Its values.
const (
	WholeFile Fetching = iota
	OnlyRanges
)

// ReadOptions say how to open a data file. The zero value suits whatever reads all of it once, such as a merge.
type ReadOptions struct {
	Fetching Fetching
	// Cache, if set, gives and keeps decoded pages. Allowance must then be that of the query.
	Cache     *pages.Cache
	Allowance *pages.Allowance
}

// ReadFile opens a data file for read, which is given no byte that has not been checked.
// If that fails and the file does not match its checksum, the error is an UnreadableFileError.
func (l *Lake) ReadFile(ctx context.Context, file catalog.File, with ReadOptions, read func(*pages.File) error) error {
	inBucket := with.Fetching == OnlyRanges && !l.IsLocal(file)
	err := l.readFile(ctx, file, inBucket, with, read)
	if !mayBeDamage(ctx, err) {
		return err
	}
	check := l.CheckLocal
	if inBucket {
		check = l.checkInBucket
	}
	damage := check(ctx, file)
	if _, isUnreadable := errors.AsType[*UnreadableFileError](damage); isUnreadable {
		return damage
	}
	if errs.KindOf(err) == errs.Damaged { // in a copy that has now been replaced, or on the way here
		return fmt.Errorf("reading the data file %s: %w", l.store.Root()+file.Key, err)
	}
	return err
}

func (l *Lake) readFile(ctx context.Context, file catalog.File, inBucket bool, with ReadOptions, read func(*pages.File) error) error {
	object, err := l.openFile(ctx, file, inBucket)
	if err != nil {
		return err
	}
	defer object.Close()
	source := &blockChecker{ctx: ctx, lake: l, file: file, inBucket: inBucket, from: object}
	var opened *pages.File
	if with.Cache == nil {
		opened, err = pages.Open(source, file.Size)
	} else {
		opened, err = with.Cache.Open(file.Key, source, file.Size, with.Allowance)
	}
	if err != nil {
		return err
	}
	defer opened.Close()
	return read(opened)
}

// mayBeDamage says whether an error is worth reading a whole file for. An outage is not, nor a query's refusal.
func mayBeDamage(ctx context.Context, err error) bool {
	if err == nil || ctx.Err() != nil {
		return false
	}
	kind := errs.KindOf(err)
	return kind == errs.Damaged || kind == errs.Internal
}

// ReadObject opens a Parquet file that the catalog may not know, and so has no checksum for.
func ReadObject(ctx context.Context, store blob.Store, key string, read func(*pages.File) error) error {
	object, err := store.Open(ctx, key)
	if err != nil {
		return err
	}
	defer object.Close()
	opened, err := pages.Open(object, object.Size())
	if err != nil {
		return err
	}
	defer opened.Close()
	return read(opened)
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
