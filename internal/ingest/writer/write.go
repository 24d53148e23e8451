package writer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/ingest/quota"
	"github.com/tarnhq/tarn/internal/ingest/senders"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// Payload is a request in the form in which a protocol holds it.
type Payload interface {
	// Build passes the request's records to the builder, from its Begin to its Finish. After an error nothing is stored.
	Build(builder *rows.Builder, arrival time.Time) (*rows.Batch, error)
	// WireSize is the request's uncompressed size. It is asked for only if a quota counts bytes.
	WireSize() int
}

// Write is the one way in for every protocol. It builds a request's rows, charges them to the quota tickets
// in ctx, admits them to the buffer, and returns nil once they will survive a crash.
//
// A request is stored whole or not at all, and once: see repeats.go. Its charge stands only if it is stored. If ctx ends
// first, Write returns, and the request and its charge go on to their outcome without the caller.
func (w *Writer) Write(ctx context.Context, tenant string, payload Payload) error {
	return w.Prepare(ctx, tenant, payload)()
}

// Prepare is Write in two steps, for a caller that counts the records between them. It builds the rows,
// and finish, which must be called once, does the rest.
func (w *Writer) Prepare(ctx context.Context, tenant string, payload Payload) (finish func() error) {
	if err := schema.CheckTenant(tenant); err != nil {
		return func() error { return err }
	}
	tally := w.senders.Tally(ctx, tenant)
	r, repairs, err := buildRequest(ctx, tenant, payload, tally)
	if err != nil || r.rows == 0 {
		tally.Settle(false, err)
		return func() error { return err }
	}
	return func() error {
		repeat, err := w.store(ctx, r, payload, repairs)
		tally.Settle(repeat, Redact(err))
		if err != nil {
			return err
		}
		if repeat {
			quota.Waive(ctx)
		}
		noteInReceipt(ctx, repeat)
		return nil
	}
}

func (w *Writer) store(ctx context.Context, r *request, payload Payload, repairs rows.RepairCounts) (repeat bool, err error) {
	repeat, err = w.awaitFirst(ctx, r)
	if repeat {
		w.metrics.repeats.Add(1, r.table.Name)
	}
	if repeat || err != nil {
		return repeat, err
	}
	r.repeat, err = w.charge(ctx, r, payload)
	if r.repeat || err != nil {
		w.close(r, err)
		return r.repeat, err // the quota has its own counter of refusals
	}
	done := r.done // once it is admitted, that field is the later stages'
	result := outcome{failure: w.admit(r)}
	if result.failure != nil {
		w.close(r, result.failure)
	} else {
		select {
		case result = <-done:
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
	w.metrics.count(r, repairs, result)
	return result.repeat, result.failure
}

// charge charges a request, unless the lake has it. No quota refuses a repeat.
func (w *Writer) charge(ctx context.Context, r *request, payload Payload) (repeat bool, err error) {
	repeat, err = w.isStored(ctx, r)
	if err != nil {
		w.metrics.refusals.Add(1, refusalReason(err))
		return false, refuseForStorage(err)
	}
	if repeat {
		return true, nil
	}
	r.charges, err = quota.Charge(ctx, time.Now(), quota.Usage{Rows: r.rows, Bytes: payload.WireSize})
	if err != nil && w.storedElsewhere(ctx, r) {
		return true, nil
	}
	return false, err
}

func buildRequest(ctx context.Context, tenant string, payload Payload, tally *senders.Tally) (*request, rows.RepairCounts, error) {
	arrival := time.Now()
	builder := builders.Get().(*rows.Builder)
	defer builders.Put(builder)
	batch, err := payload.Build(builder, arrival)
	if err != nil {
		return nil, rows.RepairCounts{}, err
	}
	tally.Count(ctx, batch, &builder.Repairs, arrival)
	return newRequest(tenant, builder, batch, arrival), builder.Repairs, nil
}

// Guard says why no request can be stored now, as when the disk is at its floor.
type Guard func() error

// SetGuard has every request ask a guard, or none.
func (w *Writer) SetGuard(guard Guard) { w.guard.Store(&guard) }

func (w *Writer) askGuard() error {
	guard := w.guard.Load()
	if guard != nil && *guard != nil {
		return (*guard)()
	}
	return nil
}

// admit queues a request for the sequencer, if the buffer has room for it.
func (w *Writer) admit(r *request) error {
	if err := w.askGuard(); err != nil {
		return refuse(errs.TryAgain, guardRetryAfter, err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.stopping:
		return refuse(errs.TryAgain, retryAfter, errStopping)
	case r.size() > w.settings.MaxBufferBytes || r.rows > rows.MaxRows:
		return tooLarge(r, w.settings)
	case w.buffered+r.size() <= w.settings.MaxBufferBytes:
	case w.flushFailure != nil:
		return w.refuseLocked(fmt.Errorf("the buffer is full because flushes are failing: %w", w.flushFailure))
	default:
		w.flusher.hurry = true
		signal(w.wakeFlusher)
		return refuse(errs.Throttled, retryAfter, errors.New("the buffer is full"))
	}
	w.buffered += r.size()
	w.queued = append(w.queued, r)
	signal(w.wakeSequencer)
	return nil
}

func (w *Writer) refuseLocked(cause error) error {
	w.lastRefusal = time.Now()
	w.refusalCause = cause
	return refuseForStorage(cause)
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
		w.closeLocked(r, failure)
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
