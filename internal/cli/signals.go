package cli

import (
	"os"
	"os/signal"
	"syscall"
	"time"
)

// echoTime is how soon a signal may come again and still count as one. timeout(1) sends it to the process, and then to its group.
const echoTime = 100 * time.Millisecond

// handleSignals stops Tarn at the first SIGTERM or SIGINT, and ends it at the second.
func (l *lifecycle) handleSignals() {
	// The Collector handles SIGHUP, but only while it serves. At other times that would end the process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	stops := make(chan os.Signal, 1)
	signal.Notify(stops, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-stops
		first := time.Now()
		l.stop()
		for range stops {
			if time.Since(first) > echoTime {
				l.exit("Tarn got a second signal, so it exits now. The next start replays the write-ahead log.")
			}
		}
	}()
}
