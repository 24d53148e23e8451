// Package quota limits what each tenant sends and stores.
package quota

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarnhq/tarn/internal/base/bytesize"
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

// Exceeded is a refusal that a sender should retry.
type Exceeded struct {
	// Limit is the name of the setting.
	Limit      string
	RetryAfter time.Duration
	message    string
}

func (e *Exceeded) Error() string { return e.message }

// Limiter is safe for concurrent use.
type Limiter struct {
	Default Limits
	Tenants map[string]Limits
	// Stored measures every tenant.
	Stored func(context.Context) (map[string]int64, error)

	meters    sync.Map // *meter by tenant
	measuring sync.Mutex
	measured  time.Time
	sizes     atomic.Pointer[map[string]int64]
}

// meter has the times until which a tenant's rates are spent. A request may overdraw them, so that none is too large to ever pass.
type meter struct {
	sync.Mutex
	rows, bytes time.Time
}

// Of returns a tenant's limits.
func (l *Limiter) Of(tenant string) Limits {
	if own, has := l.Tenants[tenant]; has {
		return own
	}
	return l.Default
}

func takes(amount, perSecond int64) time.Duration {
	if perSecond == 0 {
		return 0
	}
	return time.Duration(min(float64(amount)/float64(perSecond), 1e9) * float64(time.Second))
}

// Admit charges a request to its tenant, and never waits for another tenant. Call refund if the request is then not stored.
func (l *Limiter) Admit(ctx context.Context, now time.Time, tenant string, rowCount int64, size func() int) (refund func(), refused *Exceeded) {
	limits := l.Of(tenant)
	if limits.StoredBytes > 0 && l.sizeOf(ctx, now, tenant) >= limits.StoredBytes {
		return nil, &Exceeded{"stored_bytes", fullDelay, fmt.Sprintf("the tenant %s has filled its quota of %s; shorten its retention, or raise stored_bytes", tenant, bytesize.Size(limits.StoredBytes))}
	}
	rowTime, byteTime := takes(rowCount, limits.RowsPerSecond), time.Duration(0)
	if limits.BytesPerSecond > 0 {
		byteTime = takes(int64(size()), limits.BytesPerSecond)
	}
	found, _ := l.meters.LoadOrStore(tenant, &meter{})
	m := found.(*meter)
	m.Lock()
	defer m.Unlock()
	switch {
	case limits.RowsPerSecond > 0 && m.rows.After(now) && !m.bytes.After(m.rows):
		return nil, &Exceeded{"rows_per_second", m.rows.Sub(now), fmt.Sprintf("the tenant %s is over its quota of %d rows a second", tenant, limits.RowsPerSecond)}
	case limits.BytesPerSecond > 0 && m.bytes.After(now):
		return nil, &Exceeded{"bytes_per_second", m.bytes.Sub(now), fmt.Sprintf("the tenant %s is over its quota of %s a second", tenant, bytesize.Size(limits.BytesPerSecond))}
	}
	spend := func(until time.Time, cost time.Duration) time.Time {
		return now.Add(max(until.Sub(now), -burst) + cost)
	}
	m.rows, m.bytes = spend(m.rows, rowTime), spend(m.bytes, byteTime)
	return func() {
		m.Lock()
		defer m.Unlock()
		m.rows, m.bytes = m.rows.Add(-rowTime), m.bytes.Add(-byteTime)
	}, nil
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

// Registry has a lake's limiters, one for each processor, which all its pipelines share.
type Registry struct{ limiters sync.Map }

// Share returns the limiter that was first offered under a name.
func (r *Registry) Share(name string, offered *Limiter) *Limiter {
	shared, _ := r.limiters.LoadOrStore(name, offered)
	return shared.(*Limiter)
}

// Of returns the tightest limits that any processor sets for a tenant.
func (r *Registry) Of(tenant string) (tightest Limits) {
	least := func(a, b int64) int64 {
		if a == 0 || b == 0 {
			return max(a, b)
		}
		return min(a, b)
	}
	for _, limiter := range r.limiters.Range {
		own := limiter.(*Limiter).Of(tenant)
		tightest = Limits{least(tightest.RowsPerSecond, own.RowsPerSecond), least(tightest.BytesPerSecond, own.BytesPerSecond), least(tightest.StoredBytes, own.StoredBytes)}
	}
	return tightest
}
