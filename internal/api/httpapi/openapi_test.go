package httpapi_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/api/httpapi"
)

func TestTheDocumentNeedsNoLake(t *testing.T) {
	require.Contains(t, httpapi.OpenAPI().Paths, "/api/v1/lake/storage")
}
