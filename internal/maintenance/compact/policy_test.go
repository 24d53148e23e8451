package compact

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// settle applies a policy until it has nothing to do, and returns the files left and the bytes written.
func settle(t *testing.T, pick policy, sizes []int64) (left []int64, written int64) {
	for groups := pick(sizes, targetBytes); len(groups) > 0; groups = pick(sizes, targetBytes) {
		for _, group := range groups {
			var sum int64
			for _, i := range group {
				require.Positive(t, sizes[i], "a file is in one group")
				sum, sizes[i] = sum+sizes[i], 0
			}
			require.True(t, len(group) > 1 && len(group) <= maxInputs && sum <= targetBytes)
			sizes, written = append(sizes, sum), written+sum
		}
		sizes = slices.DeleteFunc(sizes, func(size int64) bool { return size == 0 })
	}
	return sizes, written
}

func TestADayOfFlushesIsRewrittenFewTimes(t *testing.T) {
	for flushBytes, maxRewrites := range map[int64]float64{2 << 10: 7, 50 << 10: 5, 6 << 20: 2} {
		random := rand.New(rand.NewPCG(1, 2))
		var files []int64
		var arrived, written int64
		for hour := range 24 {
			for range 360 {
				size := 1 + random.Int64N(2*flushBytes)
				left, n := settle(t, tiered, append(files, size))
				files, arrived, written = left, arrived+size, written+n
				require.Less(t, len(slices.DeleteFunc(slices.Clone(files), func(size int64) bool { return size >= targetBytes/8 })), 50)
			}
			left, n := settle(t, fewPerDay, files)
			files, written = slices.DeleteFunc(left, func(size int64) bool { return size >= targetBytes/2 }), written+n
			require.LessOrEqual(t, len(files), filesPerDay, "hour %d", hour)
		}
		t.Logf("flushes of %d bytes: %.1f rewrites", flushBytes, float64(written)/float64(arrived))
		require.Less(t, float64(written)/float64(arrived), maxRewrites)
	}
}

func TestCycleLeavesFewFilesOfAnySizes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		sizes := make([]int64, random.IntN(400))
		for i := range sizes {
			sizes[i] = 1 + random.Int64N(1<<random.IntN(28))
		}
		left, _ := settle(t, fewPerDay, sizes)
		require.LessOrEqual(t, len(slices.DeleteFunc(left, func(size int64) bool { return size >= targetBytes/2 })), filesPerDay)
	}
}

func TestALargeFileIsNotRewrittenForALittle(t *testing.T) {
	require.Equal(t, [][]int{{1, 2}}, fewPerDay([]int64{30 << 20, 10, 10}, targetBytes))
	require.Empty(t, tiered([]int64{1 << 20, 10, 10}, targetBytes))
}
