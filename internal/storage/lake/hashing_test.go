package lake_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/storage/filecache"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/servicetest"
)

func (v *victim) isFormat1() bool { return !bytes.Contains(v.intact, []byte(datafile.ChecksumsMagic)) }

// pad makes the file longer, so that only a hashing reads its first byte.
func (v *victim) pad() {
	v.intact = slices.Concat(make([]byte, 1<<20), v.intact)
	v.file.Size = int64(len(v.intact))
	v.file.Checksum = catalog.FormatChecksum(xxhash.Sum64(v.intact))
	require.NoError(v.t, blob.Put(v.t.Context(), v.lake.Store(), v.file.Key, v.intact))
}

func (v *victim) readFooter() error {
	return v.lake.ReadFile(v.t.Context(), v.file, lake.ReadOptions{Fetching: lake.OnlyRanges}, func(*pages.File) error { return nil })
}

// hashCounter counts the reads of a file's first byte, and makes them slow.
type hashCounter struct {
	blob.Store
	hashings atomic.Int64
}

type countedObject struct {
	blob.Object
	hashings *atomic.Int64
}

func (s *hashCounter) Open(ctx context.Context, key string) (blob.Object, error) {
	object, err := s.Store.Open(ctx, key)
	return countedObject{object, &s.hashings}, err
}

func (o countedObject) ReadAt(p []byte, offset int64) (int, error) {
	if offset == 0 {
		o.hashings.Add(1)
		time.Sleep(50 * time.Millisecond)
	}
	return o.Object.ReadAt(p, offset)
}

func TestReadersShareTheHashingOfAnOldFileAndItsOutcome(t *testing.T) {
	t.Parallel()
	inBothFormats(t, onDisk, func(t *testing.T, v *victim) {
		v.pad()
		counter := &hashCounter{Store: v.lake.Store()}
		v.lake.SetStore(counter)
		bit := 8 * bytes.LastIndex(v.intact, []byte("min_time"))
		v.flip(v.path(), bit)
		require.Eventually(t, func() bool { // a file that has just changed gets no mark
			counter.hashings.Store(0)
			return v.readFooter() != nil && counter.hashings.Load() == 0
		}, 20*time.Second, time.Millisecond)
		require.ErrorAs(t, v.readFooter(), new(*lake.UnreadableFileError))

		v.flip(v.path(), bit)
		var readers errgroup.Group
		for range 8 {
			readers.Go(v.readFooter)
		}
		require.NoError(t, readers.Wait())
		require.LessOrEqual(t, counter.hashings.Load(), int64(1))
	})
}

func TestADamagedFileInABucketIsNotHashedByEveryReadOnServices(t *testing.T) {
	t.Parallel()
	s3 := servicetest.StartS3(t)
	var downloads atomic.Int64
	proxy := servicetest.NewProxy(t, s3.Fresh())
	options := onDisk(t)
	options.Lake.Storage.S3 = proxy.Settings
	l := laketest.Open(t, options)
	// Without the checksum of its footer, it passes for a file of format 1, and differs from what the catalog says.
	v := &victim{t: t, lake: l, file: catalog.File{Key: "main/logs/old.parquet"}, intact: []byte("\x01\x00\x00\x00" + datafile.Magic)}
	v.pad()
	v.file.Checksum = catalog.FormatChecksum(1)
	proxy.Set(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		var from, to int64
		_, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &from, &to)
		if err == nil && from <= v.file.Size/2 && v.file.Size/2 <= to {
			downloads.Add(1)
		}
		next.ServeHTTP(w, r)
	})
	require.ErrorAs(t, v.readFooter(), new(*lake.UnreadableFileError))
	require.Positive(t, downloads.Swap(0))
	require.ErrorAs(t, v.readFooter(), new(*lake.UnreadableFileError))
	require.Zero(t, downloads.Load())
}

func TestRotInAFooterIsFoundBeforeDuckDBGetsTheFile(t *testing.T) {
	t.Parallel()
	inBothFormats(t, onDisk, func(t *testing.T, v *victim) {
		if v.isFormat1() {
			t.Skip("its footer has no checksum")
		}
		v.flip(v.path(), 8*bytes.LastIndex(v.intact, []byte("min_time")))
		v.lake.Trust(v.file.Key, xxhash.Sum64(v.intact))
		_, err := v.lake.Fetch(t.Context(), filecache.Refuse, v.file)
		require.ErrorAs(t, err, new(*lake.UnreadableFileError))
	})
}
