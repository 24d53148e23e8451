// Package admission bounds the memory and the time that OTLP requests take before they reach the write path.
//
// The Collector's receiver reads and decodes any number of requests at once, and two bytes of
// protobuf can decode to hundreds. So each request pays from one budget: for its bytes as they
// come, and then, before it is decoded, for what a scan of them says that it will take.
package admission

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/meter"
	"github.com/tarnhq/tarn/internal/ingest/otlpstatus"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

const retryAfter = time.Second

var errBusy = &errs.Error{
	Kind: errs.Throttled, RetryAfter: retryAfter,
	Cause: errors.New("too much is arriving at once; the request was not stored, so send it again"),
}

// Limiter is the budget of all the receivers that use it. It is safe for concurrent use, and takes no lock.
type Limiter struct {
	maxBytes int64
	timeout  time.Duration
	used     atomic.Int64
	refusals *meter.Counter
}

// New lets requests hold maxBytes together, and gives each the timeout to arrive.
func New(maxBytes int64, timeout time.Duration, registry *meter.Registry) *Limiter {
	l := &Limiter{maxBytes: maxBytes, timeout: timeout}
	registry.Gauge("tarn_intake_bytes", "Memory set aside for requests that are being read and decoded.", func() float64 { return float64(l.used.Load()) })
	l.refusals = registry.Counter("tarn_intake_refused_requests_total", "Requests refused before they were decoded.", "reason")
	return l
}

// claim is one request's part of the budget.
type claim struct {
	limiter *Limiter
	bytes   int64
}

// growTo never waits, since requests that each hold a part could wait for each other for ever.
// One that is refused gives up all that it has at once, so that another gets through.
func (c *claim) growTo(bytes int64) error {
	l := c.limiter
	if bytes > l.maxBytes {
		c.release()
		return l.refuse("too_large", errs.TooLarge.Errorf("the request would take %s of memory, and intake.max_bytes is %s; send smaller batches",
			bytesize.Size(bytes), bytesize.Size(l.maxBytes)))
	}
	for c.bytes < bytes {
		more := bytes - c.bytes
		used := l.used.Load()
		if used+more > l.maxBytes {
			c.release()
			return l.refuse("busy", errBusy)
		}
		if l.used.CompareAndSwap(used, used+more) {
			c.bytes = bytes
		}
	}
	return nil
}

// growWithin grows the claim only if all claims together then stay within one share of the budget.
func (c *claim) growWithin(bytes, shares int64) (grown bool) {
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

// payFor spares the scan, which costs a twentieth of storing a request, while there is room for the worst that it could find.
func (c *claim) payFor(body []byte, signals ...otlpdata.Signal) error {
	if c.growWithin(worstCost(len(body)), 2) {
		return nil
	}
	var cost int64
	for _, signal := range signals {
		cost = max(cost, protoCost(signal, body))
	}
	return c.growTo(cost)
}

func (c *claim) release() {
	c.limiter.used.Add(-c.bytes)
	c.bytes = 0
}

// refuse counts a refusal, and returns it as the status that the receiver replies with.
func (l *Limiter) refuse(reason string, err error) error {
	l.refusals.Add(1, reason)
	return otlpstatus.Error(err)
}

func (l *Limiter) tooSlow() error {
	cause := fmt.Errorf("the request did not arrive within %s", l.timeout)
	return l.refuse("too_slow", &errs.Error{Kind: errs.TryAgain, RetryAfter: retryAfter, Cause: cause})
}
