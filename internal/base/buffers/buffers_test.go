package buffers

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestABufferHasTheRoomAskedForAndLittleMore(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for waste, pool := range map[int]*Pool{8: {Fine: true}, 1: {}} {
		for range 2000 {
			size := random.IntN(1 << random.IntN(20))
			buffer := pool.Get(size)
			require.Empty(t, buffer)
			require.GreaterOrEqual(t, cap(buffer), size)
			require.LessOrEqual(t, cap(buffer), max(leastFine, size+size/waste))
			pool.Put(append(buffer, 1))
			pool.Put(make([]byte, size)) // one that has outgrown its class
		}
		for _, size := range []int{1<<maxBits - 1, 1 << maxBits, 1<<maxBits + 1} {
			buffer := pool.Get(size)
			require.GreaterOrEqual(t, cap(buffer), size)
			pool.Put(buffer)
		}
	}
}
