package intervals

import (
	"math/bits"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func mask(spans ...Span) (m uint64) {
	for _, span := range spans {
		m |= (1<<span.Len() - 1) << span.From
	}
	return m
}

func TestSetsAgreeWithBitMasks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	span := func() Span { from := random.Int64N(50); return Span{from, from + random.Int64N(9)} }
	for range 2000 {
		spans, other := []Span{span(), span(), span(), span()}, span()
		set, all, probe := Of(spans...), mask(spans...), mask(other)
		require.Equal(t, all, mask(set...))
		require.Len(t, set, bits.OnesCount64(all&^(all<<1)), "one span for each run")
		require.EqualValues(t, bits.OnesCount64(all), set.Len())
		require.Equal(t, all|probe, mask(set.With(other)...))
		require.Equal(t, all&probe, mask(set.Within(other)...))
		require.Equal(t, all&^probe, mask(set.Without(other)...))
		require.Equal(t, []bool{all&probe != 0, all&probe == probe}, []bool{set.Overlaps(other), set.Contains(other)})
	}
	require.Equal(t, Set{{0, 19}, {30, 39}}, Of(Span{3, 4}, Span{10, 19}, Span{39, 39}).Widen(10))
}
