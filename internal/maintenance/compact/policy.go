package compact

import (
	"cmp"
	"slices"
)

const (
	// tierRatio is how many times larger than its largest input a frequent merge's output is, at least.
	// Raising it rewrites each row less often, and leaves more small files.
	tierRatio = 6
	// maxInputs bounds a merge's transaction.
	maxInputs = 128
	// filesPerDay is how many files below full size the cycle leaves in a day. With one, a day
	// that is still growing would be rewritten whole in every cycle.
	filesPerDay = 3
)

// A policy picks groups of files to merge, as indexes into their sizes.
type policy func(sizes []int64, target int64) [][]int

// tiered joins small files when together they are much larger than any one of them.
func tiered(sizes []int64, target int64) [][]int {
	return groupSmallest(sizes, target/8, target, func(largest, others int64, _ int) bool { return largest+others >= tierRatio*largest })
}

// fewPerDay joins files of similar size, and any others that it must to leave few.
func fewPerDay(sizes []int64, target int64) [][]int {
	return groupSmallest(sizes, target/2, target, func(largest, others int64, left int) bool {
		return largest <= 2*others || left+1 >= filesPerDay
	})
}

// everything rewrites each file, in as few groups as fit. One that is over the target stands alone.
func everything(sizes []int64, target int64) (groups [][]int) {
	var sum int64
	for i, size := range sizes {
		sum += size
		if i == 0 || sum > target || len(groups[len(groups)-1]) == maxInputs {
			groups = append(groups, nil)
			sum = size
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], i)
	}
	return groups
}

// groupSmallest takes the files below a size, smallest first, and makes each group the longest
// run that fits the target and is worth merging. left is how many files the run leaves.
func groupSmallest(sizes []int64, below, target int64, worth func(largest, others int64, left int) bool) (groups [][]int) {
	var rest []int
	for i, size := range sizes {
		if size < below {
			rest = append(rest, i)
		}
	}
	slices.SortStableFunc(rest, func(a, b int) int { return cmp.Compare(sizes[a], sizes[b]) })
	for {
		best, sum := 0, int64(0)
		for n := 1; n <= min(len(rest), maxInputs) && sum+sizes[rest[n-1]] <= target; n++ {
			if n > 1 && worth(sizes[rest[n-1]], sum, len(rest)-n) {
				best = n
			}
			sum += sizes[rest[n-1]]
		}
		if best == 0 {
			return groups
		}
		groups = append(groups, rest[:best])
		rest = rest[best:]
	}
}
