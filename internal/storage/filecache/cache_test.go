package filecache_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tarnhq/tarn/internal/storage/filecache"
	"github.com/tarnhq/tarn/internal/storage/verified"
)

type rig struct {
	*testing.T
	*filecache.Cache
	fetches atomic.Int64
}

func newRig(t *testing.T, maxBytes int64) *rig {
	r, root := &rig{T: t}, t.TempDir()
	marks := verified.Open(filepath.Join(t.TempDir(), "verified.json"))
	t.Cleanup(marks.Close)
	r.open(filecache.Options{Directory: filepath.Join(root, "cache"), Overflow: filepath.Join(root, "tmp"), MaxBytes: maxBytes, Verified: marks})
	return r
}

func (r *rig) open(options filecache.Options) {
	var err error
	r.Cache, err = filecache.Open(options)
	require.NoError(r, err)
}

func contentOf(key string) []byte { return bytes.Repeat([]byte(key[len(key)-1:]), 100) }

func (r *rig) objects(keys ...string) (objects []filecache.Object) {
	for _, key := range keys {
		objects = append(objects, filecache.Object{Key: key, Size: 100, Checksum: xxhash.Sum64(contentOf(key)), Fetch: func(_ context.Context, to io.Writer) error {
			r.fetches.Add(1)
			_, err := to.Write(contentOf(key))
			return err
		}})
	}
	return objects
}

func check(copies *filecache.Copies, keys ...string) error {
	for _, key := range keys {
		if content, err := os.ReadFile(copies.Path(key)); !bytes.Equal(content, contentOf(key)) {
			return errors.Join(fmt.Errorf("%s holds %q", key, content), err)
		}
	}
	return nil
}

func (r *rig) hold(whenFull filecache.WhenFull, keys ...string) *filecache.Copies {
	r.Helper()
	copies, err := r.Get(r.Context(), r.objects(keys...), whenFull)
	require.NoError(r, err)
	require.NoError(r, check(copies, keys...))
	return copies
}

// use returns how many of the objects had to be fetched.
func (r *rig) use(keys ...string) int {
	r.Helper()
	before := r.fetches.Load()
	r.hold(filecache.Refuse, keys...).Release()
	return int(r.fetches.Load() - before)
}

func TestTheLongestUnusedGoesFirstAndNeverOneThatIsHeld(t *testing.T) {
	r := newRig(t, 300)
	held := r.hold(filecache.Refuse, "main/logs/a")
	require.Equal(t, []int{1, 1, 0, 1, 0, 1}, []int{r.use("b"), r.use("c"), r.use("b"), r.use("d"), r.use("b"), r.use("c")})
	require.NoError(t, check(held, "main/logs/a"))
	require.EqualValues(t, 300, filecache.SizeOf(r.Directory))

	r.Forget("main/logs/a")
	require.NoError(t, check(held, "main/logs/a"))
	held.Release()
	held.Release()
	require.EqualValues(t, 200, filecache.SizeOf(r.Directory))
}

func TestAFullCacheRefusesWaitsOrOverflows(t *testing.T) {
	r := newRig(t, 200)
	held := r.hold(filecache.Refuse, "a", "b", "a")
	_, err := r.Get(t.Context(), r.objects("a", "c"), filecache.Refuse)
	require.ErrorIs(t, err, filecache.ErrNoRoom)
	_, err = r.Get(t.Context(), r.objects("a", "b", "c"), filecache.Wait)
	require.ErrorIs(t, err, filecache.ErrNoRoom)
	impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	_, err = r.Get(impatient, r.objects("c"), filecache.Wait)
	require.ErrorIs(t, err, context.DeadlineExceeded)

	private := r.hold(filecache.Overflow, "a", "c")
	require.Equal(t, []int64{200, 100}, []int64{filecache.SizeOf(r.Directory), filecache.SizeOf(r.Overflow)})
	private.Release()
	require.Zero(t, filecache.SizeOf(r.Overflow))

	time.AfterFunc(10*time.Millisecond, held.Release)
	r.hold(filecache.Wait, "c", "d").Release()
}

func TestADamagedCopyIsFetchedAgain(t *testing.T) {
	r := newRig(t, 300)
	copies := r.hold(filecache.Refuse, "a")
	path := copies.Path("a")
	copies.Release()
	write := func(content []byte, at time.Time) {
		require.NoError(t, os.WriteFile(path, content, 0o600))
		require.NoError(t, os.Chtimes(path, at, at))
	}
	rot := func() {
		info, err := os.Stat(path)
		require.NoError(t, err)
		write(contentOf("x"), info.ModTime())
	}
	for name, damage := range map[string]func(){
		"overwritten":           func() { write(contentOf("x"), time.Now().Add(time.Hour)) },
		"deleted":               func() { require.NoError(t, os.RemoveAll(filepath.Dir(r.Directory))) },
		"rotten and distrusted": func() { rot(); r.Distrust("a") },
		"rotten and restarted":  func() { rot(); r.open(r.Options) },
		"cut by a crash":        func() { write([]byte("a"), time.Now()); r.open(r.Options) },
		"unused for a month":    func() { write(contentOf("a"), time.Now().AddDate(0, -1, 0)); r.open(r.Options) },
	} {
		damage()
		require.Equal(t, []int{1, 0}, []int{r.use("a"), r.use("a")}, name)
	}
	r.use("b", "c")
	r.open(r.Options)
	require.Zero(t, r.use("a", "b", "c"), "a restart keeps what is intact")
	r.MaxBytes = 150
	r.open(r.Options)
	require.EqualValues(t, 100, filecache.SizeOf(r.Directory))
}

func TestAFailedFetchLeavesNothing(t *testing.T) {
	r := newRig(t, 100)
	broken := r.objects("a")
	broken[0].Fetch = func(_ context.Context, to io.Writer) error {
		_, _ = to.Write([]byte("half"))
		return io.ErrUnexpectedEOF
	}
	_, err := r.Get(t.Context(), broken, filecache.Refuse)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	require.Zero(t, filecache.SizeOf(r.Directory)+filecache.SizeOf(r.Overflow))
	require.Equal(t, 1, r.use("b"))
}

func TestADraftIsKeptOnlyIfAskedAndThereIsRoom(t *testing.T) {
	r := newRig(t, 100)
	write := func(key string, keep bool) {
		draft := r.Draft(key)
		defer draft.Discard()
		_, _ = draft.Write(contentOf(key))
		if keep {
			draft.Keep()
		}
	}
	write("a", true)
	write("b", false)
	require.Zero(t, r.use("a"))
	defer r.hold(filecache.Refuse, "a").Release()
	write("c", true)
	require.Equal(t, []any{false, false, int64(0)}, []any{r.Has("b"), r.Has("c"), filecache.SizeOf(r.Overflow)})
}

func TestReadersThatCompeteAllGetTheirFiles(t *testing.T) {
	r := newRig(t, 400)
	var readers errgroup.Group
	for seed := range uint64(6) {
		readers.Go(func() error {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 100 {
				keys := make([]string, 1+random.IntN(3))
				for i := range keys {
					keys[i] = fmt.Sprint(random.IntN(10))
				}
				copies, err := r.Get(t.Context(), r.objects(keys...), []filecache.WhenFull{filecache.Wait, filecache.Overflow}[seed%2])
				if err != nil {
					return err
				}
				r.Forget(fmt.Sprint(random.IntN(10)))
				err = check(copies, keys...)
				copies.Release()
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	require.NoError(t, readers.Wait())
	require.LessOrEqual(t, filecache.SizeOf(r.Directory), int64(400))
	require.Zero(t, filecache.SizeOf(r.Overflow))
}
