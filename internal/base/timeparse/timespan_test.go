package timeparse

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestMoments(t *testing.T) {
	now := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	for text, offset := range map[string]time.Duration{
		"now": 0, "now-15m": -15 * time.Minute, "now+1.5h": 90 * time.Minute, "now 1d": 24 * time.Hour, "now-1w": -168 * time.Hour,
		"2026-03-01": 0, "2026-03-01T01:00:00.000000001+01:00": 1, "2026-03-01T01:00:00 01:00": 0,
		"1772323201": time.Second, "1772323200.25": 250 * time.Millisecond, "1772323200001": time.Millisecond,
		"1772323200000001": time.Microsecond, "1772323200000000001": 1,
	} {
		at, err := ParseMoment(text, now)
		require.NoError(t, err)
		require.Equal(t, offset, at.Sub(now), text)
	}
	for _, text := range []string{"", "yesterday", "now-", "now15m", "now-15", "-5", "2026-03-01T00:00:00", "1e9", "17723232000000000011"} {
		_, err := ParseMoment(text, now)
		require.ErrorContains(t, err, "is not a time", text)
	}
}
