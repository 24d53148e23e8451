package sidecar

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// `tarn verify` compares a sidecar's bytes with one built from the file, whose terms repeat differently.
func TestRepeatedTermsDoNotChangeAFiltersSize(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{0, 1, 8, 100, 1023, 1024, 1025, 1100, 20000} {
		terms := make([]Term, size)
		for i := range terms {
			terms[i] = Term(random.Uint64())
		}
		count := countDistinct(terms)
		require.InDelta(t, size, count, float64(size)/10+1)
		for _, repeats := range []int{2, 3, 20} {
			require.Equal(t, count, countDistinct(slices.Repeat(terms, repeats)), "%d terms, %d times", size, repeats)
		}
	}
}
