package wal

import (
	"bytes"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/vfs"
	"github.com/tarnhq/tarn/internal/testkit/faultfs"
)

func logOn(t *testing.T, disk *faultfs.FS) *Log {
	dir := filepath.Join(disk.Root(), "wal")
	require.NoError(t, vfs.EnsureDir(disk, disk.Root(), dir))
	return New(disk, dir, writer)
}

func withoutTimes(damages []Damage) []Damage {
	for i := range damages {
		damages[i].Until = time.Time{}
	}
	return damages
}

func TestACutAnywhereIsReported(t *testing.T) {
	path, content := threeGroups(t)
	for size := range len(content) {
		require.NoError(t, os.WriteFile(path, content[:size], 0o600))
		whole := size / frameSize
		got, contents := read(t, filepath.Dir(path), 0)
		require.Equal(t, payloads(1, uint64(whole)), got)
		require.Len(t, contents.Damage, 1)
		require.WithinDuration(t, time.Now(), contents.Damage[0].Until, time.Hour)
		require.Equal(t, []Damage{{Path: path, Offset: whole * frameSize, First: uint64(whole + 1), Last: 5}}, withoutTimes(contents.Damage))
		require.Zero(t, contents.TornBytes)
	}
}

func TestWhatFollowsTheMarkIsATornTail(t *testing.T) {
	path, content := threeGroups(t)
	unsynced := frame{6, 6, plain, []byte("0006")}.appendHeader(nil, headerSeed(writer))
	require.NoError(t, os.WriteFile(path, append(content, unsynced...), 0o600))
	got, contents := read(t, filepath.Dir(path), 0)
	require.Equal(t, payloads(1, 5), got)
	require.Empty(t, contents.Damage)
	require.Equal(t, len(unsynced), contents.TornBytes)
}

func TestDeletedNewestSegmentsAreReported(t *testing.T) {
	log := New(vfs.OS{}, t.TempDir(), writer)
	for sequence := uint64(1); sequence <= 3; sequence++ {
		require.NoError(t, log.Append(sequence, payloads(sequence, sequence)))
		log.closeActive()
	}
	for _, left := range []uint64{2, 1, 0} {
		require.NoError(t, os.Remove(log.closed[left].path))
		got, contents := read(t, log.dir, 0)
		require.Equal(t, payloads(1, left), got)
		require.Equal(t, left+1, contents.Damage[0].First)
		last := contents.Damage[len(contents.Damage)-1]
		require.EqualValues(t, 3, last.Last)
		require.ErrorContains(t, last, log.closed[2].path+" is missing")

		_, contents = read(t, log.dir, 3)
		require.Empty(t, contents.Damage, "what is committed is not needed")
	}
	logs, err := Leftovers(log.dir)
	require.NoError(t, err)
	require.NoError(t, logs[0].Remove(vfs.OS{}))
	logs, err = Leftovers(log.dir)
	require.NoError(t, err)
	require.Empty(t, logs)
}

func TestATrimmedLogHasLostNothingEvenWithoutItsCatalog(t *testing.T) {
	log := New(vfs.OS{}, t.TempDir(), writer)
	require.NoError(t, log.Append(1, payloads(1, 2)))
	log.closeActive()
	require.NoError(t, log.Trim(2))
	logs, err := Leftovers(log.dir)
	require.NoError(t, err)
	contents, err := logs[0].ReadAll()
	require.NoError(t, err)
	require.Zero(t, contents)
}

func TestADamagedMarkClaimsNothing(t *testing.T) {
	path, _ := threeGroups(t)
	dir := filepath.Dir(path)
	intact, err := os.ReadFile(markPath(dir, writer))
	require.NoError(t, err)
	for at := range intact {
		flipped := bytes.Clone(intact)
		flipped[at] ^= 0x08
		for _, content := range [][]byte{flipped, intact[:at]} {
			require.NoError(t, os.WriteFile(markPath(dir, writer), content, 0o600))
			got, contents := read(t, dir, 0)
			require.Equal(t, payloads(1, 5), got)
			require.Empty(t, contents.Damage)
		}
	}
}

func TestTheMarkCostsNoSyncAndFailsNoAppend(t *testing.T) {
	disk, err := faultfs.New(t.TempDir())
	require.NoError(t, err)
	log := logOn(t, disk)
	require.NoError(t, log.Append(1, payloads(1, 1)))
	syncs := 0
	disk.SetHook(func(op faultfs.Op) error {
		if op.IsSync() {
			syncs++
		}
		if filepath.Ext(op.Path) == markSuffix {
			return syscall.ENOSPC
		}
		return nil
	})
	require.NoError(t, log.Append(2, payloads(2, 2)))
	require.Equal(t, 1, syncs)
}

func TestAnUnknownVersionIsRefusedWhereverItLies(t *testing.T) {
	seed := headerSeed(writer)
	encode := func(sequence uint64, record []byte) []byte {
		form, payload := pack(record, new([]byte))
		return append(frame{sequence, sequence, form, payload}.appendHeader(nil, seed), payload...)
	}
	known := append(encode(1, []byte{1}), encode(2, []byte{RecordVersion})...)
	newer := encode(3, []byte{RecordVersion + 1})
	unknownForm := frame{3, 3, '2', []byte("its payload is cut")}.appendHeader(nil, seed)
	dir := t.TempDir()
	check := func(parts ...[]byte) error {
		require.NoError(t, os.WriteFile(filepath.Join(dir, segmentName{writer, 1, 1}.String()), bytes.Join(parts, nil), 0o600))
		return CheckVersions(dir)
	}
	for name, parts := range map[string][][]byte{
		"last":         {known, newer},
		"first":        {newer, known},
		"after a hole": {known, []byte("torn"), encode(9, []byte{RecordVersion + 1})},
		"compressed":   {known, encode(3, bytes.Repeat([]byte{RecordVersion + 1}, leastCompressed))},
		"zero":         {known, encode(3, []byte{0})},
		"a frame":      {known, unknownForm},
	} {
		require.ErrorContains(t, check(parts...), "needs a newer Tarn", name)
	}
	require.NoError(t, check(known))
	require.NoError(t, check(known, []byte("TRN"), make([]byte, 100)), "a torn frame has no version")
}

// BenchmarkAppend is one acknowledgement's write, sync and mark.
func BenchmarkAppend(b *testing.B) {
	log := New(vfs.OS{}, b.TempDir(), writer)
	records := [][]byte{noise(1000)}
	for sequence := uint64(1); b.Loop(); sequence++ {
		require.NoError(b, log.Append(sequence, records))
	}
}

// BenchmarkMark is the mark's part of that.
func BenchmarkMark(b *testing.B) {
	log := New(vfs.OS{}, b.TempDir(), writer)
	for b.Loop() {
		log.writeMark()
	}
}
