package e2e

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func TestTheAPISaysWhatIsKept(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, set(".retention.max_age=48h")...)
	require.Contains(t, s.Get("/api/v1/lake/retention"), `{"tenant":"main","table_name":"logs","max_age_seconds":172800}`)

	const flushes = 70
	for range flushes {
		s.Send(telemetrytest.NamedLogs("a", 1, telemetrytest.Epoch))
		s.Maintain("flush")
	}
	var listed []catalog.KeptSnapshot
	require.NoError(t, json.Unmarshal([]byte(s.Get("/api/v1/sql/snapshots")), &listed))
	require.LessOrEqual(t, len(listed), 60)
	require.GreaterOrEqual(t, listed[0].ID, int64(flushes))
	require.Less(t, listed[len(listed)-1].ID, int64(3), "they reach back to the oldest")
	require.WithinDuration(t, time.Now(), listed[0].Time, time.Hour)
}
