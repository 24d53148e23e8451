package metrics

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
)

func TestRunningQueriesShareALimit(t *testing.T) {
	t.Parallel()
	l := laketest.NewMaintained(t, laketest.KeepEverything())
	store := New(l.Lake.Lake, l.Engine(), Limits{Series: 1, Samples: 100})
	var running []*reading
	for range 3 {
		r, err := store.begin(t.Context(), schema.DefaultTenant)
		require.NoError(t, err)
		t.Cleanup(r.session.Close)
		r.samples, running = 90, append(running, r)
	}
	require.NoError(t, running[0].checkLimits())
	require.NoError(t, running[1].checkLimits())
	require.ErrorContains(t, running[2].checkLimits(), "together load more than 200 samples")
	running[0].close()
	require.NoError(t, running[2].checkLimits())
}
