package explore

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzCursor(f *testing.F) {
	f.Add("1772366400000000-999-1772366400000001", uint32(1772366400), uint16(999), uint64(1))
	f.Fuzz(func(t *testing.T, text string, seconds uint32, nanos uint16, id uint64) {
		if p, err := parsePlace(text); err == nil {
			require.Equal(t, text, p.String(), "a place has one spelling")
			_, err := timeOf(p.micros, 0).MarshalJSON()
			require.NoError(t, err)
		}
		given := place{int64(seconds) * 1e6, int64(nanos % 1000), int64(id >> 1)}
		read, err := parsePlace(given.String())
		require.NoError(t, err)
		require.Equal(t, given, read)
	})
}
