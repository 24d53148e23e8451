package wal

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/vfs"
	"github.com/tarnhq/tarn/internal/testkit/faultfs"
)

const (
	writer    = "0a"
	frameSize = frameHeaderSize + 4
)

func payloads(first, last uint64) (all [][]byte) {
	for sequence := first; sequence <= last; sequence++ {
		all = append(all, fmt.Appendf(nil, "%04d", sequence))
	}
	return all
}

// threeGroups writes the groups 1-2, 3 and 4-5 into one segment, and returns its path and content.
func threeGroups(t testing.TB) (string, []byte) {
	log := New(vfs.OS{}, t.TempDir(), writer)
	for _, group := range [][2]uint64{{1, 2}, {3, 3}, {4, 5}} {
		require.NoError(t, log.Append(group[0], payloads(group[0], group[1])))
	}
	path := log.active.path
	require.NoError(t, log.Close(0))
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Len(t, content, 5*frameSize)
	return path, content
}

func read(t testing.TB, dir string, committed uint64) (got [][]byte, contents Contents) {
	t.Helper()
	logs, err := Leftovers(dir)
	require.NoError(t, err)
	require.Len(t, logs, 1)
	contents, err = logs[0].Read(committed)
	require.NoError(t, err)
	for _, record := range contents.Records {
		got = append(got, record.Payload)
	}
	return got, contents
}

func TestReplayStartsAfterTheCommittedPosition(t *testing.T) {
	path, _ := threeGroups(t)
	for committed := range uint64(6) {
		got, contents := read(t, filepath.Dir(path), committed)
		require.Equal(t, payloads(committed+1, 5), got)
		require.Empty(t, contents.Damage)
	}
}

// A loss of power can leave no mark, and a log of format 1 has none.
func TestTornTailIsCut(t *testing.T) {
	path, content := threeGroups(t)
	require.NoError(t, os.Remove(markPath(filepath.Dir(path), writer)))
	for size := range len(content) {
		require.NoError(t, os.WriteFile(path, content[:size], 0o600))
		got, contents := read(t, filepath.Dir(path), 0)
		require.Equal(t, payloads(1, uint64(size/frameSize)), got)
		require.Empty(t, contents.Damage)
		require.Equal(t, size%frameSize, contents.TornBytes)
	}
}

func TestAnyDamagedByteIsReported(t *testing.T) {
	for frames, hasMark := range map[int]bool{5: true, 3: false} { // without a mark, only a later group is proof
		path, content := threeGroups(t)
		if !hasMark {
			require.NoError(t, os.Remove(markPath(filepath.Dir(path), writer)))
		}
		for at := range frames * frameSize {
			damaged, lost := bytes.Clone(content), uint64(at/frameSize+1)
			damaged[at] ^= 0x10
			require.NoError(t, os.WriteFile(path, damaged, 0o600))
			got, contents := read(t, filepath.Dir(path), 0)
			require.Equal(t, []Damage{{Path: path, Offset: at - at%frameSize, First: lost, Last: lost}}, withoutTimes(contents.Damage))
			require.Equal(t, append(payloads(1, lost-1), payloads(lost+1, 5)...), got)

			_, contents = read(t, filepath.Dir(path), lost)
			require.Empty(t, contents.Damage, "damage to what is committed does no harm")
		}
	}
}

func TestMissingSegmentIsReported(t *testing.T) {
	log := New(vfs.OS{}, t.TempDir(), writer)
	for sequence := uint64(1); sequence <= 3; sequence++ {
		require.NoError(t, log.Append(sequence, payloads(sequence, sequence)))
		log.closeActive()
	}
	require.NoError(t, os.Remove(log.closed[1].path))
	got, contents := read(t, log.dir, 0)
	require.Equal(t, append(payloads(1, 1), payloads(3, 3)...), got)
	require.Len(t, contents.Damage, 1)
	require.ErrorContains(t, contents.Damage[0], "1 acknowledged request(s) cannot be read")
}

func TestGroupWhoseSyncFailedIsNotReplayedInPlaceOfTheNext(t *testing.T) {
	disk, err := faultfs.New(t.TempDir())
	require.NoError(t, err)
	log := logOn(t, disk)
	require.NoError(t, log.Append(1, payloads(1, 1)))
	disk.SetHook(func(op faultfs.Op) error {
		if op.IsSync() {
			return syscall.EIO
		}
		return nil
	})
	require.ErrorIs(t, log.Append(2, [][]byte{[]byte("refused"), []byte("refused")}), syscall.EIO)
	disk.SetHook(nil)
	require.NoError(t, log.Append(2, payloads(2, 2)))
	got, contents := read(t, log.dir, 0)
	require.Equal(t, payloads(1, 2), got)
	require.Empty(t, contents.Damage)
}

func TestTrimKeepsWhatIsNotCommitted(t *testing.T) {
	log := New(vfs.OS{}, t.TempDir(), writer)
	large := noise(segmentBytes)
	require.NoError(t, log.Append(1, [][]byte{large, {2}}))
	require.NoError(t, log.Append(3, payloads(3, 3)))
	require.NoError(t, log.Trim(1))
	require.Greater(t, log.Size(), int64(segmentBytes))
	require.NoError(t, log.Trim(2))
	require.EqualValues(t, frameSize, log.Size())
	require.NoError(t, log.Close(3))
	left, err := os.ReadDir(log.dir)
	require.NoError(t, err)
	require.Empty(t, left)
	require.NoFileExists(t, markPath(log.dir, writer))
}

func noise(size int) []byte {
	random := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random)
	return random
}

func TestLargeRecordsAreCompressedWhereThatHelps(t *testing.T) {
	log := New(vfs.OS{}, t.TempDir(), writer)
	records := [][]byte{bytes.Repeat([]byte("long"), 1<<18), noise(1 << 15), bytes.Repeat(noise(1<<15), 4), bytes.Repeat([]byte("short"), 1000), {5}}
	require.NoError(t, log.Append(1, records))
	require.Less(t, log.Size(), int64(2<<15+2000))
	got, contents := read(t, log.dir, 0)
	require.Equal(t, records, got)
	require.Zero(t, contents.TornBytes)
}

func TestIntactFrameThatCannotBeOpenedIsDamageEvenAtTheEnd(t *testing.T) {
	path, content := threeGroups(t)
	last := frame{6, 6, compressed, []byte("\x05no")}
	require.NoError(t, os.WriteFile(path, append(last.appendHeader(content, headerSeed(writer)), last.payload...), 0o600))
	got, contents := read(t, filepath.Dir(path), 0)
	require.Equal(t, payloads(1, 5), got)
	require.Equal(t, []Damage{{Path: path, Offset: 5 * frameSize, First: 6, Last: 6}}, contents.Damage)
}

func FuzzReadSegment(f *testing.F) {
	_, content := threeGroups(f)
	f.Add(content)
	f.Add(append(bytes.Clone(content[frameSize:]), content...))
	f.Fuzz(func(t *testing.T, data []byte) {
		r := reader{seed: headerSeed(writer), next: 1}
		r.readSegment("segment", data, 6)
		accounted := len(r.Records)
		for _, damage := range r.Damage {
			accounted += int(damage.Last - damage.First + 1)
		}
		require.Equal(t, 5, accounted, "each record is read or reported")
	})
}
