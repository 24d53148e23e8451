package ducklakeexporter

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tarnhq/tarn/internal/ingest/writer"
)

func TestWithLoginASenderIsNotToldWhoseFileFailed(t *testing.T) {
	refusal := &writer.Refusal{FromStorage: true, Cause: errors.New("writing zebra/logs/a.parquet")}
	require.ErrorContains(t, (&lakeExporter{}).toStatus(refusal), "zebra")
	told := (&lakeExporter{login: true}).toStatus(refusal)
	require.NotContains(t, told.Error(), "zebra")
	require.Equal(t, codes.Unavailable, status.Code(told))
}
