package quota

import "sync"

// Registry has a lake's limiters, one for each processor, which all its pipelines share. It is safe for concurrent use.
type Registry struct{ limiters sync.Map }

// Share returns the limiter that was first offered under a name.
func (r *Registry) Share(name string, offered *Limiter) *Limiter {
	shared, _ := r.limiters.LoadOrStore(name, offered)
	return shared.(*Limiter)
}

// Of returns the tightest limits that any processor sets for a tenant.
func (r *Registry) Of(tenant string) (tightest Limits) {
	for _, limiter := range r.limiters.Range {
		own := limiter.(*Limiter).Of(tenant)
		tightest.RowsPerSecond = tighter(tightest.RowsPerSecond, own.RowsPerSecond)
		tightest.BytesPerSecond = tighter(tightest.BytesPerSecond, own.BytesPerSecond)
		tightest.StoredBytes = tighter(tightest.StoredBytes, own.StoredBytes)
	}
	return tightest
}

func tighter(a, b int64) int64 {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}
