package memory

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// Start lets the heap grow by headroom bytes, or by as many as a collection must scan if that is more. It does nothing if GOGC is set.
//
// Go's default collects whenever the heap has doubled. Queries and pdata make much garbage over a small
// live heap, so a third of the processor would go to collecting. Under load most of the heap is
// buffers without pointers, which cost nothing to scan, so doubling it would only waste memory.
func Start(headroom uint64) {
	if os.Getenv("GOGC") == "" {
		(&tuner{headroom: headroom}).adjust()
	}
}

// peakHalfLife is long beside a flush, and short beside a lull.
const peakHalfLife = 10 * time.Second

// tuner adds up to half as much again while the live heap is below its recent peak. It falls at each flush, and
// if the target fell as far, the runtime would give the memory to the system and fault it in again.
type tuner struct {
	headroom, peak uint64
	adjusted       time.Time
}

// adjust sets the target now, and again after the next collection.
func (t *tuner) adjust() {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	live := heap[0].Value.Uint64()
	debug.SetGCPercent(percent(live, heap[1].Value.Uint64(), t.headroom+min(t.headroom/2, t.belowPeak(live, time.Now()))))
	// A pointer keeps it out of the allocator's shared blocks, whose cleanups may never run.
	runtime.AddCleanup(new(*byte), (*tuner).adjust, t)
}

func (t *tuner) belowPeak(live uint64, now time.Time) uint64 {
	faded := float64(t.peak) * math.Exp2(-now.Sub(t.adjusted).Seconds()/peakHalfLife.Seconds())
	t.peak, t.adjusted = max(live, uint64(faded)), now
	return t.peak - live
}

func percent(live, scanned, headroom uint64) int {
	const least, smallestHeap = 20, 4 << 20
	return int(max(least, 100*max(headroom, min(scanned, live))/max(live, smallestHeap)))
}
