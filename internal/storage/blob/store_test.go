package blob_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tarnhq/tarn/internal/base/vfs"
	"github.com/tarnhq/tarn/internal/storage/blob"
)

// severalParts is a size that S3 takes in three parts.
const severalParts = 17 << 20

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(content)
	return content
}

func sizes(t *testing.T, store blob.Store) map[string]int64 {
	listed := map[string]int64{}
	for object, err := range store.List(t.Context()) {
		require.NoError(t, err)
		require.NotContains(t, listed, object.Key)
		require.WithinDuration(t, time.Now(), object.Modified, time.Hour)
		listed[object.Key] = object.Size
	}
	return listed
}

func requireContent(t *testing.T, store blob.Store, key string, want []byte) {
	t.Helper()
	size, checksum, err := blob.Copy(t.Context(), io.Discard, store, key)
	require.NoError(t, err)
	require.EqualValues(t, len(want), size)
	require.Equal(t, xxhash.Sum64(want), checksum)
}

func TestDirectory(t *testing.T) {
	testStore(t, func(t *testing.T) blob.Store {
		store, err := blob.OpenDirectory(vfs.OS{}, t.TempDir(), t.TempDir())
		require.NoError(t, err)
		return store
	})
}

// testStore is what every Store must do.
func testStore(t *testing.T, fresh func(*testing.T) blob.Store) {
	for name, test := range map[string]func(*testing.T, blob.Store){
		"objects of any size come back": testSizes,
		"ranges":                        testRanges,
		"only what is published shows":  testPublication,
		"missing objects":               testMissing,
		"listing":                       testListing,
	} {
		t.Run(name, func(t *testing.T) { test(t, fresh(t)) })
	}
}

func testSizes(t *testing.T, store blob.Store) {
	for _, size := range []int{0, 1, 64 << 10, 64<<10 + 1, 8 << 20, 16 << 20, severalParts} {
		key := fmt.Sprintf("main/logs/year=2026/a b+c%%é/%d", size)
		require.NoError(t, blob.Put(t.Context(), store, key, noise(size)))
		requireContent(t, store, key, noise(size))
		require.EqualValues(t, size, sizes(t, store)[key])
	}
	require.NoError(t, blob.Put(t.Context(), store, "key", []byte("first")))
	require.NoError(t, blob.Put(t.Context(), store, "key", []byte("second")))
	requireContent(t, store, "key", []byte("second"))
}

func testRanges(t *testing.T, store blob.Store) {
	content := noise(200_000)
	require.NoError(t, blob.Put(t.Context(), store, "key", content))
	object, err := store.Open(t.Context(), "key")
	require.NoError(t, err)
	defer object.Close()
	require.EqualValues(t, len(content), object.Size())
	check := func(offset, length, want int, wantErr error) {
		t.Helper()
		buffer := make([]byte, length)
		n, err := object.ReadAt(buffer, int64(offset))
		require.Equal(t, wantErr, err)
		require.Equal(t, content[min(offset, len(content)):][:want], buffer[:n])
	}
	check(0, 1, 1, nil)
	check(65_000, 1000, 1000, nil)
	check(199_999, 1, 1, nil)
	check(199_990, 100, 10, io.EOF)
	check(200_000, 1, 0, io.EOF)
	check(300_000, 1, 0, io.EOF)
}

func testPublication(t *testing.T, store blob.Store) {
	for _, size := range []int{10, severalParts} {
		upload, err := store.Create(t.Context(), "key")
		require.NoError(t, err)
		_, err = upload.Write(noise(size))
		require.NoError(t, err)
		require.Empty(t, sizes(t, store))
		upload.Abort()
		_, err = store.Open(t.Context(), "key")
		require.ErrorIs(t, err, fs.ErrNotExist)
	}
}

func testMissing(t *testing.T, store blob.Store) {
	require.NoError(t, blob.Put(t.Context(), store, "day/key.index", []byte("beside it")))
	require.NoError(t, blob.Put(t.Context(), store, "day/key", []byte("content")))
	for range 2 {
		require.NoError(t, store.Delete(t.Context(), "day/key"))
		_, err := blob.Get(t.Context(), store, "day/key")
		require.ErrorIs(t, err, fs.ErrNotExist)
	}
	require.Equal(t, map[string]int64{"day/key.index": 9}, sizes(t, store))
}

// fill stores more objects than a page of S3's listing holds.
func fill(t *testing.T, store blob.Store) map[string]int64 {
	want := map[string]int64{}
	var writers errgroup.Group
	writers.SetLimit(16)
	for i := range 1100 {
		key := fmt.Sprintf("main/spans/day=%d/%d", i%12, i)
		want[key] = 1
		writers.Go(func() error { return blob.Put(t.Context(), store, key, []byte{1}) })
	}
	require.NoError(t, writers.Wait())
	return want
}

func testListing(t *testing.T, store blob.Store) {
	require.Empty(t, sizes(t, store))
	want := fill(t, store)
	require.Equal(t, want, sizes(t, store))
	for _, err := range store.List(t.Context()) {
		require.NoError(t, err)
		break
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last error
	for _, last = range store.List(ctx) {
		cancel()
	}
	require.ErrorIs(t, last, context.Canceled, "a listing that is cut short must not pass for whole")
}
