package explore

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/query/executor"
)

func FuzzCursor(f *testing.F) {
	f.Add("1772366400000000-999-1772366400000001", uint32(1772366400), uint16(999), uint64(1))
	f.Fuzz(func(t *testing.T, text string, seconds uint32, nanos uint16, id uint64) {
		if p, err := parseCursor(text); err == nil {
			require.Equal(t, text, formatCursor(p), "a position has one spelling")
			_, err := timeOf(p.Micros, 0).MarshalJSON()
			require.NoError(t, err)
		}
		given := executor.LogPosition{Micros: int64(seconds) * 1e6, Nanos: int64(nanos % 1000), IngestID: int64(id >> 1)}
		read, err := parseCursor(formatCursor(given))
		require.NoError(t, err)
		require.Equal(t, given, read)
	})
}
