// Package writer is the write path: it makes requests durable, acknowledges them,
// and flushes them into the lake.
package writer

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/base/meter"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/wal"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// Writer is a lake's write path. A request passes three stages:
//
//  1. Write, in the sender's goroutine, converts it to rows and queues it if the buffer has room.
//  2. The sequencer takes all that is queued, numbers it, and appends it to the log with one
//     sync. With ack: wal that acknowledges it. There is no timer: a group is whatever
//     arrived during the sync before.
//  3. The flusher takes all that is pending, encodes it in parallel, and commits one snapshot
//     that also records the last sequence. With ack: commit that acknowledges it.
//
// One flush runs at a time, so snapshots hold runs of whole requests, in order.
type Writer struct {
	lake    *lake.Lake
	id      string
	log     *wal.Log
	logger  *zap.Logger
	metrics *metrics

	mu           sync.Mutex
	settings     Settings
	configured   bool
	stopping     bool
	queued       []*request // awaiting the sequencer
	pending      []*request // awaiting a flush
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
	// SalvageWAL replays what is intact in a damaged log, where Open would fail.
	SalvageWAL bool
}

// Open replays what earlier writers left in the log, and starts the write path. If the lake
// cannot take the replay now, as on a full disk, it stays in the buffer and is tried again.
func Open(ctx context.Context, l *lake.Lake, options Options) (*Writer, error) {
	w := &Writer{
		lake: l, id: uuid.Must(uuid.NewV7()).String(), logger: options.Logger, settings: DefaultSettings,
		wakeSequencer: make(chan struct{}, 1), wakeFlusher: make(chan struct{}, 1),
		sequencerDone: make(chan struct{}), flusherDone: make(chan struct{}),
	}
	if w.logger == nil {
		w.logger = zap.NewNop()
	}
	w.log = wal.New(l.FS(), l.Directory().WAL(), w.id)
	w.metrics = newMetrics(options.Metrics, w)
	if err := w.loadLeftovers(ctx, options.SalvageWAL); err != nil {
		return nil, err
	}
	if l.IsShared() {
		w.lastIngestID = 0 // the ids so far are of other slots
	}
	l.ReportFlushes(func() (time.Time, time.Duration) { return w.FlushedUpTo(), w.intervalInUse() })
	_ = w.Flush(ctx) // it logs its failure
	go w.runSequencer()
	go w.runFlusher()
	return w, nil
}

// Configure sets the settings, before the first Write. Exporters that share a lake must agree on them.
func (w *Writer) Configure(settings Settings) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.configured && settings != w.settings {
		return errors.New("ducklake exporters that share a lake may differ only in their tenant")
	}
	w.settings, w.configured = settings, true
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

// Payload is a request in the form in which a protocol holds it.
type Payload interface {
	// Build passes the request's records to the builder, from its Begin to its Finish.
	Build(builder *rows.Builder, arrival time.Time) *rows.Batch
	// WireSize is the request's uncompressed size. It is asked for only if a quota counts bytes.
	WireSize() int
}

// Write stores a request whole or not at all. It returns nil once the rows will survive a crash.
// If ctx ends first, they may still be stored.
func (w *Writer) Write(ctx context.Context, tenant string, payload Payload) error {
	if err := schema.CheckTenant(tenant); err != nil {
		return err
	}
	arrival := time.Now()
	builder := builders.Get().(*rows.Builder)
	r := newRequest(tenant, payload.Build(builder, arrival), arrival)
	repairs, done := builder.Repairs, r.done
	builders.Put(builder)
	if r.rows == 0 {
		return nil
	}
	err := w.admit(r)
	if err == nil {
		select {
		case err = <-done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	w.metrics.count(r, repairs, err)
	return err
}

// Guard says why no request can be stored now, as when the disk is at its floor.
type Guard func() error

// SetGuard has every request ask a guard, or none.
func (w *Writer) SetGuard(guard Guard) { w.guard.Store(&guard) }

func (w *Writer) askGuard() error {
	if guard := w.guard.Load(); guard != nil && *guard != nil {
		return (*guard)()
	}
	return nil
}

func (w *Writer) admit(r *request) error {
	if err := w.askGuard(); err != nil {
		return &Refusal{RetryAfter: guardRetryAfter, Cause: err}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.stopping:
		return refuse(errStopping)
	case r.size() > w.settings.MaxBufferBytes || r.rows > rows.MaxRows:
		return tooLarge(r, w.settings)
	case w.buffered+r.size() <= w.settings.MaxBufferBytes:
	case w.flushFailure != nil:
		return w.refuseLocked(fmt.Errorf("the buffer is full because flushes are failing: %w", w.flushFailure))
	default:
		w.flusher.hurry = true
		signal(w.wakeFlusher)
		return &Refusal{Overloaded: true, RetryAfter: retryAfter, Cause: errors.New("the buffer is full")}
	}
	w.buffered += r.size()
	w.queued = append(w.queued, r)
	signal(w.wakeSequencer)
	return nil
}

func (w *Writer) refuseLocked(cause error) *Refusal {
	w.lastRefusal, w.refusalCause = time.Now(), cause
	return &Refusal{FromStorage: true, RetryAfter: retryAfter, Cause: cause}
}

// release frees the requests' share of the buffer and answers those that wait.
func (w *Writer) release(requests []*request, failure error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if failure != nil {
		failure = w.refuseLocked(failure)
	}
	for _, r := range requests {
		w.buffered -= r.size()
		r.answer(failure)
	}
}

// Accepting says why requests are being refused, if storage has failed one in the last few seconds.
// It forgets by itself, since a load balancer that obeys it sends nothing that could prove recovery.
func (w *Writer) Accepting() error {
	const memory = 5 * time.Second
	if err := w.askGuard(); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.lastRefusal) < memory {
		return w.refusalCause
	}
	return nil
}

func (w *Writer) runSequencer() {
	defer close(w.sequencerDone)
	for range w.wakeSequencer {
		w.mu.Lock()
		group, ack, stopping := w.queued, w.settings.Ack, w.stopping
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
	first, records := w.lastSequence+1, make([][]byte, len(group))
	for i, r := range group {
		r.writer, r.sequence, r.accepted = w.id, first+uint64(i), time.Now()
		w.lastIngestID = r.numberAfter(w.lastIngestID, w.lake.FirstIngestID())
		records[i] = r.record
	}
	if ack == AckWAL {
		started := time.Now()
		if err := w.log.Append(first, records); err != nil {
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
			r.answer(nil)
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
	}
	for _, r := range w.pending {
		r.answer(refuse(errStopping))
	}
	return errors.Join(err, w.log.Close(w.flusher.committed))
}

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
