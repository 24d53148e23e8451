package jaegerapi

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
)

func TestEveryKindHasAStatus(t *testing.T) {
	for _, kind := range errs.Kinds() {
		require.GreaterOrEqual(t, statuses[kind], http.StatusBadRequest, kind.String())
	}
	require.Equal(t, http.StatusServiceUnavailable, statuses[errs.TryAgain])
}
