package wal

import (
	"bytes"
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzDamage overwrites and cuts a last segment. No record may come back changed or out of order, and
// one that a later intact group proves to have been synced must be read or reported. One that starts with * is made long enough to be compressed.
func FuzzDamage(f *testing.F) {
	f.Add([]byte("a,b;TRN1;d,,f"), uint16(40), []byte{1}, uint16(1000))
	f.Add([]byte("a;b;c"), uint16(33), make([]byte, 33), uint16(70))
	f.Add([]byte("a,*b;*TRNS;d"), uint16(70), []byte{1}, uint16(1000))
	f.Fuzz(func(t *testing.T, groups []byte, at uint16, patch []byte, cut uint16) {
		r := reader{seed: headerSeed(writer), next: 1}
		var written []byte
		var frames []frame
		var records [][]byte
		var ends []int
		for group := range bytes.SplitSeq(groups, []byte(";")) {
			first := uint64(len(frames) + 1)
			for record := range bytes.SplitSeq(group, []byte(",")) {
				if bytes.HasPrefix(record, []byte("*")) {
					record = bytes.Repeat(record, leastCompressed/len(record)+1)
				}
				form, payload := pack(record, new([]byte))
				next := frame{uint64(len(frames) + 1), first, form, payload}
				written = append(next.appendHeader(written, r.seed), payload...)
				frames, records, ends = append(frames, next), append(records, record), append(ends, len(written))
			}
		}
		left := bytes.Clone(written[:min(len(written), int(cut))])
		copy(left[min(len(left), int(at)):], patch)
		r.readSegment("segment", left, math.MaxUint64)

		accounted, last := map[uint64]bool{}, uint64(0)
		for _, record := range r.Records {
			require.Greater(t, record.Sequence, last)
			require.Equal(t, string(records[record.Sequence-1]), string(record.Payload))
			accounted[record.Sequence], last = true, record.Sequence
		}
		for _, damage := range r.Damage {
			for sequence := damage.First; sequence <= damage.Last; sequence++ {
				require.False(t, accounted[sequence])
				accounted[sequence] = true
			}
		}
		for i, start := 0, 0; i < len(frames) && ends[i] <= len(left); i, start = i+1, ends[i] {
			if bytes.Equal(left[:ends[i]], written[:ends[i]]) {
				require.Greater(t, len(r.Records), i, "all before the damage is read")
			}
			for sequence := uint64(1); sequence < frames[i].groupStart && bytes.Equal(left[start:ends[i]], written[start:ends[i]]); sequence++ {
				require.True(t, accounted[sequence], "%d was skipped silently", sequence)
			}
		}
	})
}
