package password

import (
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"

	"github.com/tarnhq/tarn/internal/base/errs"
)

// attemptKey is a name, an address, or the two together.
type attemptKey struct{ name, address string }

// limit is a token bucket: burst attempts at once, and then one in each interval.
type limit struct {
	key      attemptKey
	burst    int
	interval time.Duration
}

// limitsOn lists the limits that one attempt counts against, in the order in which they are checked.
func limitsOn(name, address string) []limit {
	return []limit{
		{key: attemptKey{address: address}, burst: 50, interval: 2 * time.Second},
		{key: attemptKey{name: name, address: address}, burst: 5, interval: 30 * time.Second},
		{key: attemptKey{name: name}, burst: 30, interval: 10 * time.Second},
	}
}

// Throttle limits wrong passwords. One address has few tries at one name, so a stranger does not easily lock its owner out.
//
// It is safe for concurrent use. Its table is not part of the shared cache, where queries could push a limiter out
// and so give its attempts back.
type Throttle struct {
	mu       sync.Mutex
	limiters *simplelru.LRU[attemptKey, *rate.Limiter]
}

// NewThrottle remembers a bounded number of names and addresses.
func NewThrottle() *Throttle {
	limiters, _ := simplelru.NewLRU[attemptKey, *rate.Limiter](50_000, nil) // it fails only without a size
	return &Throttle{limiters: limiters}
}

// Try counts an attempt before it is checked, so that parallel ones count too. If it was right, call succeeded.
func (t *Throttle) Try(now time.Time, name, address string) (succeeded func(), err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var taken []*rate.Reservation
	var wait time.Duration
	for _, rule := range limitsOn(name, address) {
		limiter, known := t.limiters.Get(rule.key)
		if !known {
			limiter = rate.NewLimiter(rate.Every(rule.interval), rule.burst)
			t.limiters.Add(rule.key, limiter)
		}
		reservation := limiter.ReserveN(now, 1)
		taken = append(taken, reservation)
		wait = reservation.DelayFrom(now)
		if wait > 0 {
			break // so that a flood of names from one address does not push other limiters out of the table
		}
	}
	giveBack := func() {
		for _, reservation := range taken {
			reservation.CancelAt(now)
		}
	}
	if wait == 0 {
		return giveBack, nil
	}
	giveBack()
	return nil, &errs.Error{Kind: errs.Throttled, RetryAfter: wait, Cause: fmt.Errorf("too many wrong passwords; try again in %d s", int(wait.Seconds())+1)}
}
