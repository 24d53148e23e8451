package vfs

import (
	"runtime"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// The simulation of power loss replaces OS, so it cannot show that this sync reaches the kernel.
func TestSyncDirCallsFsync(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs a directory that refuses fsync, as Linux's /proc does")
	}
	require.NoError(t, OS{}.SyncDir(t.TempDir()))
	require.ErrorIs(t, OS{}.SyncDir("/proc/self"), syscall.EINVAL)
}
