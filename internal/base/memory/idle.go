package memory

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
static void trim(void) { malloc_trim(0); }
#else
static void trim(void) {}
#endif
*/
import "C"

import (
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	lookInterval = 10 * time.Second
	// quietBytes is more than an idle server allocates between two looks.
	quietBytes = 8 << 20
	// releases is for how many quiet looks memory is given back. Pools and caches let go one after another.
	releases = 6
)

// ReleaseWhenIdle gives free memory back to the system once the process has little to do. Go would
// keep its heap for minutes, since nothing starts a collection, and the C library its own for good.
func ReleaseWhenIdle() {
	go func() {
		var w idleWatch
		allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		for range time.Tick(lookInterval) {
			metrics.Read(allocated)
			if w.isDue(allocated[0].Value.Uint64()) {
				debug.FreeOSMemory()
				trimC()
			}
		}
	}()
}

func trimC() { C.trim() }

type idleWatch struct {
	allocated uint64
	quiet     int
}

func (w *idleWatch) isDue(allocated uint64) bool {
	w.quiet++
	if allocated-w.allocated > quietBytes {
		w.quiet = 0
	}
	w.allocated = allocated
	return 0 < w.quiet && w.quiet <= releases
}
