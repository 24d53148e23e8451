package writer

import (
	"context"
	"sync/atomic"
)

// Receipt tells a receiver what became of a request, which may reach several exporters. It is safe for concurrent use.
type Receipt struct{ stored, repeat atomic.Bool }

type receiptKey struct{}

// WithReceipt returns a context whose writes are noted in a new receipt.
func WithReceipt(ctx context.Context) (context.Context, *Receipt) {
	receipt := &Receipt{}
	return context.WithValue(ctx, receiptKey{}, receipt), receipt
}

// IsRepeat reports that the request was acknowledged as a repeat, and nowhere as new.
func (r *Receipt) IsRepeat() bool { return r.repeat.Load() && !r.stored.Load() }

func noteInReceipt(ctx context.Context, repeat bool) {
	receipt, wanted := ctx.Value(receiptKey{}).(*Receipt)
	switch {
	case !wanted:
	case repeat:
		receipt.repeat.Store(true)
	default:
		receipt.stored.Store(true)
	}
}
