// Package writer is the write path: it makes requests durable, acknowledges them,
// and flushes them into the lake.
package writer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/meter"
	"github.com/tarnhq/tarn/internal/ingest/senders"
	"github.com/tarnhq/tarn/internal/storage/wal"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// Writer is a lake's write path. A request passes three stages:
//
//  1. Write, in the sender's goroutine, converts it to rows, charges them, and queues it if the buffer has room.
//  2. The sequencer takes all that is queued, numbers it, and appends it to the log with one
//     sync. With ack: wal that acknowledges it. There is no timer: a group is whatever
//     arrived during the sync before.
//  3. The flusher takes all that is pending, encodes it in parallel, and commits one snapshot
//     that also records the last sequence. With ack: commit that acknowledges it.
//
// One flush runs at a time, so snapshots hold runs of whole requests, in order.
//
// mu guards the fields that follow it, and is never held for I/O. flusher.running is held for a whole flush, and is taken before mu.
type Writer struct {
	lake    Lake
	id      string
	log     *wal.Log
	logger  *zap.Logger
	metrics *metrics
	history *history
	senders *senders.Registry

	mu           sync.Mutex
	settings     Settings
	configured   bool
	stopping     bool
	open         map[rows.Identity]*request // the live ones that have an identity, from their Write until they are closed
	queued       []*request                 // awaiting the sequencer
	pending      []*request                 // awaiting a flush
	pendingRows  int
	pendingBytes int64
	buffered     int64 // the size of every request from its admission to its commit
	flushFailure error
	lastRefusal  time.Time // for a failure of storage
	refusalCause error

	// The sequencer's own.
	lastSequence uint64
	lastIngestID int64

	flusher flusher
	guard   atomic.Pointer[Guard]

	wakeSequencer, wakeFlusher chan struct{}
	sequencerDone, flusherDone chan struct{}
}

// Options says how to open a Writer. All are optional.
type Options struct {
	Logger  *zap.Logger
	Metrics *meter.Registry
	Senders *senders.Registry
	// SalvageWAL replays what is intact in a damaged log, where Open would fail.
	SalvageWAL bool
}

// Open replays what earlier writers left in the log, and starts the write path. If the lake
// cannot take the replay now, as on a full disk, it stays in the buffer and is tried again.
func Open(ctx context.Context, l Lake, options Options) (*Writer, error) {
	w := &Writer{
		lake: l, id: uuid.Must(uuid.NewV7()).String(), logger: options.Logger, settings: DefaultSettings,
		open:          map[rows.Identity]*request{},
		wakeSequencer: make(chan struct{}, 1), wakeFlusher: make(chan struct{}, 1),
		sequencerDone: make(chan struct{}), flusherDone: make(chan struct{}),
	}
	if w.logger == nil {
		w.logger = zap.NewNop()
	}
	w.senders = cmp.Or(options.Senders, senders.New())
	w.log = wal.New(l.FS(), l.Directory().WAL(), w.id)
	w.metrics = newMetrics(options.Metrics, w)
	if err := w.loadLeftovers(ctx, options.SalvageWAL); err != nil {
		return nil, err
	}
	w.history = newHistory(l, w.logger)
	_, _, _ = w.history.find(ctx) // every flush does so too, and reports a failure
	if l.IsShared() {
		w.lastIngestID = 0 // the ids so far are of other slots
	}
	l.ReportFlushes(func() (time.Time, time.Duration) { return w.FlushedUpTo(), w.intervalInUse() })
	_ = w.Flush(ctx) // it logs its failure
	go w.runSequencer()
	go w.runFlusher()
	return w, nil
}

// Senders is where every write is counted.
func (w *Writer) Senders() *senders.Registry { return w.senders }

// Configure sets the settings, before the first Write. Exporters that share a lake must agree on them.
func (w *Writer) Configure(settings Settings) error {
	if err := w.adopt(settings); err != nil {
		return err
	}
	w.flusher.running.Lock()
	defer w.flusher.running.Unlock()
	w.renewLog(context.Background())
	return nil
}

func (w *Writer) adopt(settings Settings) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.configured && settings != w.settings {
		return errs.BadInput.Errorf("ducklake exporters that share a lake may differ only in their tenant")
	}
	w.settings = settings
	w.configured = true
	return nil
}

// intervalInUse is zero until an exporter uses the Writer.
func (w *Writer) intervalInUse() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.configured {
		return 0
	}
	return w.settings.FlushInterval
}

func (w *Writer) runSequencer() {
	defer close(w.sequencerDone)
	for range w.wakeSequencer {
		w.mu.Lock()
		group := w.queued
		ack := w.settings.Ack
		stopping := w.stopping
		w.queued = nil
		w.mu.Unlock()
		if len(group) > 0 {
			w.sequence(group, ack)
		}
		if stopping {
			return
		}
	}
}

func (w *Writer) sequence(group []*request, ack Ack) {
	first := w.lastSequence + 1
	logged := make([][]byte, len(group))
	for i, r := range group {
		r.writer = w.id
		r.sequence = first + uint64(i)
		r.accepted = time.Now()
		w.lastIngestID = r.numberAfter(w.lastIngestID, w.lake.FirstIngestID())
		logged[i] = r.record
	}
	if ack == AckWAL {
		started := time.Now()
		if err := w.log.Append(first, logged); err != nil {
			w.release(group, err)
			return
		}
		w.metrics.walAppend.Observe(time.Since(started))
	}
	w.lastSequence += uint64(len(group))

	w.mu.Lock()
	defer w.mu.Unlock()
	wasIdle := len(w.pending) == 0
	for _, r := range group {
		w.addPendingLocked(r)
		if ack == AckWAL {
			r.answerLocked(nil)
		}
	}
	if wasIdle || w.pendingIsLargeLocked() {
		signal(w.wakeFlusher)
	}
}

func (w *Writer) addPendingLocked(r *request) {
	w.pending = append(w.pending, r)
	w.pendingRows += r.rows
	w.pendingBytes += r.size()
}

// Close refuses new requests and flushes the others. What it cannot flush stays in the log.
func (w *Writer) Close(ctx context.Context) error {
	w.mu.Lock()
	w.stopping = true
	w.mu.Unlock()
	signal(w.wakeSequencer)
	<-w.sequencerDone
	signal(w.wakeFlusher)
	<-w.flusherDone

	err := w.Flush(ctx)
	if err != nil {
		err = fmt.Errorf("the last flush failed, so acknowledged rows stay in the write-ahead log until the next start: %w", err)
	} else {
		w.closeLog(ctx)
	}
	for _, r := range w.pending {
		w.close(r, refuse(errs.TryAgain, retryAfter, errStopping))
	}
	w.history.set.clear()
	return errors.Join(err, w.log.Close(w.flusher.committed))
}

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
