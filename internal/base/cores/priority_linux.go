package cores

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// GiveWay has the calling goroutine get a third of another's share when processors are short, for the rest of its life.
// Its thread ends with it, since only root could raise the priority again.
func GiveWay() {
	const nicer = 5
	runtime.LockOSThread()
	thread := unix.Gettid()
	if raw, err := unix.Getpriority(unix.PRIO_PROCESS, thread); err == nil {
		_ = unix.Setpriority(unix.PRIO_PROCESS, thread, niceOf(raw)+nicer) // where that is refused, requests only wait longer
	}
}

// niceOf undoes the system call's way of avoiding negative results.
func niceOf(raw int) int { return 20 - raw }
