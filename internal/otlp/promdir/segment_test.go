package promdir

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/prometheus/prometheus/tsdb/wlog"
	"github.com/prometheus/prometheus/util/compression"
	"github.com/stretchr/testify/require"
)

func TestTheEndOfASegmentIsUnfinishedOrDamaged(t *testing.T) {
	log, err := wlog.New(nil, nil, t.TempDir(), compression.None)
	require.NoError(t, err)
	var ends []int
	var segment []byte
	for _, length := range []int{20, 2*pageSize + 100, 20, 20} {
		require.NoError(t, log.Log(bytes.Repeat([]byte("x"), length)))
		segment, err = os.ReadFile(wlog.SegmentName(log.Dir(), 0))
		require.NoError(t, err)
		ends = append(ends, len(segment))
	}
	require.NoError(t, log.Close())
	padded, err := os.ReadFile(wlog.SegmentName(log.Dir(), 0))
	require.NoError(t, err)

	source, to := filepath.Join(t.TempDir(), "0"), filepath.Join(t.TempDir(), "0")
	check := func(content []byte, kept, faults int) {
		t.Helper()
		require.NoError(t, os.WriteFile(source, content, 0o600))
		var m mirrored
		require.NoError(t, m.copyWholeRecords(source, to))
		info, err := os.Stat(to)
		require.NoError(t, err)
		require.Equal(t, []int{kept, faults}, []int{int(info.Size()), len(m.damage)}, m.damage)
	}
	check(padded, ends[3], 0)
	check(padded[:len(padded)-5], ends[3], 0)
	for _, size := range []int{ends[0] + 1, pageSize - 1, pageSize, pageSize + 3, pageSize + headerSize, 2 * pageSize, ends[1] - 1} {
		check(segment[:size], ends[0], 0)
	}
	for size := ends[2]; size < ends[3]; size++ {
		check(segment[:size], ends[2], 0)
	}
	for record := 2; record <= 3; record++ {
		for at := ends[record-1]; at < ends[record]; at++ {
			for _, bits := range []byte{0x01, 0x03, 0xff} {
				for _, content := range [][]byte{slices.Clone(segment), slices.Clone(padded)} {
					content[at] ^= bits
					check(content, ends[record-1], 1)
				}
			}
		}
	}
}
