package cores

import (
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestGivingWayLowersOnlyItsCaller(t *testing.T) {
	niceAfter := func(first func()) int {
		nice := make(chan int)
		go func() {
			first()
			raw, _ := unix.Getpriority(unix.PRIO_PROCESS, unix.Gettid())
			nice <- niceOf(raw)
		}()
		return <-nice
	}
	before := niceAfter(func() {})
	for range 20 {
		require.Equal(t, min(before+5, 19), niceAfter(GiveWay))
		require.Equal(t, before, niceAfter(func() {}))
	}
}
