package admission

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestABufferKeepsItsBytesAndIsNeverMuchLargerThanAskedFor(t *testing.T) {
	for _, room := range []int{20 << 20, 8<<20 - 4, 1 << 20, 100, 1, 5 << 20, 100} {
		body := withRoom(append(withRoom(nil, 4), "kept"...), room)
		require.Equal(t, "kept", string(body))
		require.GreaterOrEqual(t, cap(body), 4+room)
		require.Less(t, cap(body), 2*(4+room))
		recycle(body)
	}
}
