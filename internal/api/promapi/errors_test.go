package promapi

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
)

func TestEveryKindHasARow(t *testing.T) {
	ofPrometheus := []string{"bad_data", "canceled", "execution", "internal", "not_found", "timeout", "unavailable"}
	require.Len(t, statuses, len(errs.Kinds()))
	for _, kind := range errs.Kinds() {
		require.Contains(t, statuses, kind)
		row := statuses[kind]
		require.Contains(t, ofPrometheus, row.errorType, kind)
		require.GreaterOrEqual(t, row.code, 400, kind)
		if kind != errs.Canceled {
			require.Equal(t, kind.IsCallers(), row.code < 500, kind)
		}
	}
}
