package pagescan

import (
	"math"
	"slices"

	"github.com/tarnhq/tarn/internal/base/intervals"
)

// nthHighest is the least of the n highest scores, or the least of all numbers if there are no more than n.
func nthHighest(scores []int64, n int) int64 {
	if len(scores) <= n {
		return math.MinInt64
	}
	// Scores mostly rise, so from the end the floor is soon high, and few are kept.
	kept := make([]int64, 0, 2*n)
	floor := int64(math.MinInt64)
	for i, score := range slices.Backward(scores) {
		if score > floor {
			kept = append(kept, score)
		}
		if len(kept) == cap(kept) || i == 0 && len(kept) >= n {
			slices.Sort(kept)
			kept = kept[:copy(kept, kept[len(kept)-n:])]
			floor = kept[0]
		}
	}
	return floor
}

// scoredWithin selects the rows whose scores lie in a span, and returns those scores too.
func scoredWithin(selected []int32, scores []int64, span intervals.Span) (kept []int32, keptScores []int64) {
	for i, score := range scores {
		if span.From <= score && score <= span.To {
			kept = append(kept, selected[i])
			keptScores = append(keptScores, score)
		}
	}
	return kept, keptScores
}
