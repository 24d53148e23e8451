// Package admission bounds the memory and the time that requests take before they reach the write path.
//
// A receiver reads and decodes any number of requests at once, and a few compressed bytes can become gigabytes.
// So each request pays from one budget: for its bytes as they come, as they are decompressed, and as they are decoded.
package admission

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/meter"
)

// DefaultTimeout is how long a request may take to arrive.
const DefaultTimeout = 30 * time.Second

const retryAfter = time.Second

var errBusy = &errs.Error{
	Kind: errs.Throttled, RetryAfter: retryAfter,
	Cause: errors.New("too much is arriving at once; the request was not stored, so send it again"),
}

// Limiter is the budget of all the receivers that use it. It is safe for concurrent use.
type Limiter struct {
	maxBytes int64
	timeout  time.Duration
	used     atomic.Int64
	refusals *meter.Counter
	// waiter is held by the one claim that may wait for room.
	waiter sync.Mutex
	// waitingBytes is what the compressed messages that want it hold.
	waitingBytes atomic.Int64
}

// New lets requests hold maxBytes together, and gives each the timeout to arrive.
func New(maxBytes int64, timeout time.Duration, registry *meter.Registry) *Limiter {
	l := &Limiter{maxBytes: maxBytes, timeout: timeout}
	registry.Gauge("tarn_intake_bytes", "Memory set aside for requests that are being read and decoded.", func() float64 { return float64(l.used.Load()) })
	l.refusals = registry.Counter("tarn_intake_refused_requests_total", "Requests refused before they were decoded.", "reason")
	return l
}

// Timeout is how long a request may take to arrive.
func (l *Limiter) Timeout() time.Duration { return l.timeout }

// largestBody is the most that could be decoded inside the budget, since a request takes four times its size.
func (l *Limiter) largestBody() int64 { return l.maxBytes / 4 }

// Claim is one request's part of the budget, and the buffer with its body. One goroutine uses it, and must release it.
type Claim struct {
	limiter *Limiter
	bytes   int64
	body    []byte
	// waitUntil is set for the claim that may wait.
	waitUntil time.Time
}

// NewClaim holds nothing yet.
func (l *Limiter) NewClaim() *Claim { return &Claim{limiter: l} }

// Reserve makes the claim at least this large.
//
// It does not wait, since requests that each hold a part could wait for each other for ever.
// One that is refused gives up its share at once, so that another gets through.
func (c *Claim) Reserve(bytes int64) error {
	l := c.limiter
	if bytes > l.maxBytes {
		c.giveUp()
		return l.pastBudget()
	}
	for c.bytes < bytes {
		more := bytes - c.bytes
		used := l.used.Load()
		switch {
		case used+more <= l.maxBytes:
			if l.used.CompareAndSwap(used, used+more) {
				c.bytes = bytes
			}
		case time.Now().Before(c.waitUntil):
			time.Sleep(time.Millisecond)
		default:
			c.giveUp()
			l.refusals.Add(1, "busy")
			return errBusy
		}
	}
	return nil
}

// reserveWithin grows the claim only if all claims together then stay within one share of the budget.
func (c *Claim) reserveWithin(bytes, shares int64) (grown bool) {
	l := c.limiter
	used := l.used.Load()
	if bytes <= c.bytes || used+bytes > l.maxBytes/shares {
		return false
	}
	grown = l.used.CompareAndSwap(used, used+bytes-c.bytes)
	if grown {
		c.bytes = bytes
	}
	return grown
}

func (c *Claim) giveUp() {
	c.limiter.used.Add(-c.bytes)
	c.bytes = 0
}

// Release gives back the share and the buffer. Nothing may refer to the body afterwards.
func (c *Claim) Release() {
	c.giveUp()
	recycle(c.body)
	c.body = nil
}

func (l *Limiter) pastBudget() error {
	return l.tooLarge(errs.TooLarge.Errorf("the request would take more memory than intake.max_bytes, which is %s; send smaller batches", bytesize.Size(l.maxBytes)))
}

func (l *Limiter) tooLarge(err error) error {
	l.refusals.Add(1, "too_large")
	return err
}

func (l *Limiter) tooSlow() error {
	l.refusals.Add(1, "too_slow")
	return &errs.Error{Kind: errs.TryAgain, RetryAfter: retryAfter, Cause: fmt.Errorf("the request did not arrive within %s, or within the receiver's read_timeout", l.timeout)}
}
