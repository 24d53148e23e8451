package buffers

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestASpareIsKeptOnlyWhileItIsUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var spares Spares[int]
		idle, busy := spares.Get(), spares.Get()
		*idle, *busy = 1, 2
		spares.Put(idle)
		spares.Put(busy)
		for range 10 {
			time.Sleep(keptFor / 3)
			require.Same(t, busy, spares.Get())
			spares.Put(busy)
		}
		require.Same(t, busy, spares.Get())
		require.Zero(t, *spares.Get())

		spares.Put(busy)
		time.Sleep(keptFor + time.Second)
		require.Zero(t, *spares.Get())
	})
}
