package admission

import (
	"context"
	"io"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/tap"

	"github.com/tarnhq/tarn/internal/base/errs"
)

func TestClaimsShareOneBudget(t *testing.T) {
	l := New(1000, time.Hour, nil)
	first, second := l.NewClaim(), l.NewClaim()
	require.NoError(t, first.Reserve(600))
	require.NoError(t, second.Reserve(400))
	require.Equal(t, errs.Throttled, errs.KindOf(second.Reserve(401)))
	require.Equal(t, int64(600), l.used.Load(), "one that is refused gives up its share")
	require.Equal(t, errs.TooLarge, errs.KindOf(second.Reserve(1001)))
	first.Release()
	require.NoError(t, second.Reserve(1000))
}

func TestTooManyArrivingBytesShedAllButTheOldestCall(t *testing.T) {
	a := New(4<<20, time.Hour, nil).newArrivals()
	var calls []context.Context
	for range 3 {
		ctx, err := a.begin(t.Context(), &tap.Info{})
		require.NoError(t, err)
		calls = append(calls, ctx)
	}
	for range 1000 {
		a.Put(a.Get(16 << 10))
	}
	require.NoError(t, calls[2].Err())
	for range 65 {
		a.Get(16 << 10)
	}
	require.Equal(t, []error{nil, context.Canceled, context.Canceled}, []error{calls[0].Err(), calls[1].Err(), calls[2].Err()})
}

func TestSendersThatStallAfterAPromiseLeaveMostOfTheBudget(t *testing.T) {
	const budget, senders = 64 << 20, 20
	l := New(budget, time.Hour, nil)
	var finished sync.WaitGroup
	defer finished.Wait()
	for range senders {
		body, sender := io.Pipe()
		defer sender.Close()
		finished.Go(func() { _ = l.NewClaim().ReadBody(body, budget/20, budget) })
		_, err := sender.Write([]byte{0})
		require.NoError(t, err)
	}
	require.Greater(t, l.used.Load(), int64(budget/10), "the first are trusted")
	require.Less(t, l.used.Load(), int64(budget/8+senders*2*firstRead))
}
