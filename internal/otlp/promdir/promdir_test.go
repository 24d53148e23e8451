package promdir_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/otlp/promdir"
	"github.com/tarnhq/tarn/internal/testkit/promtest"
)

// read returns the times of all samples, and requires that it has left no trace.
func read(t *testing.T, path string) (times []int64, damage []string) {
	t.Helper()
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	before := contentsOf(t, path)
	require.True(t, promdir.Is(path))
	d, err := promdir.Open(t.Context(), path)
	require.NoError(t, err)
	require.NoError(t, d.Each(t.Context(), intervals.Span{To: math.MaxInt64}, func(s storage.Series) error {
		samples := s.Iterator(nil)
		for samples.Next() != chunkenc.ValNone {
			times = append(times, samples.AtT())
			require.True(t, intervals.Of(d.Times()...).Contains(intervals.Span{From: samples.AtT(), To: samples.AtT()}))
		}
		return samples.Err()
	}))
	require.NoError(t, d.Close())
	require.Equal(t, before, contentsOf(t, path))
	require.Empty(t, contentsOf(t, temporary))
	return times, d.Damage
}

func contentsOf(t *testing.T, root string) map[string][32]byte {
	contents := map[string][32]byte{}
	require.NoError(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if path != root {
			content, _ := os.ReadFile(path) // a directory has none
			contents[path] = sha256.Sum256(content)
		}
		return err
	}))
	return contents
}

func withSamples(t *testing.T, times ...int64) *promtest.Directory {
	d := promtest.NewDirectory(t)
	for _, at := range times {
		d.Add(promtest.Float(at, 1, "up"))
	}
	return d
}

// copyOf is a directory that a test may spoil.
func copyOf(t *testing.T, d *promtest.Directory) string {
	path := t.TempDir()
	require.NoError(t, os.CopyFS(path, os.DirFS(d.Dir())))
	return path
}

func TestBlocksAndLogsAreReadWhilePrometheusHoldsThem(t *testing.T) {
	d := withSamples(t, 10, 20, 30, 40, 50)
	d.CutBlock(35)
	d.Add(promtest.Float(60, 1, "up"), promtest.Float(5, 1, "up"))
	require.NoError(t, d.Delete(t.Context(), 20, 20, labels.MustNewMatcher(labels.MatchEqual, "__name__", "up")))
	times, damage := read(t, d.Dir())
	require.Equal(t, []int64{5, 10, 30, 40, 50, 60}, times)
	require.Empty(t, damage)
}

func TestASnapshotIsRead(t *testing.T) {
	d, snapshot := withSamples(t, 10, 20), t.TempDir()
	require.False(t, promdir.Is(snapshot))
	require.NoError(t, d.Snapshot(snapshot, true))
	times, _ := read(t, snapshot)
	require.Equal(t, []int64{10, 20}, times)
}

func TestALogWithACheckpointIsRead(t *testing.T) {
	var all []int64
	for at := range int64(5000) {
		all = append(all, at)
	}
	d := withSamples(t, all...)
	d.CutBlock(10)
	checkpoints, err := filepath.Glob(filepath.Join(d.Dir(), "wal", "checkpoint.*"))
	require.NoError(t, err)
	require.NotEmpty(t, checkpoints)
	times, damage := read(t, d.Dir())
	require.Equal(t, all, times)
	require.Empty(t, damage)
}

func TestAHalfWrittenRecordIsNoDamage(t *testing.T) {
	path := copyOf(t, withSamples(t, 10, 20, 30))
	segment := filepath.Join(path, "wal", "00000000")
	info, err := os.Stat(segment)
	require.NoError(t, err)
	require.NoError(t, os.Truncate(segment, info.Size()-9))
	times, damage := read(t, path)
	require.Equal(t, []int64{10, 20}, times)
	require.Empty(t, damage)
}

// impatient is a context that ends once it has been asked so many times.
type impatient struct {
	context.Context
	cancel func()
	left   atomic.Int64
}

func (c *impatient) Err() error {
	if c.left.Add(-1) < 0 {
		c.cancel()
	}
	return c.Context.Err()
}

func TestAReplayEndsWithItsContext(t *testing.T) {
	d := promtest.NewDirectory(t)
	for i := range 100 {
		d.Add(promtest.Float(1, 1, fmt.Sprint("m", i)))
	}
	before, temporary := contentsOf(t, d.Dir()), t.TempDir()
	t.Setenv("TMPDIR", temporary)
	ctx := &impatient{}
	ctx.Context, ctx.cancel = context.WithCancel(t.Context())
	ctx.left.Store(10)
	_, err := promdir.Open(ctx, d.Dir())
	require.ErrorIs(t, err, context.Canceled)
	require.Greater(t, ctx.left.Load(), int64(-10), "the other series are not replayed")
	require.Empty(t, contentsOf(t, temporary))
	require.Equal(t, before, contentsOf(t, d.Dir()))
}

func TestDamageIsReported(t *testing.T) {
	d := withSamples(t, 10, 20, 30, 40, 50, 60, 70, 80, 90)
	d.CutBlock(15)
	d.Add(promtest.Float(100, 1, "up"))

	path := copyOf(t, d)
	segment := filepath.Join(path, "wal", "00000000")
	content, err := os.ReadFile(segment)
	require.NoError(t, err)
	content[120] ^= 0xff
	require.NoError(t, os.WriteFile(segment, content, 0o600))
	times, damage := read(t, path)
	require.True(t, slices.Contains(times, 10) && !slices.Contains(times, 90), times)
	require.Len(t, damage, 1)
	require.Contains(t, damage[0], "the log cannot be read past byte")

	path = copyOf(t, d)
	require.NoError(t, os.WriteFile(filepath.Join(path, d.Blocks()[0].Meta().ULID.String(), "meta.json"), []byte("{"), 0o600))
	_, damage = read(t, path)
	require.NotEmpty(t, damage)
	require.Contains(t, damage[0], "meta.json")
}
