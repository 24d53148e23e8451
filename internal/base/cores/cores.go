// Package cores says how many processors Tarn has, and shares them between requests and background work.
package cores

import (
	"os"
	"runtime"
)

var count = runtime.GOMAXPROCS(0)

// Count is how many goroutines can work at once. Unlike GOMAXPROCS, it leaves out the spares.
func Count() int { return count }

// AddSpares lets two more goroutines run than there are processors. While a flush and a merge hold all of Go's, each
// step of a request waits 10 ms for its turn, where the kernel would wake its thread at once.
//
// It leaves alone a GOMAXPROCS that is set, or that follows a cgroup's quota, which more threads would only use up sooner.
func AddSpares() {
	const spares = 2
	if os.Getenv("GOMAXPROCS") == "" && count == runtime.NumCPU() {
		runtime.GOMAXPROCS(count + spares)
	}
}
