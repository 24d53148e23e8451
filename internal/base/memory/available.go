// Package memory finds how much memory the process has, divides that into shares, and paces the garbage collector.
package memory

import (
	"fmt"
	"os"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/tarnhq/tarn/internal/base/bytesize"
)

// Variable gives the memory to plan for, where that is less than the system allows.
const Variable = "TARN_MEMORY"

// leastBudget is what the server needs to do anything useful.
const leastBudget = 256 * bytesize.MiB

// Budget is the memory that Tarn plans for, workers included.
type Budget struct {
	Size bytesize.Size
	// Source names the limit that it comes from.
	Source string
}

// Plan returns the budget, or says why a server cannot run in it.
func Plan() (Budget, error) {
	if _, err := stated(); err != nil {
		return Budget{}, err
	}
	for _, limit := range addressLimits() {
		if err := limit.check(); err != nil {
			return Budget{}, err
		}
	}
	return lowestLimit(), nil
}

// Available is the size of the budget.
func Available() bytesize.Size { return max(lowestLimit().Size, leastBudget/2) }

func lowestLimit() Budget {
	lowest := Budget{4 * bytesize.GiB, "a guess"}
	if host, err := memlimit.FromSystem(); err == nil {
		lowest = Budget{bytesize.Size(host), "the host's memory"}
	}
	consider := func(size bytesize.Size, source string) {
		if size < lowest.Size {
			lowest = Budget{size, source}
		}
	}
	if size, err := memlimit.FromCgroup(); err == nil {
		consider(bytesize.Size(min(size, uint64(lowest.Size))), "the cgroup's limit")
	}
	for _, limit := range addressLimits() {
		consider(limit.budget(), limit.String())
	}
	if size, _ := stated(); size > 0 { // Plan reports the error
		consider(size, Variable)
	}
	return lowest
}

// stated is the size in Variable, or zero.
func stated() (size bytesize.Size, err error) {
	text := os.Getenv(Variable)
	if text == "" {
		return 0, nil
	}
	err = size.UnmarshalText([]byte(text))
	if err != nil || size < leastBudget {
		return 0, fmt.Errorf("%s is %q, and must be a size of at least %s, as in 2GiB", Variable, text, leastBudget)
	}
	return size, nil
}
