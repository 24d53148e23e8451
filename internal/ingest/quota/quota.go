// Package quota limits what each tenant sends and stores.
//
// The quota processor gives each request a ticket, which travels in its context. The writer charges the
// tickets for the rows that it is about to store, and settles those charges once it knows the outcome.
package quota

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/meter"
)

// Limits are one tenant's. Zero is no limit.
type Limits struct {
	RowsPerSecond  int64 `json:"rows_per_second" doc:"0 is no limit"`
	BytesPerSecond int64 `json:"bytes_per_second"`
	StoredBytes    int64 `json:"stored_bytes"`
}

const (
	// burst is how much unused rate a tenant can save up. SDKs send every few seconds.
	burst = 10 * time.Second
	// sizeAge is how old a tenant's known size may be.
	sizeAge = 2 * time.Second
	// fullDelay is the wait that a full tenant is given. Only retention or a merge makes room.
	fullDelay = time.Minute
)

// Limiter holds the limits of one quota processor, and what each tenant has spent of them.
//
// It is safe for concurrent use, once its fields are set. Each tenant's bucket has a lock of its own,
// and sizes are measured by one request at a time while the others go on, so no tenant waits for another.
type Limiter struct {
	Default Limits
	Tenants map[string]Limits
	// Stored measures every tenant.
	Stored func(context.Context) (map[string]int64, error)
	// Refusals counts by tenant and by the name of the limit. It may be nil.
	Refusals *meter.Counter

	buckets sync.Map // *bucket by tenant

	measuring sync.Mutex
	measured  time.Time // guarded by measuring
	sizes     atomic.Pointer[map[string]int64]
}

// bucket is a token bucket for each rate, kept as the time until which that rate is spent.
// A request may overdraw it, so that none is too large to ever pass.
type bucket struct {
	mu                    sync.Mutex
	rowsUntil, bytesUntil time.Time
}

// cost is how long a request takes at each of a tenant's rates.
type cost struct{ rows, bytes time.Duration }

// Of returns a tenant's limits.
func (l *Limiter) Of(tenant string) Limits {
	if own, has := l.Tenants[tenant]; has {
		return own
	}
	return l.Default
}

func (l *Limiter) bucketOf(tenant string) *bucket {
	found, exists := l.buckets.Load(tenant)
	if !exists {
		found, _ = l.buckets.LoadOrStore(tenant, &bucket{})
	}
	return found.(*bucket)
}

func (l Limits) costOf(usage Usage) (c cost) {
	if l.RowsPerSecond > 0 {
		c.rows = timeFor(usage.Rows, l.RowsPerSecond)
	}
	if l.BytesPerSecond > 0 {
		c.bytes = timeFor(usage.Bytes(), l.BytesPerSecond)
	}
	return c
}

func timeFor(amount int, perSecond int64) time.Duration {
	const maxSeconds = 1e9 // well inside a Duration
	return time.Duration(min(float64(amount)/float64(perSecond), maxSeconds) * float64(time.Second))
}

func (b *bucket) spendLocked(now time.Time, c cost) {
	b.rowsUntil = now.Add(max(b.rowsUntil.Sub(now), -burst) + c.rows)
	b.bytesUntil = now.Add(max(b.bytesUntil.Sub(now), -burst) + c.bytes)
}

func (b *bucket) refund(c cost) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.rowsUntil = b.rowsUntil.Add(-c.rows)
	b.bytesUntil = b.bytesUntil.Add(-c.bytes)
}

// checkRatesLocked names the rate that is spent for longer, so that a sender who waits as told then passes.
func (l *Limiter) checkRatesLocked(b *bucket, now time.Time, tenant string) error {
	limits := l.Of(tenant)
	switch {
	case limits.RowsPerSecond > 0 && b.rowsUntil.After(now) && !b.bytesUntil.After(b.rowsUntil):
		return l.refuse(tenant, "rows_per_second", b.rowsUntil.Sub(now),
			fmt.Errorf("the tenant %s is over its quota of %d rows a second", tenant, limits.RowsPerSecond))
	case limits.BytesPerSecond > 0 && b.bytesUntil.After(now):
		return l.refuse(tenant, "bytes_per_second", b.bytesUntil.Sub(now),
			fmt.Errorf("the tenant %s is over its quota of %s a second", tenant, bytesize.Size(limits.BytesPerSecond)))
	}
	return nil
}

func (l *Limiter) checkSize(ctx context.Context, now time.Time, tenant string) error {
	limit := l.Of(tenant).StoredBytes
	if limit == 0 || l.sizeOf(ctx, now, tenant) < limit {
		return nil
	}
	return l.refuse(tenant, "stored_bytes", fullDelay,
		fmt.Errorf("the tenant %s has filled its quota of %s; shorten its retention, or raise stored_bytes", tenant, bytesize.Size(limit)))
}

func (l *Limiter) refuse(tenant, limit string, wait time.Duration, cause error) error {
	l.Refusals.Add(1, tenant, limit)
	return &errs.Error{Kind: errs.Throttled, Cause: exceeded{cause}, RetryAfter: wait}
}

type exceeded struct{ error }

// IsExceeded tells a quota's refusal from others of its kind, such as that of a full buffer.
func IsExceeded(err error) bool {
	_, found := errors.AsType[exceeded](err)
	return found
}

// sizeOf has one request measure, while the others go on with the last figures. If measuring fails, those stand.
func (l *Limiter) sizeOf(ctx context.Context, now time.Time, tenant string) int64 {
	if l.measuring.TryLock() {
		if now.Sub(l.measured) > sizeAge {
			l.measured = now
			if sizes, err := l.Stored(context.WithoutCancel(ctx)); err == nil {
				l.sizes.Store(&sizes)
			}
		}
		l.measuring.Unlock()
	}
	if sizes := l.sizes.Load(); sizes != nil {
		return (*sizes)[tenant]
	}
	return 0
}
