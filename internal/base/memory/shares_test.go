package memory

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tarnhq/tarn/internal/base/bytesize"
)

func TestTheSharesFitTheirBudget(t *testing.T) {
	// code is what the server keeps of programBytes when it is short of memory.
	const code = 64 * bytesize.MiB
	for budget := 512 * bytesize.MiB; budget < 1024*bytesize.GiB; budget += budget / 3 {
		sum := func(shares ...Share) (total bytesize.Size) {
			for _, share := range shares {
				total += share.Of(budget)
			}
			return total
		}
		assert.LessOrEqual(t, code+sum(Heap, DuckDB, Rollups, Workers), budget)
		assert.LessOrEqual(t, sum(Intake, Buffer, Flushes, Merges, Caches, PromQL), Heap.Of(budget))
	}
}
