package alert

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTenantsTakeTurnsInALane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, began := newLanes(), time.Now()
		var rules sync.WaitGroup
		for _, tenant := range append(slices.Repeat([]string{"busy"}, 100), "other") {
			rules.Go(func() {
				leave, err := l.enter(t.Context(), l.fast, tenant)
				require.NoError(t, err)
				defer leave()
				if tenant == "other" {
					require.Equal(t, time.Second, time.Since(began), "on the bubble's clock")
				}
				time.Sleep(time.Second)
			})
			synctest.Wait()
		}
		rules.Wait()
	})
}

func TestARuleThatPanicsFailsAndLeavesItsLane(t *testing.T) {
	w := &ruleRunner{Service: &Service{lanes: newLanes()}, rule: &compiledRule{}}
	w.rule.source.read = func(context.Context, *Data, *compiledRule, []time.Time) ([]reading, error) { panic("a fault") }
	_, err := w.readInLane(t.Context(), time.Now())
	require.ErrorContains(t, err, "a fault")
	require.Empty(t, w.lanes.fast)
}
