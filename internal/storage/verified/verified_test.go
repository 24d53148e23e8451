package verified

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/require"
)

const intact, flipped = "content", "coNtent"

type rig struct {
	*testing.T
	*Files
	path string
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	dir := t.TempDir()
	r := &rig{T: t, Files: Open(filepath.Join(dir, "marks", "verified.json")), path: filepath.Join(dir, "file")}
	t.Cleanup(func() { r.Close() })
	r.write(intact)
	return r
}

func (r *rig) write(content string) { require.NoError(r, os.WriteFile(r.path, []byte(content), 0o600)) }

func (r *rig) check() error {
	return r.Check(r.Context(), r.path, int64(len(intact)), xxhash.Sum64String(intact))
}

func (r *rig) restart() {
	r.Close()
	r.Files = Open(r.savedAt)
}

// isMarked asks with a context that allows no reading.
func (r *rig) isMarked() bool {
	ended, cancel := context.WithCancel(r.Context())
	cancel()
	return r.Check(ended, r.path, int64(len(intact)), xxhash.Sum64String(intact)) == nil
}

func (r *rig) awaitMark() {
	require.Eventually(r, func() bool { return r.check() == nil && r.isMarked() }, time.Minute, fineTick)
}

// rot damages the file as a disk does, which leaves its mark holding.
func (r *rig) rot(age time.Duration) {
	r.write(flipped)
	now, err := identify(r.path)
	require.NoError(r, err)
	r.set(r.path, mark{Identity: now, Checksum: xxhash.Sum64String(intact), At: time.Now().Add(-age)})
}

func TestAFileIsHashedOnceEvenAcrossARestart(t *testing.T) {
	r := newRig(t)
	require.False(t, r.isMarked())
	r.awaitMark()
	r.restart()
	require.True(t, r.isMarked())
	require.ErrorIs(t, r.Check(t.Context(), r.path, int64(len(intact)), 1), ErrMismatch, "a mark is for one checksum")
}

func TestAFileJustWrittenIsNotHashed(t *testing.T) {
	r := newRig(t)
	r.Trust(r.path, xxhash.Sum64String(intact))
	require.True(t, r.isMarked())
}

func TestEveryWriteIsNoticedHoweverSoon(t *testing.T) {
	r := newRig(t)
	for range 20 {
		r.Trust(r.path, xxhash.Sum64String(intact))
		r.write(flipped)
		require.ErrorIs(t, r.check(), ErrMismatch)
		r.write(intact)
		require.NoError(t, r.check())
		r.write(flipped)
		require.ErrorIs(t, r.check(), ErrMismatch)
		r.write(intact)
	}
}

func TestAWriteThatKeepsTheTimeOfModificationIsNoticedAfterARestart(t *testing.T) {
	r := newRig(t)
	r.awaitMark()
	r.restart()
	before, err := os.Stat(r.path)
	require.NoError(t, err)
	r.write(flipped)
	require.NoError(t, os.Chtimes(r.path, time.Time{}, before.ModTime()))
	require.ErrorIs(t, r.check(), ErrMismatch)
}

func TestAFilePutBackWithItsOldTimeLooksNewToDuckDB(t *testing.T) {
	r := newRig(t)
	time.Sleep(2 * fineTick)
	old := time.Now().Add(-time.Hour)
	require.NoError(t, os.Chtimes(r.path, time.Time{}, old))
	r.awaitMark()
	info, err := os.Stat(r.path)
	require.NoError(t, err)
	require.True(t, info.ModTime().After(r.opened))
}

func TestRotIsFoundWhenTheMarkIsOldOrDistrusted(t *testing.T) {
	r := newRig(t)
	r.rot(0)
	require.NoError(t, r.check())
	r.Distrust(r.path)
	require.ErrorIs(t, r.check(), ErrMismatch)

	r.rot(recheckAge + time.Minute)
	require.Eventually(t, func() bool { return r.check() != nil }, time.Minute, time.Millisecond)
}

func TestTheMarkOfADeletedFileIsDropped(t *testing.T) {
	r := newRig(t)
	r.awaitMark()
	require.NoError(t, os.Remove(r.path))
	require.ErrorIs(t, r.check(), fs.ErrNotExist)
	r.restart()
	require.Empty(t, r.marks)
}

func TestAFileWhoseMarkIsVeryOldIsHashedBeforeItsUse(t *testing.T) {
	r := newRig(t)
	r.rot(maxAge + time.Minute)
	require.ErrorIs(t, r.check(), ErrMismatch)
}
