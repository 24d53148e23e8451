package quota_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/ingest/quota"
)

func thousandBytes() int { return 1000 }

func TestASenderWhoWaitsAsToldGetsItsRate(t *testing.T) {
	for _, limits := range []quota.Limits{{RowsPerSecond: 500}, {BytesPerSecond: 5000}, {RowsPerSecond: 9000, BytesPerSecond: 5000}} {
		limiter, start := &quota.Limiter{Default: limits}, time.Now()
		admitted, waited := 0, false
		for now := start; now.Sub(start) < 100*time.Second; {
			_, refused := limiter.Admit(t.Context(), now, "a", 100, thousandBytes)
			require.False(t, waited && refused != nil)
			waited = refused != nil
			if waited {
				now = now.Add(refused.RetryAfter)
			} else {
				admitted++
			}
		}
		require.Equal(t, 5*(100+10), admitted, "five a second, and ten seconds saved up")
	}
}

func TestWhatWasNotStoredIsNotCharged(t *testing.T) {
	limiter, now := &quota.Limiter{Default: quota.Limits{RowsPerSecond: 1}}, time.Now()
	var admitted atomic.Int64
	var senders sync.WaitGroup
	for range 3 {
		refund, refused := limiter.Admit(t.Context(), now, "a", 100, nil)
		require.Nil(t, refused)
		refund()
	}
	for range 20 {
		senders.Go(func() {
			if _, refused := limiter.Admit(t.Context(), now, "a", 100, nil); refused == nil {
				admitted.Add(1)
			}
		})
	}
	senders.Wait()
	require.EqualValues(t, 1, admitted.Load())
}

func TestAFullTenantIsAdmittedOnceItShrinks(t *testing.T) {
	size, now := int64(100), time.Now()
	limiter := &quota.Limiter{Default: quota.Limits{StoredBytes: 100}, Stored: func(context.Context) (map[string]int64, error) { return map[string]int64{"a": size}, nil }}
	_, refused := limiter.Admit(t.Context(), now, "a", 1, nil)
	require.Equal(t, "stored_bytes", refused.Limit)
	size = 99
	_, refused = limiter.Admit(t.Context(), now.Add(refused.RetryAfter), "a", 1, nil)
	require.Nil(t, refused)
}
