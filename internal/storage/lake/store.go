package lake

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/tarnhq/tarn/internal/base/cache"
	"github.com/tarnhq/tarn/internal/base/vfs"
	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/filecache"
	"github.com/tarnhq/tarn/internal/storage/verified"
)

// defaultCacheBytes holds eighty files of the largest size that merges make.
const defaultCacheBytes = 10 << 30

// Storage says where the data files are. Its zero value means the data directory.
type Storage struct {
	// S3 is in use if it names a bucket.
	S3 blob.S3Settings
	// CacheBytes bounds the local copies of remote files. Zero means 10 GiB, or half the free space if that is less.
	CacheBytes int64
}

// IsRemote reports that the data files are in an object store.
func (l *Lake) IsRemote() bool { return l.remote != nil }

func (l *Lake) openStore(options Options) (err error) {
	marks := filepath.Join(l.directory.checksums(), "verified.json")
	if options.Inspect {
		marks = ""
	}
	l.verified = verified.Open(marks)
	l.store, err = blob.OpenDirectory(l.fs, l.directory.Parquet(), l.directory.Staging())
	if err != nil || options.Storage.S3.Bucket == "" {
		return err
	}
	bucket, err := blob.OpenS3(options.Storage.S3, options.Metrics)
	if err != nil {
		return fmt.Errorf("s3: %w", err)
	}
	l.store = bucket
	l.remote = bucket
	l.mismatches = cache.New[string, time.Time](cache.Options{Share: mismatchesShare})
	limit := options.Storage.CacheBytes
	if limit == 0 {
		free, _, err := l.directory.Space()
		if err != nil {
			return err
		}
		limit = min(defaultCacheBytes, (free+filecache.SizeOf(l.directory.Cache()))/2)
	}
	l.cache, err = filecache.Open(filecache.Options{
		Directory: l.directory.Cache(), Overflow: filepath.Join(l.directory.Spill(), "objects"), MaxBytes: limit,
		Verified: l.verified, Metrics: options.Metrics,
	})
	return err
}

func (l *Lake) closeStore() {
	if l.verified != nil {
		l.verified.Close()
	}
	if l.IsRemote() {
		l.remote.Close()
	}
}

// AbortAbandoned frees what a bucket keeps, unseen, of uploads that a crash or an outage cut short.
func (l *Lake) AbortAbandoned(ctx context.Context, now time.Time) error {
	if !l.IsRemote() {
		return nil
	}
	return l.remote.AbortAbandoned(ctx, now.Add(-24*time.Hour))
}

// SetAside moves an object to quarantine, and returns its location there.
func (l *Lake) SetAside(ctx context.Context, key string) (string, error) {
	l.forgetBlockChecksums(key)
	if l.IsRemote() {
		l.forget(key)
		return l.remote.SetAside(ctx, key)
	}
	kept := filepath.Join(l.directory.Quarantine(), filepath.FromSlash(key))
	if err := vfs.EnsureDir(l.fs, l.directory.Quarantine(), filepath.Dir(kept)); err != nil {
		return "", err
	}
	return kept, vfs.Move(l.fs, filepath.Join(l.directory.Parquet(), filepath.FromSlash(key)), kept)
}
