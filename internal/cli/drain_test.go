package cli

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAReceiverThatWasLeftBehindAcknowledgesNothing(t *testing.T) {
	r, taken := &drainedReceiver{}, 0
	consume := gate(r, func(_ context.Context, stopMeanwhile bool) error {
		taken++
		r.closed.Store(stopMeanwhile)
		return nil
	})
	require.NoError(t, consume(t.Context(), false))
	require.ErrorIs(t, consume(t.Context(), true), errDrained)
	require.ErrorIs(t, consume(t.Context(), false), errDrained)
	require.Equal(t, 2, taken)
}
