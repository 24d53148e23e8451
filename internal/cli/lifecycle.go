package cli

import (
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"go.opentelemetry.io/collector/otelcol"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

const (
	// stopDeadline is half of what Kubernetes allows. Docker kills after 10 s, by when the pipelines have drained.
	stopDeadline = 15 * time.Second
	// restartDeadline is for the second half of a reload, which may have a full log to replay.
	restartDeadline = 2 * time.Minute
)

// lifecycle gives each stop and reload a deadline, since the Collector waits for its components without one.
//
// A stop ends the receivers (drain.go), lets the processors pass on what they hold, and then closes the extensions,
// each of which cancels its work. All that was acknowledged is in the write-ahead log or the lake once the
// processors are done. So whatever hangs after that can be left behind, by an exit or by replacing the process.
type lifecycle struct {
	// mu guards all fields.
	mu sync.Mutex
	// serving is set from the end of a start to the beginning of a reload.
	serving  bool
	stopping bool
	// collector is the newest. It is shut down only while serving, since one that fails to start is replaced.
	collector *otelcol.Collector
	// reloadClock runs during a reload.
	reloadClock *time.Timer
	// log is the newest Collector's, and nil until there is one.
	log zapcore.Core
}

func (l *lifecycle) follow(collector *otelcol.Collector) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.collector = collector
}

// stop has the Collector stop, now or once it has started. The deadline runs from now, since a start may hang too.
func (l *lifecycle) stop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stopping = true
	time.AfterFunc(stopDeadline, func() {
		l.exit(fmt.Sprintf("Tarn did not stop within %s, so it exits now. The next start replays the write-ahead log.", stopDeadline))
	})
	if l.serving {
		go l.collector.Shutdown() // it waits for the end
	}
}

func (l *lifecycle) isStopping() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.stopping
}

// isReloading reports that a reload has begun, and has not yet led to a Collector that serves.
func (l *lifecycle) isReloading() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.reloadClock != nil
}

func (l *lifecycle) ready() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.serving = true
	if l.reloadClock != nil {
		l.reloadClock.Stop()
		l.reloadClock = nil
	}
	if l.stopping {
		go l.collector.Shutdown()
	}
}

func (l *lifecycle) beginReload() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.serving = false
	l.reloadClock = time.AfterFunc(stopDeadline, l.replaceProcess)
}

// beginStart moves a reload on to its second deadline.
func (l *lifecycle) beginStart() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.reloadClock == nil {
		return
	}
	l.reloadClock.Stop()
	l.reloadClock = time.AfterFunc(restartDeadline, func() {
		l.exit(fmt.Sprintf("Tarn did not start within %s of a reload, so it exits, to be started again.", restartDeadline))
	})
}

// replaceProcess ends every thread, and frees the ports and the directory's lock. The process keeps its id.
func (l *lifecycle) replaceProcess() {
	if l.isStopping() {
		return // that has its own deadline
	}
	l.report(fmt.Sprintf("The old configuration did not stop within %s, so Tarn replaces its process, and replays the write-ahead log.", stopDeadline))
	program, err := os.Executable()
	if err == nil {
		err = syscall.Exec(program, os.Args, os.Environ())
	}
	l.exit(fmt.Sprintf("Tarn could not replace its process, so it exits, to be started again: %v", err))
}

func (l *lifecycle) exit(reason string) {
	l.report(reason)
	os.Exit(1)
}

// report does not wait long, since a log that nobody reads may be what hangs.
func (l *lifecycle) report(message string) {
	l.mu.Lock()
	log := l.log
	l.mu.Unlock()
	written := make(chan struct{})
	go func() {
		defer close(written)
		if log == nil {
			fmt.Fprintln(os.Stderr, message)
			return
		}
		zap.New(log).Error(message)
	}()
	select {
	case <-written:
	case <-time.After(time.Second):
	}
}

// followLog is how lifecycle learns the Collector's state, which its command gives out in no other way.
func (l *lifecycle) followLog() zap.Option {
	return zap.WrapCore(func(log zapcore.Core) zapcore.Core {
		return zapcore.NewTee(log, stateWatcher{Core: zapcore.NewNopCore(), lifecycle: l, log: log})
	})
}

// stateWatcher sees the Collector's messages whatever the level of its log, and writes none.
type stateWatcher struct {
	zapcore.Core
	lifecycle *lifecycle
	log       zapcore.Core
}

func (w stateWatcher) Enabled(level zapcore.Level) bool  { return level >= zapcore.InfoLevel }
func (w stateWatcher) With([]zapcore.Field) zapcore.Core { return w }

func (w stateWatcher) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	switch entry.Message {
	case "Starting " + commandName + "...":
		w.lifecycle.mu.Lock()
		defer w.lifecycle.mu.Unlock()
		w.lifecycle.log = w.log
	case "Everything is ready. Begin running and processing data.":
		w.lifecycle.ready()
	case "Config updated, restart service":
		w.lifecycle.beginReload()
	case "Asynchronous error received, terminating process", "Config watch failed":
		w.lifecycle.stop()
	}
	return checked
}
