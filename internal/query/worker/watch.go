package worker

import (
	"os"
	"sync/atomic"
	"time"

	"github.com/tarnhq/tarn/internal/base/memory"
)

const (
	// fastestGrowth is about the most memory that a few threads can touch in a millisecond.
	fastestGrowth = 4 << 20
	// watchMargin is how far below its limit a worker ends itself, since it grows between two looks.
	watchMargin = 3 * fastestGrowth
	longestLook = 20 * time.Millisecond
)

// memoryWatch ends the process before its resident memory passes a limit. DuckDB's own limit leaves out what
// one function builds. A resource limit would count address space, of which Go and jemalloc reserve far more than they use.
//
// It runs in the worker, whose Go scheduler has nothing else to do, and so is not delayed by a busy server.
type memoryWatch struct {
	limit int64
	meter *memory.Meter
	// peak is the most data that it has seen since it was resumed.
	peak    atomic.Int64
	paused  atomic.Bool
	resumed chan struct{}
}

// startMemoryWatch returns a watch that is paused.
func startMemoryWatch(limit int64) *memoryWatch {
	meter, err := memory.NewMeter()
	if err != nil {
		panic(err) // no SQL may run without a bound
	}
	w := &memoryWatch{limit: limit - watchMargin, meter: meter, resumed: make(chan struct{}, 1)}
	w.meter.DropCode() // most of what start-up has touched is never needed again
	go func() {
		for range w.resumed {
			for !w.paused.Load() {
				time.Sleep(w.look())
			}
		}
	}()
	return w
}

// look returns the time until the next look, which is shorter near the limit.
func (w *memoryWatch) look() time.Duration {
	now := w.meter.Read()
	w.peak.Store(max(w.peak.Load(), now.Data()))
	room := w.limit - now.Resident
	if room < 0 {
		w.meter.DropCode()
		room = w.limit - w.meter.Read().Resident
		if room < fastestGrowth {
			os.Exit(exitOverLimit)
		}
	}
	return min(time.Duration(1+room/fastestGrowth)*time.Millisecond, longestLook)
}

// hasRoomForCopies reports that all the data that the query has had at once would fit three times.
func (w *memoryWatch) hasRoomForCopies() bool {
	return 3*max(w.peak.Load(), w.meter.Read().Data()) < w.limit
}

func (w *memoryWatch) resume() {
	w.peak.Store(0)
	w.paused.Store(false)
	select {
	case w.resumed <- struct{}{}:
	default:
	}
}

// pause lets an idle worker sleep, and returns what it holds.
func (w *memoryWatch) pause() memory.Usage {
	w.paused.Store(true)
	return w.meter.Read()
}
