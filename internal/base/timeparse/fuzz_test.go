package timeparse

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func FuzzTimes(f *testing.F) {
	for _, text := range []string{"now", "now-15m", "now+1.5h", "1y2w3d", "1772366400.5", "1772366400000000001", "2026-03-01", "2026-03-01T12:00:00.5 01:00"} {
		f.Add(text, uint64(1772366400123456789))
	}
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string, nanos uint64) {
		if length, err := Parse(text); err == nil {
			again, err := Parse(Duration(length).String())
			require.NoError(t, err)
			require.Equal(t, length, again)
			later, err := ParseMoment("now+"+text, now)
			require.NoError(t, err)
			require.Equal(t, length, later.Sub(now))
		}
		if at, err := ParseMoment(text, now); err == nil {
			again, err := ParseMoment(at.Format(time.RFC3339Nano), now)
			require.True(t, err != nil || again.Equal(at), "%s became %s", at, again)
		}
		// From 1973 to 2262, a number means the same moment in each unit.
		if at := time.Unix(0, int64(nanos>>1)); at.Year() > 1973 {
			for _, unit := range []time.Duration{time.Nanosecond, time.Microsecond, time.Millisecond, time.Second} {
				read, err := ParseMoment(strconv.FormatInt(at.UnixNano()/int64(unit), 10), now)
				require.NoError(t, err)
				require.True(t, read.Equal(at.Truncate(unit)), "%s became %s", at, read)
			}
		}
	})
}
