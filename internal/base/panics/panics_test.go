package panics

import (
	"io"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestGuardTurnsAPanicIntoAnErrorAndPassesOthersOn(t *testing.T) {
	var none []int
	err := Guard(func() error { none[len(t.Name())]++; return nil })()
	require.ErrorIs(t, err, ErrInternal)
	require.ErrorContains(t, err, "index out of range")
	require.ErrorContains(t, err, "at panics_test.go:")
	require.Equal(t, io.EOF, Guard(func() error { return io.EOF })())
}
