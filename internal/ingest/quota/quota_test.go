package quota_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/meter"
	"github.com/tarnhq/tarn/internal/ingest/quota"
	"github.com/tarnhq/tarn/internal/testkit/metertest"
)

var (
	now         = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	hundredRows = quota.Usage{Rows: 100, Bytes: func() int { return 1000 }}
)

func oneRowASecond() *quota.Limiter { return &quota.Limiter{Default: quota.Limits{RowsPerSecond: 1}} }

func issue(ctx context.Context, limiter *quota.Limiter) context.Context {
	return limiter.Issue(ctx, "a")
}

// probe asks to store nothing.
func probe(t *testing.T, limiter *quota.Limiter, at time.Time) error {
	_, refusal := quota.Charge(issue(t.Context(), limiter), at, quota.Usage{})
	return refusal
}

func charge(ctx context.Context, t *testing.T) quota.Charges {
	t.Helper()
	charges, err := quota.Charge(ctx, now, hundredRows)
	require.NoError(t, err)
	return charges
}

// overdraft is how long the tenant must wait. A hundred rows at one a second, with ten saved up, leave 90 s.
func overdraft(t *testing.T, limiter *quota.Limiter) time.Duration {
	return errs.RetryAfter(probe(t, limiter, now))
}

func TestASenderWhoWaitsAsToldGetsItsRate(t *testing.T) {
	for _, limits := range []quota.Limits{{RowsPerSecond: 500}, {BytesPerSecond: 5000}, {RowsPerSecond: 9000, BytesPerSecond: 5000}} {
		limiter := &quota.Limiter{Default: limits}
		admitted := 0
		waited := false
		for at := now; at.Sub(now) < 100*time.Second; {
			charges, refusal := quota.Charge(issue(t.Context(), limiter), at, hundredRows)
			require.False(t, waited && refusal != nil)
			waited = refusal != nil
			if waited {
				require.Equal(t, errs.Throttled, errs.KindOf(refusal))
				at = at.Add(errs.RetryAfter(refusal))
				continue
			}
			charges.Settle(true)
			admitted++
		}
		require.Equal(t, 5*(100+10), admitted, "five a second, and ten seconds saved up")
	}
}

func TestWhatWasNotStoredIsNotCharged(t *testing.T) {
	limiter := oneRowASecond()
	for range 3 {
		charges := charge(issue(t.Context(), limiter), t)
		require.Equal(t, 90*time.Second, overdraft(t, limiter))
		charges.Settle(false)
		require.Zero(t, overdraft(t, limiter))
	}
}

func TestOfRequestsThatArriveTogetherOneOverdraws(t *testing.T) {
	limiter := oneRowASecond()
	var tickets []context.Context
	for range 20 {
		tickets = append(tickets, issue(t.Context(), limiter))
	}
	var admitted atomic.Int64
	var senders sync.WaitGroup
	for _, ctx := range tickets {
		senders.Go(func() {
			if _, err := quota.Charge(ctx, now, hundredRows); err == nil {
				admitted.Add(1)
			}
		})
	}
	senders.Wait()
	require.EqualValues(t, 1, admitted.Load())
}

func TestEveryWriterOfARequestGetsTheSameAnswer(t *testing.T) {
	registry := meter.NewRegistry(nil)
	limiter := oneRowASecond()
	limiter.Refusals = registry.Counter("refusals", "", "tenant", "limit")
	first := issue(t.Context(), limiter)
	second := issue(t.Context(), limiter)

	charges := append(charge(first, t), charge(first, t)...)
	_, err := quota.Charge(second, now, hundredRows)
	require.Equal(t, 190*time.Second, errs.RetryAfter(err), "each copy is charged")
	charges.Settle(false)
	_, again := quota.Charge(second, now, hundredRows)
	require.Equal(t, err, again)
	require.Equal(t, []string{`refusals{limit="rows_per_second",tenant="a"} 1`}, metertest.Lines(registry, "refusals"))
}

func TestARefusalByOneLimiterCostsNothingInAnother(t *testing.T) {
	outer, inner := oneRowASecond(), oneRowASecond()
	both := issue(issue(t.Context(), outer), inner)
	charge(issue(t.Context(), outer), t).Settle(true)
	_, err := quota.Charge(both, now, hundredRows)
	require.Equal(t, errs.Throttled, errs.KindOf(err))
	require.Zero(t, overdraft(t, inner))
}

func TestAPrepaymentIsRefundedOnlyIfNobodyStoredTheRows(t *testing.T) {
	for _, c := range []struct {
		byCaller, byWriter bool
		want               time.Duration
	}{{false, false, 0}, {false, true, 90 * time.Second}, {true, false, 90 * time.Second}, {true, true, 90 * time.Second}} {
		limiter := oneRowASecond()
		ctx, settle, err := limiter.Prepay(t.Context(), now, "a", hundredRows)
		require.NoError(t, err)
		writers := charge(ctx, t)
		settle(c.byCaller)
		require.Equal(t, 90*time.Second, overdraft(t, limiter), "the writer's outcome is still open")
		writers.Settle(c.byWriter)
		require.Equal(t, c.want, overdraft(t, limiter), "%+v", c)
	}
}

func TestARepeatIsFreeWheneverItIsFound(t *testing.T) {
	limiter := oneRowASecond()
	charge(issue(t.Context(), limiter), t).SettleAsRepeat()
	require.Zero(t, overdraft(t, limiter))

	ctx, settle, err := limiter.Prepay(t.Context(), now, "a", hundredRows)
	require.NoError(t, err)
	quota.Waive(ctx)
	settle(true)
	require.Zero(t, overdraft(t, limiter))

	ctx, settle, err = limiter.Prepay(t.Context(), now, "a", hundredRows)
	require.NoError(t, err)
	untilTheFlush := charge(ctx, t)
	settle(true)
	untilTheFlush.SettleAsRepeat()
	require.Zero(t, overdraft(t, limiter))

	ctx, settle, err = limiter.Prepay(t.Context(), now, "a", hundredRows)
	require.NoError(t, err)
	charge(ctx, t).Settle(true)
	quota.Waive(ctx)
	settle(true)
	require.Equal(t, 90*time.Second, overdraft(t, limiter), "one exporter stored it, and a second then met it as a repeat")
}

func TestAFullTenantIsAdmittedOnceItShrinks(t *testing.T) {
	size := int64(100)
	limiter := &quota.Limiter{
		Default: quota.Limits{StoredBytes: 100},
		Stored:  func(context.Context) (map[string]int64, error) { return map[string]int64{"a": size}, nil },
	}
	_, _, refusal := limiter.Prepay(t.Context(), now, "a", hundredRows)
	require.ErrorContains(t, refusal, "stored_bytes")
	refusal = probe(t, limiter, now)
	require.ErrorContains(t, refusal, "stored_bytes")
	size = 99
	refusal = probe(t, limiter, now.Add(errs.RetryAfter(refusal)))
	require.NoError(t, refusal)
}

func TestTheTightestLimitOfAnyProcessorIsShown(t *testing.T) {
	var registry quota.Registry
	first := registry.Share("a", &quota.Limiter{Default: quota.Limits{RowsPerSecond: 5, StoredBytes: 7}})
	require.Same(t, first, registry.Share("a", &quota.Limiter{}))
	registry.Share("b", &quota.Limiter{Default: quota.Limits{RowsPerSecond: 3, BytesPerSecond: 9}})
	require.Equal(t, quota.Limits{RowsPerSecond: 3, BytesPerSecond: 9, StoredBytes: 7}, registry.Of("shop"))
}
