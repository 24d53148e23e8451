package cli

import (
	"os"
	"os/signal"
	"syscall"
	"time"
)

// holdSignals covers the times when the Collector does not listen for them, in which each would end the process:
// until just after it reports that it is ready, and between a refused reload and the next start.
func holdSignals() {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	stops := make(chan os.Signal, 1)
	signal.Notify(stops, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-stops
		// Nothing says whether the Collector heard it. Once it is stopping, it ignores the repeats.
		for range time.Tick(100 * time.Millisecond) {
			_ = syscall.Kill(os.Getpid(), syscall.SIGTERM)
		}
	}()
}
