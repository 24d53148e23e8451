package schedule_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/maintenance/retention"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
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

func TestARestartWithTheSameSettingsGoesOnWaiting(t *testing.T) {
	l := laketest.New(t)
	l.Add(named("a", 3, 9*day))
	restart := func(maxAge time.Duration) time.Time {
		require.NoError(t, l.Close())
		l = laketest.Open(t, laketest.In(string(l.Directory())))
		_, stored := choosing(t, l, schedule.Choices{Retention: retention.Choices{MaxAge: &maxAge, Grace: new(time.Duration(0))}})
		require.NotNil(t, stored.Notice)
		return stored.Notice.Until
	}
	first := restart(7 * day)
	require.Equal(t, first, restart(7*day))
	require.True(t, restart(6*day).After(first), "other settings get a whole wait")
}

// fillingDisk has no measurable disk until it is full.
type fillingDisk struct {
	*lake.Lake
	isFull atomic.Bool
}

func (f *fillingDisk) Directory() lake.Directory {
	if f.isFull.Load() {
		return f.Lake.Directory()
	}
	return f.Lake.Directory() + "/lock/absent" // under a file, so that nothing can create it
}

func TestADiskThatFillsShortensTheWait(t *testing.T) {
	l := laketest.New(t)
	l.Add(named("a", 3, 9*day))
	settings := laketest.KeepEverything()
	settings.MinFreeBytes = new(int64(1 << 62))
	settings.Chosen = &schedule.Choices{Retention: retention.Choices{MaxAge: new(day), Grace: new(time.Duration(0))}}
	disk := &fillingDisk{Lake: l.Lake}
	runner := schedule.New(disk, l.Writer, settings, laketest.EngineOptions, zap.NewNop())
	defer runner.Close()
	runner.Start()
	waitsBriefly := func() bool {
		stored, err := schedule.StoredSettings(t.Context(), l)
		return err == nil && stored.Notice != nil && time.Until(stored.Notice.Until) <= 30*time.Second
	}
	require.False(t, waitsBriefly())
	disk.isFull.Store(true)
	require.Eventually(t, waitsBriefly, time.Minute, 20*time.Millisecond)
}

func TestTheStatusIsFullOnlyWhenTheOutlookIs(t *testing.T) {
	fullAt := func(maxAge time.Duration) *time.Time {
		l := laketest.New(t)
		require.NoError(t, l.Update(t.Context(), "health", func(tx *catalog.Tx) error {
			tx.SampleStorage(time.Now().Add(-12*time.Hour), map[string]int64{"main": 0})
			return nil
		}))
		l.Add(named("a", 30, 12*time.Hour))
		settings := laketest.KeepEverything()
		settings.Retention = retention.Policy{MaxAge: maxAge, MaxBytes: 1 << 20}
		monitor := laketest.Maintain(l, settings).Runner.Health
		status, _, err := monitor.Status(t.Context())
		require.NoError(t, err)
		require.Positive(t, *status.GrowthBytesPerDay)
		outlook, err := monitor.Outlook(t.Context())
		require.NoError(t, err)
		if status.FullAt != nil {
			require.WithinDuration(t, *outlook.LevelAt, *status.FullAt, 25*time.Hour)
		}
		return status.FullAt
	}
	require.NotNil(t, fullAt(0))
	require.Nil(t, fullAt(2*day), "retention ends the growth first")
}
