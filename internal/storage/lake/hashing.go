package lake

import (
	"context"
	"errors"
	"time"

	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/verified"
)

// mismatchesShare of the caches' budget holds the keys of thousands of damaged files.
const mismatchesShare = 1.0 / 256

// errAbandoned ends a shared hashing whose first caller has left.
var errAbandoned = errors.New("abandoned")

// shareHashing runs hash, which must use ctx, or waits for the caller that is running one of the same name.
func (l *Lake) shareHashing(ctx context.Context, name string, hash func() ([]byte, error)) ([]byte, error) {
	for ctx.Err() == nil {
		outcome := l.hashings.DoChan(name, func() (any, error) {
			checksums, err := hash()
			if err != nil && ctx.Err() != nil {
				err = errAbandoned
			}
			return checksums, err
		})
		select {
		case result := <-outcome:
			if !errors.Is(result.Err, errAbandoned) {
				return result.Val.([]byte), result.Err
			}
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// isKnownDamaged reports that the check after a failed read has lately found a file not to match its checksum.
// A local file is in the clear as soon as it is replaced, and one in the bucket after verified.DamageAge.
func (l *Lake) isKnownDamaged(file catalog.File, inBucket bool) bool {
	if !inBucket {
		return l.verified.IsDamaged(l.store.Root() + file.Key)
	}
	found, exists := l.mismatches.Get(file.Key)
	return exists && time.Since(found) < verified.DamageAge
}

// checkInBucket is CheckFile for queries, which must not each download a damaged file.
func (l *Lake) checkInBucket(ctx context.Context, file catalog.File) error {
	_, err := l.shareHashing(ctx, "check "+file.Key, func() ([]byte, error) {
		if l.isKnownDamaged(file, true) {
			return nil, l.unreadable(file, verified.ErrMismatch)
		}
		err := l.CheckFile(ctx, file)
		damage, isUnreadable := errors.AsType[*UnreadableFileError](err)
		if isUnreadable && errors.Is(damage.Cause, verified.ErrMismatch) {
			l.mismatches.Put(file.Key, time.Now(), len(file.Key))
		}
		return nil, err
	})
	return err
}
