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

// Issue returns a context with a ticket, and charges nothing. It refuses a tenant that is already past a limit,
// which spares the work of converting its request.
func (l *Limiter) Issue(ctx context.Context, now time.Time, tenant string) (context.Context, error) {
	if err := l.checkSize(ctx, now, tenant); err != nil {
		return nil, err
	}
	b := l.bucketOf(tenant)
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := l.checkRatesLocked(b, now, tenant); err != nil {
		return nil, err
	}
	return context.WithValue(ctx, ticketKey{}, &ticket{limiter: l, tenant: tenant, outer: ticketOf(ctx)}), nil
}

// Prepay is Issue for a request that may be kept where no writer sees its ticket. It charges for all of it now.
// The charge is refunded only if the caller, and every writer that did see the ticket, settles it as not stored.
func (l *Limiter) Prepay(ctx context.Context, now time.Time, tenant string, usage Usage) (context.Context, Charges, error) {
	if err := l.checkSize(ctx, now, tenant); err != nil {
		return nil, nil, err
	}
	t := &ticket{limiter: l, tenant: tenant, outer: ticketOf(ctx)}
	prepaid, err := t.charge(now, usage)
	if err != nil {
		return nil, nil, err
	}
	t.prepaid = prepaid
	return context.WithValue(ctx, ticketKey{}, t), Charges{prepaid}, nil
}

// Charge charges every ticket in a context, or else none. With no ticket, the request is not limited.
func Charge(ctx context.Context, now time.Time, usage Usage) (Charges, error) {
	var charges Charges
	for t := ticketOf(ctx); t != nil; t = t.outer {
		c, err := t.charge(now, usage)
		if err != nil {
			charges.Settle(false)
			return nil, err
		}
		charges = append(charges, c)
	}
	return charges, nil
}

func (t *ticket) charge(now time.Time, usage Usage) (*charge, error) {
	if t.prepaid != nil {
		t.prepaid.unsettled.Add(1)
		return t.prepaid, nil
	}
	c := &charge{bucket: t.limiter.bucketOf(t.tenant), cost: t.limiter.Of(t.tenant).costOf(usage)}
	c.unsettled.Store(1)

	t.mu.Lock()
	defer t.mu.Unlock()
	c.bucket.mu.Lock()
	defer c.bucket.mu.Unlock()
	if !t.decided {
		// Requests that arrive together all get a ticket. This check, under one lock with the spending, lets only one overdraw.
		t.refusal = t.limiter.checkRatesLocked(c.bucket, now, t.tenant)
		t.decided = true
	}
	if t.refusal != nil {
		return nil, t.refusal
	}
	c.bucket.spendLocked(now, c.cost)
	return c, nil
}

// charge is what was taken from one bucket. It is given back when the last who holds it has settled, unless one of them stored the rows.
type charge struct {
	bucket    *bucket
	cost      cost
	unsettled atomic.Int32
	// final is set once the charge stands, or has been refunded.
	final atomic.Bool
}

// Charges are what one request has been charged.
type Charges []*charge

// Settle must be called once, when the request is known to be stored or not.
func (charges Charges) Settle(stored bool) {
	for _, c := range charges {
		if stored {
			c.final.Store(true)
		}
		last := c.unsettled.Add(-1) == 0
		if last && c.final.CompareAndSwap(false, true) {
			c.bucket.refund(c.cost)
		}
	}
}
