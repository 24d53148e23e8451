package schedule_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/maintenance/retention"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
)

type storedText string

func (s storedText) Metadata(context.Context, string) (string, error) { return string(s), nil }

func TestTheGraceThatFormat1FilledInIsNoChoice(t *testing.T) {
	check := func(version int, maxAge, grace time.Duration, want string) {
		t.Helper()
		text := fmt.Sprintf(`{"version": %d, "retention": {"max_age": %d, "grace": %d}}`, version, maxAge, grace)
		settings, err := schedule.StoredSettings(t.Context(), storedText(text))
		require.NoError(t, err)
		require.Equal(t, want, settings.Retention.String())
	}
	check(0, 365*day, day, "max_age=1y, grace=default (as max_age)")
	check(0, 365*day, 2*day, "max_age=1y, grace=2d")
	check(0, time.Hour, day, "max_age=1h, grace=default (as max_age, and at least 1d)")
	check(2, 365*day, day, "max_age=1y, grace=1d")
}

// choosing gives a lake a Runner as the extension would, and has it resolve its settings.
func choosing(t *testing.T, l *laketest.Lake, choices schedule.Choices) (*laketest.Maintained, schedule.Settings) {
	settings := laketest.KeepEverything()
	settings.Chosen = &choices
	maintained := laketest.Maintain(l, settings)
	maintained.Run(schedule.Merge)
	stored, err := schedule.StoredSettings(t.Context(), l)
	require.NoError(t, err)
	return maintained, stored
}

func TestALakeThatWasNeverMaintainedIsNewOnlyWhileItsRowsAreFresh(t *testing.T) {
	for age, want := range map[time.Duration]time.Duration{time.Minute: 30 * day, 2 * day: 0} {
		l := laketest.New(t)
		l.Add(named("a", 3, age))
		_, stored := choosing(t, l, schedule.Choices{})
		require.Equal(t, want, stored.Retention.MaxAge, age)
	}
}

func TestAShorterKeepOfSnapshotsWaits(t *testing.T) {
	l := laketest.New(t)
	l.Add(named("a", 3, 2*day))
	maintained, stored := choosing(t, l, schedule.Choices{KeepSnapshots: new(time.Duration(0))})
	require.NotNil(t, stored.Notice)
	require.Equal(t, schedule.DefaultSettings.KeepSnapshots, stored.Notice.KeepSnapshots)
	require.Positive(t, maintained.Run(schedule.Cycle).Removed.SnapshotsExpired, "a cycle on request does not wait")
}

func TestAMergeDoesNotChangeWhatADryRunFound(t *testing.T) {
	midday := time.Now().Truncate(day).Add(-36 * time.Hour)
	l := withRetention(t, retention.Policy{MaxAge: time.Since(midday)})
	for apart := range time.Duration(8) { // or they could be retries
		l.Add(named("due", 30, time.Since(midday)+time.Hour+apart*time.Second))
		l.Add(named("kept", 30, time.Since(midday)-time.Hour+apart*time.Second))
	}
	plan, err := l.Runner.DryRun(t.Context())
	require.NoError(t, err)
	require.EqualValues(t, 240, plan.Removed().RowsDropped)
	require.Positive(t, l.Run(schedule.Merge).Merged.Merges)
	require.EqualValues(t, 240, l.Run(schedule.Cycle).Removed.RowsDropped)
}
