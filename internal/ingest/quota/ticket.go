package quota

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Usage is the size of a request.
type Usage struct {
	Rows int
	// Bytes is called only if a limit counts them, since measuring takes a pass over the request.
	Bytes func() int
}

// ticket says that one request counts against a tenant's limits in one Limiter.
//
// A request can reach several writers. Each charges for what it stores, but only the first is told no or yes, and
// the others get the same answer: or one would store what another refused, and the sender's retry would repeat it.
type ticket struct {
	limiter *Limiter
	tenant  string
	// outer is the ticket of an earlier quota processor.
	outer *ticket
	// prepaid, if set, covers the request in place of any writer's charge.
	prepaid *charge

	mu      sync.Mutex // guards the rest, and is taken before a bucket's
	decided bool
	refusal error
}

type ticketKey struct{}

func ticketOf(ctx context.Context) *ticket {
	t, _ := ctx.Value(ticketKey{}).(*ticket)
	return t
}

// Issue returns a context with a ticket. It neither charges nor refuses, since only a writer can tell a repeat, which is free.
func (l *Limiter) Issue(ctx context.Context, tenant string) context.Context {
	return context.WithValue(ctx, ticketKey{}, &ticket{limiter: l, tenant: tenant, outer: ticketOf(ctx)})
}

// Prepay is Issue for a request that may be kept where no writer sees its ticket. It charges for all of it now, or refuses it.
// The caller must call settle once, and say whether the request was taken. The charge is refunded if no writer that saw
// the ticket stored it, and either it was not taken or one of them found it to be a repeat.
func (l *Limiter) Prepay(ctx context.Context, now time.Time, tenant string, usage Usage) (_ context.Context, settle func(taken bool), _ error) {
	t := &ticket{limiter: l, tenant: tenant, outer: ticketOf(ctx)}
	prepaid, err := t.charge(ctx, now, usage)
	if err != nil {
		return nil, nil, err
	}
	t.prepaid = prepaid
	settle = func(taken bool) {
		prepaid.taken.Store(taken)
		prepaid.release()
	}
	return context.WithValue(ctx, ticketKey{}, t), settle, nil
}

// Waive takes the place of Charge for a repeat.
func Waive(ctx context.Context) {
	for t := ticketOf(ctx); t != nil; t = t.outer {
		if t.prepaid != nil {
			t.prepaid.repeat.Store(true)
		}
	}
}

// Charge charges every ticket in a context, or else none. With no ticket, the request is not limited.
func Charge(ctx context.Context, now time.Time, usage Usage) (Charges, error) {
	var charges Charges
	for t := ticketOf(ctx); t != nil; t = t.outer {
		c, err := t.charge(ctx, now, usage)
		if err != nil {
			charges.Settle(false)
			return nil, err
		}
		charges = append(charges, c)
	}
	return charges, nil
}

func (t *ticket) charge(ctx context.Context, now time.Time, usage Usage) (*charge, error) {
	if t.prepaid != nil {
		t.prepaid.unsettled.Add(1)
		return t.prepaid, nil
	}
	c := &charge{bucket: t.limiter.bucketOf(t.tenant), cost: t.limiter.Of(t.tenant).costOf(usage)}
	c.unsettled.Store(1)

	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.decided {
		t.refusal = t.limiter.checkSize(ctx, now, t.tenant)
	}
	c.bucket.mu.Lock()
	defer c.bucket.mu.Unlock()
	if !t.decided && t.refusal == nil {
		// Of requests that arrive together, this check, under one lock with the spending, lets only one overdraw.
		t.refusal = t.limiter.checkRatesLocked(c.bucket, now, t.tenant)
	}
	t.decided = true
	if t.refusal != nil {
		return nil, t.refusal
	}
	c.bucket.spendLocked(now, c.cost)
	return c, nil
}

// charge is what was taken from one bucket. It is given back when the last who holds it has settled, unless the rows were kept.
type charge struct {
	bucket    *bucket
	cost      cost
	unsettled atomic.Int32
	// stored and repeat are what writers have said, and taken is what the rest of a prepaid pipeline has.
	stored, repeat, taken atomic.Bool
	refunded              atomic.Bool
}

func (c *charge) release() {
	if c.unsettled.Add(-1) > 0 {
		return
	}
	kept := c.stored.Load() || c.taken.Load() && !c.repeat.Load()
	if !kept && c.refunded.CompareAndSwap(false, true) {
		c.bucket.refund(c.cost)
	}
}

// Charges are what one writer has charged for a request. They must be settled once, in one of two ways.
type Charges []*charge

// Settle is for when the request is known to be stored or not.
func (charges Charges) Settle(stored bool) {
	for _, c := range charges {
		if stored {
			c.stored.Store(true)
		}
		c.release()
	}
}

// SettleAsRepeat is for a request that turned out to have been stored before.
func (charges Charges) SettleAsRepeat() {
	for _, c := range charges {
		c.repeat.Store(true)
		c.release()
	}
}
