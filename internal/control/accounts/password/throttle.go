package password

import (
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"

	"github.com/tarnhq/tarn/internal/base/errs"
)

// guesser is a name, an address, or the two together.
type guesser struct{ name, address string }

// Throttle counts attempts. One address has few tries at one name, so a stranger does not easily lock its owner out.
type Throttle struct {
	mu       sync.Mutex
	limiters *simplelru.LRU[guesser, *rate.Limiter]
}

// NewThrottle remembers a bounded number of guessers.
func NewThrottle() *Throttle {
	limiters, _ := simplelru.NewLRU[guesser, *rate.Limiter](50_000, nil) // it fails only without a size
	return &Throttle{limiters: limiters}
}

// Try counts an attempt before it is checked, so that parallel ones count too. If it was right, call succeeded.
func (t *Throttle) Try(now time.Time, name, address string) (succeeded func(), err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var taken []*rate.Reservation
	var wait time.Duration
	for _, rule := range []struct {
		who   guesser
		burst int
		every time.Duration
	}{{guesser{"", address}, 50, 2 * time.Second}, {guesser{name, address}, 5, 30 * time.Second}, {guesser{name, ""}, 30, 10 * time.Second}} {
		limiter, known := t.limiters.Get(rule.who)
		if !known {
			limiter = rate.NewLimiter(rate.Every(rule.every), rule.burst)
			t.limiters.Add(rule.who, limiter)
		}
		taken = append(taken, limiter.ReserveN(now, 1))
		wait = taken[len(taken)-1].DelayFrom(now)
		if wait > 0 {
			break // before a flood can push other guessers out of memory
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
